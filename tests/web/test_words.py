"""The page's messages and help are accurate and complete."""

import re

import pytest
from playwright.sync_api import expect

from scorpion_agents import analyse, builtin_agents, play_game
from scorpion_env import Game, Replay, render, solve
from tests.honest_reference import best_chances, game_of, guesses
from tests.support import ROOT
from tests.web.games import LOSING_GAME, ONE_MOVE_FROM_WINNING, PHONE, after, link_to

pytestmark = pytest.mark.slow

RULES = {
    "kings": "Only a King, with its pile",
    "any": "Any card, with its pile",
    "anytime": "whenever you like",
    "stuck": "only when you have no other move",
    "lifts": "leaves the table",
    "stays": "stays on the table",
    "turns": "A face-down card turns up",
}


def plain(text):
    return text.replace("\ufe0e", "").replace("10", "T").translate(str.maketrans("♣♦♥♠", "CDHS"))


def unseen(game):
    text = game.to_text()
    return set(re.findall(r"<(..)>", text) + " ".join(re.findall(r"Reserve:(.*)", text)).split())


def test_the_header_and_the_help_state_the_rules_in_force(visit):
    for rules, heading, holding, closed in [
        ("scorpion", [], "kings anytime lifts turns", 4),
        ("wasp", ["any card fills an empty column"], "any anytime lifts turns", 4),
        ("scorpion-ii", ["face-down cards in 3 columns"], "kings anytime lifts turns", 3),
        (
            "hidden_columns=0,reserve=when_stuck,lift_suits=false",
            ["all columns face up", "reserve only when stuck", "finished suits stay on the table"],
            "kings stuck stays",
            0,
        ),
    ]:
        tab = visit(f"#deal=6&rules={rules}", **PHONE)
        expect(tab.page.locator("#changes li")).to_have_text(heading)
        for change in tab.page.locator("#changes li").all():
            expect(change).to_be_in_viewport(ratio=1)
        tab.press("Help")
        text = tab.page.locator("#help").inner_text()
        assert [name for name, words in RULES.items() if words in text] == holding.split()
        assert ("Why can only a King" in text) == ("kings" in holding)
        expect(tab.page.locator("#sketch-columns .face-down")).to_have_count(3 * closed)


def test_the_header_and_the_help_describe_a_positions_own_face_down_cards(visit):
    for position, rules, words, turns in [
        (ONE_MOVE_FROM_WINNING, "scorpion-ii", "No column holds a face-down card", False),
        (Game.deal(6).to_text(), "hidden_columns=0", "Face-down cards lie in columns 1, 2, 3 and 4", True),
    ]:
        tab = visit(f"{link_to(position)}&rules={rules}")
        tab.press("Help")
        text = tab.page.locator("#help").inner_text()
        assert words in text and "begin" not in text and (RULES["turns"] in text) == turns
        assert tab.page.locator("#sketch").is_hidden() and not tab.page.locator("#changes li").count()


def test_watch_offers_the_agents_that_can_play_the_variant(visit):
    tab = visit("#deal=6")
    options = tab.page.locator("#agent option")
    tab.press("Study")
    # The agent `optimal` refuses the full deck, and `ppo-tableau` needs torch.
    assert options.count() == len(builtin_agents()) - 2
    tab.page.get_by_label("Watch an agent").select_option("champion")
    tab.page.evaluate("location.hash = 'deal=6&rules=wasp'")
    expect(tab.page.locator("#variant")).to_have_text("Wasp")
    tab.press("Study")
    offered = set(options.evaluate_all("all => all.map(one => one.value)"))
    assert offered >= {"random", "heuristic", "planner", "oracle"} and not offered & {"ppo", "champion"}
    assert tab.page.get_by_label("Watch an agent").input_value() == "planner"
    assert "champion" in tab.page.locator("#other-agents").inner_text()


def test_a_link_in_a_new_tab_says_where_the_last_game_went(visit):
    visit("#deal=7").play("deal")
    tab = visit("#deal=5")
    assert "Your last game is kept" in tab.message.inner_text()
    tab.press("Back to my last game")
    assert tab.shows(after(["deal"], deal=7))


def test_a_move_that_only_hindsight_favours_is_not_called_better(visit, tmp_path):
    games = (play_game("heuristic", Game.deal(deal)) for deal in range(200))
    replays = (Replay(deal=deal, actions=game.actions) for deal, game in enumerate(games))
    next(one for one in replays if analyse(one, risks=False).blame == "bad_luck").save(tmp_path / "lost.json")
    tab = visit("#deal=0")
    tab.press("Study")
    tab.page.set_input_files("#replay-file", tmp_path / "lost.json")
    verdict = tab.page.locator("#replay-verdict")
    expect(verdict).to_contain_text("It was bad luck")
    for text in (verdict.inner_text(), tab.message.inner_text()):
        assert "With hindsight" in text and "Better" not in text


def test_an_abandoned_search_is_cancelled_and_the_next_one_runs(visit):
    tab = visit("#deal=6")
    tab.delay_requests("watch")
    for agent in ("champion", "planner", "heuristic"):
        if agent != "heuristic":  # The last search replaces another while the dialog stays open.
            tab.keys("Escape")
            tab.press("Study")
        tab.page.get_by_label("Watch an agent").select_option(agent)
        tab.press("Watch")
        expect(tab.page.locator("#study .problem")).to_contain_text(agent)
    assert tab.release() == ["abandoned", "abandoned", "answered"]
    expect(tab.page.locator("#replay-title")).to_have_text("Agent: heuristic")


