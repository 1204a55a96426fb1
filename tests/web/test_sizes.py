"""The page at other deck sizes."""

import re

import pytest
from playwright.sync_api import expect

from scorpion_agents import analyse, play_game
from scorpion_env import Game, Replay, Rules, action_to_text, solve
from tests.web.games import PHONE

pytestmark = pytest.mark.slow

TINY, SMALL = Rules.named("scorpion-tiny"), Rules.named("scorpion-small")
CUSTOM = Rules(ranks=6, columns=5, hidden_columns=5, hidden_rows=1)


def current_deal(tab, rules):
    return Game.deal(tab.page.locator("#deal").inner_text(), rules=rules)


def test_a_tiny_deal_is_won_on_a_phone_and_only_its_own_cards_appear(visit):
    tab, game = visit("#deal=4&rules=scorpion-tiny", **PHONE), Game.deal(4, rules=TINY)
    assert tab.shows(game) and "King down to 9." in tab.message.inner_text()
    for part in tab.page.locator(".column, #shelf .slot").all():
        expect(part).to_be_in_viewport(ratio=0.99)
    assert tab.page.locator(".column").first.bounding_box()["width"] > PHONE["viewport"]["width"] / 4
    tab.play(*map(action_to_text, solve(game).actions))
    expect(tab.page.locator("#won")).to_be_visible()
    cards = tab.page.locator("#finished .card").evaluate_all("all => all.map(one => one.dataset.card)")
    assert cards == [rank + suit for suit in "CDHS" for rank in "9TJQK"]
    assert visit(tab.page.get_by_label("Challenge a friend").input_value()).shows(game)


@pytest.mark.parametrize(
    ("rules", "lowest", "layout", "face_down"),
    [
        (TINY, "a 9", "three columns of five or six", "The first 2 columns begin with one face-down card."),
        (SMALL, "a 7", "four columns of six or seven", "The first 2 columns begin with two face-down cards."),
        (CUSTOM, "an 8", "five columns of four or five", "Every column begins with one face-down card."),
    ],
    ids=["tiny", "small", "custom"],
)
def test_the_header_and_the_help_describe_the_size(visit, rules, lowest, layout, face_down):
    tab = visit(f"#deal=0&rules={rules}")
    expect(tab.page.locator("#changes li")).to_have_text(
        [
            f"{len(rules.cards)} cards (King to {lowest[-1]})",
            f"{rules.columns} columns",
            re.compile(f"^{rules.hidden_rows} face-down rows? in {rules.hidden_columns} columns$"),
        ]
    )
    tab.press("Help")
    text = tab.page.locator("#help").text_content()
    assert f"Nothing goes on {lowest}." in text and face_down in text
    assert not re.search("Ace|thirteen|undefined", text)
    assert min(map(int, re.findall(r"(\d+)[♣♥]", text))) > rules.lowest_rank
    expect(tab.page.get_by_role("img", name=f"{layout} cards")).to_be_visible()
    expect(tab.page.locator("#sketch-columns use")).to_have_count(sum(rules.heights))
    expect(tab.page.locator("#sketch-columns .face-down")).to_have_count(
        rules.hidden_columns * rules.hidden_rows
    )


def test_the_keyboard_and_saved_games_follow_a_change_of_size(visit):
    tab = visit("#deal=6")
    tab.play("deal")
    full = tab.columns()
    tab.card(full[6][-1]).focus()
    tab.press("New")
    tab.page.get_by_label("Variant").select_option("scorpion-tiny")
    tab.page.get_by_label("Deal number").fill("pysol:7")
    tab.press("Play it")
    expect(tab.page.locator("#new .problem")).to_contain_text("PySolFC's games have 52 cards")
    tab.page.get_by_label("Deal number").fill("0")
    tab.press("Play it")
    assert tab.shows(Game.deal(0, rules=TINY))
    tab.keys("ArrowRight")  # The cursor was in the last column, so it wraps to the first.
    assert tab.focus() in tab.columns()[0]
    tab.play("deal")
    tab.page.reload()
    assert tab.shows(Replay(deal=0, rules=TINY, actions=["deal"]).end())
    tab.page.evaluate("history.back()")
    expect(tab.page.locator("#variant")).to_have_text("Scorpion")
    assert tab.columns() == full


def test_a_custom_size_from_the_command_line_is_kept_for_new_deals(visit, serving):
    with serving("--rules", str(CUSTOM)) as address:
        tab = visit(at=address)
        assert tab.shows(current_deal(tab, CUSTOM))
        tab.press("New")
        tab.press("New deal")
        assert tab.shows(current_deal(tab, CUSTOM))


def test_a_replay_has_its_own_size_which_new_then_offers(visit, tmp_path):
    games = (play_game("random", Game.deal(deal, rules=CUSTOM)) for deal in range(200))
    replays = (Replay(deal=deal, rules=CUSTOM, actions=game.actions) for deal, game in enumerate(games))
    lost = next(one for one in replays if analyse(one, risks=False).move_number)
    lost.save(tmp_path / "lost.json")
    tab = visit("#deal=6")
    tab.press("Study")
    tab.page.set_input_files("#replay-file", tmp_path / "lost.json")
    expect(tab.message).to_contain_text("The losing move")
    tab.keys("End")
    assert tab.shows(lost.end())
    tab.press("Back to my game")
    assert tab.shows(Game.deal(6))
    tab.press("New")
    tab.page.get_by_label("Variant").select_option(str(CUSTOM))
    tab.press("New deal")
    assert tab.shows(current_deal(tab, CUSTOM))
