"""No move and no game is lost, whatever else happens in the browser."""

import json
import re

import pytest
from playwright.sync_api import expect

from scorpion_env import Game
from tests.support import ROOT
from tests.web.games import after

pytestmark = pytest.mark.slow


def earlier_games(tab):
    tab.press("New")
    tab.page.get_by_text("Go back to an earlier game").click()
    return tab.page.locator("#earlier-games button")


@pytest.mark.parametrize("how", ["in hand", "pressed", "dragged"])
def test_a_late_hint_leaves_the_players_card_alone(visit, how):
    tab = visit("#deal=5")
    tab.hold_up("hint")
    tab.press("Hint")
    if how == "in hand":
        tab.tap("4C")
    else:
        tab.drag("4C", tab.spot("4C" if how == "pressed" else 7))
    tab.release()
    expect(tab.message).to_contain_text("Hint: ")
    assert len(tab.marked("better")) == 2
    if how != "in hand":
        tab.page.mouse.up()
    if how != "dragged":
        tab.tap(7)
    assert tab.shows(after(["4C>7"], deal=5))


def test_a_late_hint_leaves_alone_a_card_that_was_picked_up_by_keyboard(visit):
    tab = visit("#deal=5")
    tab.hold_up("hint")
    tab.card("4C").focus()
    tab.keys("h", "Enter")
    tab.release()
    expect(tab.message).to_contain_text("Hint: ")
    assert tab.focus() == "4C"
    tab.keys("Enter")
    assert tab.shows(after(["4C>7"], deal=5))


def test_back_and_forward_return_to_the_games_that_were_left(visit, url, winning_moves):
    tab = visit("#deal=6")
    tab.play(*winning_moves[:3])
    tab.page.evaluate("location.hash = 'deal=7'")
    expect(tab.page.locator("#deal")).to_have_text("7")
    tab.play("deal")
    tab.press("New")
    tab.press("Replay this deal")
    for steps, game in [
        (-1, after(["deal"], deal=7)),
        (-1, after(winning_moves[:3])),
        (1, after(["deal"], deal=7)),
    ]:
        tab.page.evaluate("steps => history.go(steps)", steps)
        expect(tab.page.locator("#moves")).to_have_text(str(len(game.actions)))
        assert tab.shows(game)
        tab.page.reload()
        assert tab.shows(game) and tab.page.url == url


def test_a_new_deal_offers_the_way_back_with_the_moves_to_redo(visit, winning_moves):
    tab = visit("#deal=6")
    tab.play(*winning_moves[:2])
    tab.press("Undo")
    tab.press("New")
    tab.press("New deal")
    tab.press("Back to my last game")
    tab.press("Redo")
    assert tab.shows(after(winning_moves[:2]))


def test_an_idle_tab_never_overwrites_a_later_game_and_a_busy_one_keeps_it(visit, winning_moves):
    idle = visit("#deal=6")
    idle.play(*winning_moves[:2])
    busy = visit()
    busy.play(*winning_moves[2:4])
    busy.page.close()
    idle.page.reload()
    idle.tap("KS", 1)  # a refused move redraws the table
    idle.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    assert idle.shows(after(winning_moves[:2])) and visit().shows(after(winning_moves[:4]))

    idle.keys("Escape", "Control+z")
    games = earlier_games(idle)
    expect(games).to_have_text([re.compile("^Deal 6, 4 moves")])
    games.click()
    assert idle.shows(after(winning_moves[:4]))


def test_a_game_saved_by_the_first_release_opens_and_outlives_a_link(visit, url):
    saved = json.loads((ROOT / "tests/samples/browser-storage-v1.json").read_text())
    game = saved["scorpion-game-1"]
    first = visit("#deal=0")
    first.page.evaluate("game => localStorage.setItem('scorpion-game-1', JSON.stringify(game))", game)
    tab = visit()
    assert tab.shows(after(game["moves"]))
    expect(tab.page.locator("#challenge")).to_contain_text("60 moves")
    linked = visit("#deal=7")
    assert linked.shows(Game.deal(7))
    linked.hold_up("table")
    earlier_games(linked).click()
    linked.page.evaluate("setTimeout(release, 500)")  # a slow answer keeps the dialog open a while
    linked.press("Redo")
    assert linked.shows(after(game["moves"] + game["undone"]))


def test_stored_earlier_games_open_and_damaged_ones_are_passed_over(visit):
    key = "scorpion-earlier-games-1"
    games = json.loads((ROOT / "tests/samples/browser-storage-v1.json").read_text())[key]
    tab = visit("#deal=0")
    tab.page.evaluate("([key, text]) => localStorage.setItem(key, text)", [key, json.dumps([7, {}, *games])])
    earlier_games(tab).click()
    assert tab.shows(after(["deal"], deal=5))


@pytest.mark.parametrize("way_out", ["header", "message", "shelf", "Escape"])
def test_a_drag_can_be_taken_back(visit, way_out):
    tab = visit("#deal=5")
    x, y = tab.spot(7)
    places = {"header": "header", "message": "#status", "shelf": "#shelf"}
    tab.drag("4C", (x, tab.page.locator(places[way_out]).bounding_box()["y"] + 9 if way_out in places else y))
    assert tab.marked("dragged")
    if way_out == "Escape":
        tab.keys("Escape")
        tab.page.mouse.move(x, y + 30)
    tab.page.mouse.up()
    assert tab.shows(Game.deal(5)) and tab.marked("dragged") == tab.marked("held") == []
    tab.play("4C>7")
    assert tab.shows(after(["4C>7"], deal=5))