def test_study_finds_the_losing_move_of_an_unfinished_game_and_shows_each_risk(visit):
    moves = LOSING_GAME[:9]
    tab, found = visit("#deal=6"), analyse(Replay(deal=6, actions=moves))
    tab.play(*moves)
    tab.page.reload()
    tab.settle()
    tab.press("Study")
    tab.press("Find the losing move")
    expect(tab.message).to_contain_text(f"in red: deal the reserve, risk {found.risks[6]:.0%}")

    slider = tab.page.locator("#replay-step").bounding_box()
    bars = [bar.bounding_box() for bar in tab.page.locator("#replay-risks span").all()]
    risky = [(number, risk) for number, risk in enumerate(found.risks, 1) if risk]
    for bar, (number, risk) in zip(bars, risky, strict=True):
        place = (bar["x"] + bar["width"] / 2 - slider["x"]) / slider["width"]
        assert place == pytest.approx(number / len(moves), abs=0.03)
        assert bar["height"] == pytest.approx(bars[-1]["height"] * risk / found.risks[6], abs=2)

    tab.press("Move 6:")
    current = tab.page.locator("#replay-moves [aria-current]")
    assert tab.shows(after(moves[:6])) and not tab.marked("better")
    expect(current).to_have_accessible_name(re.compile("^Move 6:"))
    tab.press("Next move")
    assert tab.shows(after(moves[:6])) and tab.marked("better")
    tab.press("Next move")
    assert tab.shows(after(moves[:7]))
    expect(tab.message).to_contain_text("That lost the game")
    expect(current).to_have_accessible_name(re.compile("^Move 7:"))


def test_a_file_that_is_no_replay_is_named_for_what_it_is(visit, tmp_path):
    tab = visit("#deal=0")
    tab.press("Study")
    for content, words in [
        (b"", "is empty"),
        (render.to_png(Game.deal(0)), "is a picture"),
        (Game.deal(0).to_text().encode(), "is a position"),
        ((ROOT / "tests/samples/results-v2/results.json").read_bytes(), "scorpion extract FOLDER"),
        (bytes(range(256)) * 3600, "is not text"),
        (b" " * 3_000_000, "is over 1 MiB"),
    ]:
        (tmp_path / "mine.json").write_bytes(content)
        tab.page.set_input_files("#replay-file", tmp_path / "mine.json")
        expect(tab.page.locator("#study .problem")).to_contain_text(re.compile(f"“mine.json”.*{words}"))
    (tmp_path / "wide.json").write_text(Replay(deal=1, actions=["deal"]).to_json(), encoding="utf-32")
    tab.page.set_input_files("#replay-file", tmp_path / "wide.json")
    expect(tab.page.locator("#replay-title")).to_have_text("wide.json")
    assert tab.shows(Game.deal(1))


def test_a_newcomer_gets_a_deal_that_can_be_won(visit):
    tab = visit()
    expect(tab.message).to_contain_text("This deal can be won")
    assert solve(Game.deal(tab.page.locator("#deal").inner_text())).status == "winnable"


def test_a_hint_says_why_a_deal_is_lost_and_offers_another(visit):
    reasons = {deal: Game.deal(deal).view().deadlock() or "" for deal in range(300)}
    deal = max(reasons, key=lambda deal: len(reasons[deal]))
    tab = visit(f"#deal={deal}", **PHONE)
    tab.press("Hint")
    expect(tab.message).to_contain_text("This deal is lost from the start")
    tab.page.get_by_text("Why?").click()
    steps = [plain(step) for step in tab.page.locator("#proof li").all_inner_texts()]
    assert len(steps) > 2 and steps == [f"{step}." for step in reasons[deal].split("; ")]
    expect(tab.message).to_be_in_viewport(ratio=1)
    tab.press("Try a winnable deal")
    expect(tab.message).to_contain_text("This deal can be won")
    assert solve(Game.deal(tab.page.locator("#deal").inner_text())).status == "winnable"
    assert tab.focus() == "reserve" and tab.page.locator("#proof").is_hidden()  # The button has gone.


def test_a_hint_in_an_endgame_gives_the_exact_chance(visit):
    table = guesses()[0]
    tab = visit(link_to(game_of(table).to_text()))
    tab.press("Hint")
    chance = float(best_chances(table, 4000)[0])
    expect(tab.message).to_contain_text(f"The best play wins {chance:.1%} of the time, by an exact search")


def test_each_card_that_turns_up_is_announced(visit, winning_moves):
    tab, game, announced = visit("#deal=6"), Game.deal(6), set()
    for move in winning_moves[: winning_moves.index("deal") + 4]:
        hidden = unseen(game)
        game.play(move)
        tab.play(move)
        turned = hidden - unseen(game)
        assert set(re.findall(r"(\w\w) (?:turns up )?in column", plain(tab.message.inner_text()))) == turned
        announced |= turned
    assert len(announced) > 3
