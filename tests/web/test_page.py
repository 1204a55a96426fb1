"""The game in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from scorpion_agents import analyse, hint
from scorpion_env import Game, Replay, Rules, action_to_text, solve
from tests.web.games import (
    KING_WITH_A_CHOICE,
    LOSING_GAME,
    ONE_MOVE_FROM_WINNING,
    PHONE,
    SPADES,
    after,
    link_to,
    long_column,
)


def test_a_whole_deal_is_won_by_clicking_and_the_challenge_opens_in_a_second_tab(visit, winning_moves):
    tab = visit("#deal=6")
    tab.play(*winning_moves)
    expect(tab.page.get_by_role("dialog", name="You won!")).to_be_visible()
    expect(tab.page.locator("#finished")).to_have_accessible_name(
        "Finished suits: clubs, diamonds, hearts, spades"
    )
    time = tab.page.locator("#time").inner_text()

    friend = visit(tab.page.get_by_label("Challenge a friend").input_value())
    assert friend.shows(Game.deal(6))
    expect(friend.message).to_have_text(f"The score to beat is {len(winning_moves)} moves in {time}.")
    friend.play(winning_moves[0])
    friend.page.reload()
    expect(friend.page.locator("#challenge")).to_contain_text(f"{len(winning_moves)} moves {time}")


def test_a_whole_deal_is_won_by_keyboard_alone(visit, winning_moves):
    tab = visit("#deal=6")

    def cursor():
        return tab.page.evaluate(
            """() => {
                const stop = document.activeElement, column = stop.closest('.column');
                if (!column) return [0, -1];
                return [column, stop].map(one => [...one.parentElement.children].indexOf(one));
            }"""
        )

    def go_to_column(wanted):
        steps = wanted - cursor()[0]
        tab.keys(*["ArrowRight" if steps > 0 else "ArrowLeft"] * abs(steps))

    tab.keys("ArrowDown")
    for move in winning_moves:
        if move == "deal":
            tab.keys(*["ArrowUp"] * (cursor()[1] + 1), "Enter", "ArrowDown")
            continue
        column, cards = next(found for found in enumerate(tab.columns()) if move[:2] in found[1])
        go_to_column(column)
        steps = cards.index(move[:2]) - cursor()[1]
        tab.keys(*["ArrowDown" if steps > 0 else "ArrowUp"] * abs(steps), "Enter")
        go_to_column(int(move[3]) - 1)
        tab.keys("Enter")
    expect(tab.page.get_by_role("dialog", name="You won!")).to_contain_text(f"{len(winning_moves)} moves")


def test_a_tapped_card_shows_where_it_can_go_and_a_second_tap_takes_the_leftmost(visit):
    tab = visit(link_to(KING_WITH_A_CHOICE))
    tab.tap("KS")
    assert (tab.marked("held"), tab.marked("open")) == (SPADES.split(), [2, 3, 4, 5, 6, 7])
    expect(tab.page.get_by_role("button", name="King of spades", pressed=True)).to_be_visible()
    tab.keys("Escape")
    assert tab.marked("held") == tab.marked("open") == []
    tab.tap("KS", "KS")
    assert tab.columns()[:2] == [["AS"], SPADES.split()]


def test_a_refused_move_says_why_and_the_reserve_deals_once(visit):
    tab = visit("#deal=0")
    tab.tap("9H", 1)
    expect(tab.message).to_have_text(re.compile(r"9♥.? needs 10♥.? at the end of column 1\."))
    tab.play("deal", "deal")
    expect(tab.message).to_have_text("The reserve has already been dealt.")
    assert tab.shows(after(["deal"], deal=0))


def test_dragging_moves_a_pile_and_a_bad_drop_returns_it(visit):
    tab = visit("#deal=0", reduced_motion="no-preference")
    for column, moves in ((1, []), (6, ["3D>6"])):
        tab.page.wait_for_function("() => !document.getAnimations().length")
        tab.drag("3D", tab.spot(column))
        tab.page.mouse.up()
        assert tab.shows(after(moves, deal=0)) and not tab.marked("dragged")


def test_undo_redo_and_reload_keep_the_whole_game(visit, winning_moves):
    tab = visit("#deal=6")
    tab.play(*winning_moves[:3])
    tab.press("Undo")
    tab.keys("Control+z")
    assert tab.shows(after(winning_moves[:1]))
    tab.page.reload()
    assert tab.shows(after(winning_moves[:1]))
    tab.press("Redo")
    tab.keys("Control+y", "Control+y")
    assert tab.shows(after(winning_moves[:3]))
    expect(tab.page.locator("#moves")).to_have_text("3")
    assert visit().shows(after(winning_moves[:3]))
    tab.keys(*["Control+z"] * 4)
    tab.play("deal")
    assert tab.shows(after(["deal"]))
    expect(tab.page.locator("#redo")).to_be_disabled()


def test_the_timer_runs_from_the_first_move_and_survives_a_reload(visit):
    tab = visit("#deal=6")
    tab.page.clock.install()
    tab.page.reload()
    tab.settle()
    tab.page.clock.fast_forward("10:00:00")
    tab.play("deal")
    tab.page.clock.fast_forward("01:00:00")
    tab.page.reload()
    expect(tab.page.locator("#time")).to_have_text(re.compile(r"^1:\d\d:\d\d$"))


def test_a_damaged_saved_game_gives_way_to_a_new_one(visit):
    tab = visit("#deal=6")
    tab.page.add_init_script(
        "const [key] = Object.keys(sessionStorage);"
        "sessionStorage[key] = JSON.stringify({...JSON.parse(sessionStorage[key]), moves: ['nonsense']})"
    )
    tab.page.reload()
    expect(tab.message).to_contain_text("The saved game cannot be opened")
    assert [len(column) for column in tab.columns()] == [7] * 7


def test_a_hint_shows_the_champions_move(visit):
    move = action_to_text(hint(Game.deal(6).view()).moves[0].action)
    tab = visit("#deal=6")
    tab.press("Hint")
    expect(tab.message).to_contain_text("Chosen by champion-v3")
    assert (tab.marked("held")[0], tab.marked("open")) == (move[:2], [int(move[3])])


def test_a_hint_says_when_the_deal_is_lost(visit):
    deal = next(deal for deal in range(1000) if Game.deal(deal).view().is_provably_lost())
    tab = visit(f"#deal={deal}")
    tab.press("Hint")
    expect(tab.message).to_contain_text("This deal is lost")


def test_play_goes_on_during_a_hint_and_the_late_answer_is_dropped(visit):
    tab = visit("#deal=6")
    tab.delay_requests("hint")
    tab.press("Hint")
    tab.play("deal")
    assert tab.shows(after(["deal"]))
    assert tab.release() == ["abandoned"]
    expect(tab.message).to_contain_text("The reserve is dealt")


def test_new_games_by_number_by_chance_and_by_variant(visit):
    tab, wasp = visit("#deal=6"), Rules.named("wasp")
    tab.press("New")
    tab.page.get_by_label("Deal number").fill("seven")
    tab.press("Play it")
    expect(tab.page.locator("#new .problem")).to_contain_text("not 'seven'")
    tab.page.get_by_label("Deal number").fill(str(2**63 - 1))
    tab.page.get_by_label("Variant").select_option("scorpion-ii")
    tab.press("Play it")
    tab.play("deal")
    tab.press("New")
    tab.press("Replay this deal")
    assert tab.shows(Game.deal(2**63 - 1, rules=Rules.named("scorpion-ii")))
    tab.press("Share")
    assert visit(tab.page.get_by_label("Link to the same layout").input_value()).columns() == tab.columns()
    tab.keys("Escape")

    for button, rules in (("New deal", wasp), ("New winnable deal", Rules())):
        tab.press("New")
        tab.page.get_by_label("Variant").select_option(str(rules))
        tab.press(button)
        expect(tab.page.locator("#new")).to_be_hidden()
        expect(tab.page.locator("#variant")).to_have_text(str(rules).capitalize())
        game = Game.deal(tab.page.locator("#deal").inner_text(), rules=rules)
        assert tab.shows(game)
    assert solve(game).status == "winnable"


def test_a_challenge_is_judged_by_moves_first(visit):
    tab = visit(link_to(ONE_MOVE_FROM_WINNING) + "&moves=2&seconds=0")
    tab.play("AS>1")
    expect(tab.page.locator("#won")).to_contain_text("You beat the challenge of 2 moves in 0:00")


def test_a_lost_game_is_announced_downloaded_and_stepped_through(visit, tmp_path, chromium_only):
    tab, found = visit("#deal=6"), analyse(Replay(deal=6, actions=LOSING_GAME))
    better, losing = action_to_text(found.alternatives[0]), found.move_number
    tab.play(*LOSING_GAME)
    expect(tab.page.get_by_role("dialog", name="No move left")).to_be_visible()
    tab.press("Find the losing move")
    expect(tab.page.locator("#replay-verdict")).to_contain_text(
        f"Move {losing}, deal the reserve, lost the game"
    )
    tab.press("Back to my game")
    tab.press("Study")
    with tab.page.expect_download() as download:
        tab.press("Download my game")
    download.value.save_as(saved := tmp_path / "<b>mine.json")
    assert Replay.load(saved) == Replay(deal=6, actions=LOSING_GAME)

    saved.write_text(saved.read_text(), encoding="utf-16")
    other = visit("#deal=0")
    other.press("Study")
    other.page.set_input_files("#replay-file", saved)
    expect(other.page.locator("#replay-title")).to_have_text("<b>mine.json")
    assert other.shows(after(LOSING_GAME[: losing - 1]))
    assert set(other.marked("better")) == {better[:2], int(better[3])}
    expect(other.page.locator("#reserve")).to_contain_class("losing")
    other.press("Next move")
    other.keys("ArrowRight")
    assert other.shows(after(LOSING_GAME[: losing + 1]))
    other.keys("Escape")
    assert other.shows(Game.deal(0))


@pytest.mark.parametrize("length", [7, 9], ids=["the last move loses", "an earlier move loses"])
def test_the_slider_reaches_every_position_of_a_replay(visit, open_replay, length):
    tab, moves = visit("#deal=0"), LOSING_GAME[:length]
    open_replay(tab, moves)
    expect(tab.message).to_contain_text("The losing move")
    slider = tab.page.locator("#replay-step")
    for played in range(length, -1, -1):
        slider.press("End" if played == length else "ArrowLeft")
        assert tab.shows(after(moves[:played])) and slider.input_value() == str(played)
        assert ("The losing move" in tab.message.inner_text()) == (played == 6)


def test_an_agent_plays_this_deal_while_the_players_game_waits(visit):
    tab = visit("#deal=6")
    tab.play("deal")
    tab.press("Study")
    tab.page.get_by_label("Watch an agent").select_option("heuristic")
    tab.press("Watch")
    expect(tab.page.locator("#moves")).to_have_text(re.compile(r"^[1-9]\d* of"))
    tab.keys("End")
    expect(tab.message).to_contain_text("The game is won")
    tab.press("Back to my game")
    assert tab.shows(after(["deal"]))


@pytest.mark.parametrize(
    ("link", "complaint"),
    [("#deal=<img src=x>", "not '<img src=x>'"), ("#deal=" + "7" * 200_000, "at most 2,000 characters")],
    ids=["markup", "oversized"],
)
def test_a_bad_link_gets_a_message_and_a_game(visit, link, complaint):
    tab = visit(link)
    expect(tab.message).to_contain_text(complaint)
    assert tab.message.locator("*").count() == 0
    assert [len(column) for column in tab.columns()] == [7] * 7


def test_a_position_from_the_command_line_never_sends_the_page_a_hidden_card(visit, serving, tmp_path):
    (tmp_path / "table.txt").write_text(Game.deal(6).to_text())
    with serving(str(tmp_path / "table.txt")) as address:
        tab, answers = visit(at=address), []
        tab.page.on("response", lambda answer: "/api/" in answer.url and answers.append(answer))
        tab.page.reload()
        tab.settle()
        tab.play("deal")
        game = after(["deal"])
        assert tab.shows(game)
        hidden = re.findall(r"<(..)>", game.to_text())
        received = [{**answer.json(), "art": None} for answer in answers]  # The art names all 52 cards.
        everything = tab.page.content() + tab.page.evaluate("JSON.stringify(sessionStorage)") + str(received)
        assert len(received) == 3 and not re.findall(rf"\b({'|'.join(hidden)})\b", everything)
        tab.press("Share")
        link = tab.page.get_by_label("Link to the same layout").input_value()
    tab.keys("Escape", "Control+z")
    expect(tab.message).to_contain_text("The server does not answer")
    assert visit("#" + link.partition("#")[2]).shows(Game.deal(6))  # This is another server.


@pytest.mark.parametrize(
    "device", [PHONE, {"viewport": {"width": 1280, "height": 720}}], ids=["phone", "desktop"]
)
def test_a_column_of_25_cards_fits_and_each_can_be_tapped(visit, device, chromium_only):
    link, cards = long_column(25)
    tab = visit(link, **device)
    boxes = tab.page.eval_on_selector_all(
        ".card", "all => all.map(one => one.getBoundingClientRect().toJSON())"
    )
    board = tab.page.locator("#board").bounding_box()
    assert all(0 <= box["left"] < box["right"] <= device["viewport"]["width"] for box in boxes)
    assert max(box["bottom"] for box in boxes) <= board["y"] + board["height"]
    assert min(boxes[row + 1]["top"] - boxes[row]["top"] for row in range(24)) >= 15
    (tab.page.touchscreen.tap if device is PHONE else tab.page.mouse.click)(*tab.spot(cards[12]))
    expect(tab.card(cards[12])).to_contain_class("held")
    assert tab.marked("held") == cards[12:25]


def test_the_help_opens_and_escape_closes_it(visit):
    tab = visit()
    tab.press("Help")
    expect(tab.page.locator("#help h3")).to_have_text(["Controls", "Rules", "Strategy", "Questions"])
    expect(tab.page.get_by_role("img", name="The layout")).to_be_visible()
    tab.keys("Escape")
    expect(tab.page.locator("#help")).to_be_hidden()
