"""No move and no game is lost, whatever else happens in the browser."""

import json
import re

import pytest
from playwright.sync_api import expect

from scorpion_env import Game
from tests.support import ROOT
from tests.web.games import ONE_MOVE_FROM_WINNING, after, link_to

pytestmark = pytest.mark.slow

EARLIER_KEY = "scorpion-earlier-games-1"
BROKEN_STORAGE = {
    "blocked": """for (const name of ["localStorage", "sessionStorage"]) {
        Object.defineProperty(window, name, { get() { throw new DOMException("", "SecurityError"); } });
    }""",
    "full": """Storage.prototype.setItem = () => { throw new DOMException("", "QuotaExceededError"); };""",
}


def sample(version):
    return json.loads((ROOT / f"tests/samples/browser-storage-v{version}.json").read_text())


def saved_game(deal, moves, undone=()):
    """Return a saved game in format 1, which does not say whether the game was won."""
    return {"start": {"rules": "scorpion", "deal": str(deal)}, "moves": moves, "undone": undone, "elapsed": 0}


def store_earlier_games(tab, games):
    tab.page.evaluate("([key, text]) => localStorage.setItem(key, text)", [EARLIER_KEY, json.dumps(games)])
    tab.page.reload()
    tab.settle()


def earlier_games(tab):
    tab.press("New")
    if tab.page.locator("#earlier").get_attribute("open") is None:
        tab.page.get_by_text("Go back to an earlier game").click()
    return tab.page.locator("#earlier-games button")


@pytest.mark.parametrize("how", ["in hand", "pressed", "dragged"])
def test_a_late_hint_leaves_the_players_card_alone(visit, how):
    tab = visit("#deal=5")
    tab.delay_requests("hint")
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
    tab.delay_requests("hint")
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
    idle.tap("KS", 1)  # A refused move redraws the table.
    idle.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    assert idle.shows(after(winning_moves[:2])) and visit().shows(after(winning_moves[:4]))

    idle.keys("Escape", "Control+z")
    games = earlier_games(idle)
    expect(games).to_have_text([re.compile("^Deal 6, 4 moves")])
    games.click()
    assert idle.shows(after(winning_moves[:4]))


@pytest.mark.parametrize("version", [1, 2])
def test_a_game_saved_in_any_format_opens_and_outlives_a_link(visit, version):
    game = sample(version)["scorpion-game-1"]
    first = visit("#deal=0")
    first.page.evaluate("game => localStorage.setItem('scorpion-game-1', JSON.stringify(game))", game)
    tab = visit()
    assert tab.shows(after(game["moves"]))
    expect(tab.page.locator("#challenge")).to_contain_text("60 moves")
    linked = visit("#deal=7")
    assert linked.shows(Game.deal(7))
    linked.delay_requests("table")
    earlier_games(linked).click()
    linked.page.evaluate("setTimeout(release, 500)")  # A slow answer keeps the dialog open.
    linked.press("Redo")
    assert linked.shows(after(game["moves"] + game["undone"]))


@pytest.mark.parametrize("version", [1, 2])
def test_stored_earlier_games_open_and_damaged_ones_are_skipped(visit, version):
    tab = visit("#deal=0")
    store_earlier_games(tab, [7, {}, *sample(version)[EARLIER_KEY]])
    earlier_games(tab).click()
    assert tab.shows(after(["deal"], deal=5))


def test_the_newest_sample_has_the_format_that_the_page_writes(visit):
    written = json.loads(visit("#deal=6").page.evaluate("localStorage.getItem('scorpion-game-1')"))
    assert written.keys() == sample(written["format_version"])["scorpion-game-1"].keys()


@pytest.mark.parametrize("fault", BROKEN_STORAGE)
def test_without_storage_the_page_says_so_and_keeps_games_until_a_reload(visit, fault):
    tab = visit("#deal=6")
    tab.page.add_init_script(BROKEN_STORAGE[fault])
    tab.page.reload()
    tab.settle()
    assert "not saving games" in tab.message.inner_text()
    tab.page.evaluate("location.hash = 'deal=7'")
    expect(tab.page.locator("#deal")).to_have_text("7")
    tab.play("deal")
    tab.press("New")
    tab.press("New deal")
    assert "not saving games" in tab.message.inner_text() and "is kept" not in tab.message.inner_text()
    tab.play("deal")
    games = earlier_games(tab)
    assert "not saving games" in tab.page.locator("#new").inner_text()
    games.filter(has_text="Deal 7,").click()
    assert tab.shows(after(["deal"], deal=7))
    tab.page.evaluate("history.back()")
    expect(tab.page.locator("#deal")).not_to_have_text("7")


def test_no_two_earlier_games_look_the_same(visit):
    tab = visit("#deal=0")
    attempts = [(["5C>7"], []), (["deal"], []), (["deal"], ["5C>7"]), (["deal"], ["4S>6"])]
    store_earlier_games(tab, [saved_game(6, moves, undone) for moves, undone in attempts])
    rows = earlier_games(tab).all_inner_texts()
    assert len(set(rows)) == len(attempts) and "to column 7" in rows[0] and "1 undone" in rows[2]
    assert "not saving games" not in tab.page.locator("#new").inner_text()


def test_won_games_are_marked_and_are_dropped_before_unfinished_ones(visit, winning_moves):
    def listed():
        rows = earlier_games(tab).all_inner_texts()
        tab.keys("Escape")
        return len(rows), [row.split(",")[0] for row in rows if "Won" in row], rows[-1].split(",")[0]

    def open_deal(deal):
        tab.page.evaluate(f"location.hash = 'deal={deal}'")
        expect(tab.page.locator("#deal")).to_have_text(str(deal))
        tab.settle()

    def win_a_position():
        tab.page.evaluate("link => { location.hash = link; }", link_to(ONE_MOVE_FROM_WINNING))
        expect(tab.page.locator("#deal")).to_have_text("custom")
        tab.play("AS>1")
        expect(tab.page.locator("#won")).to_be_visible()

    tab = visit("#deal=0")
    unfinished = [saved_game(deal, ["deal"]) for deal in range(101, 120)]
    store_earlier_games(tab, [saved_game(6, winning_moves), *unfinished])
    assert listed() == (20, ["Deal 6"], "Deal 119")
    win_a_position()
    open_deal(1)
    assert "is kept" in tab.message.inner_text() and listed() == (20, ["Custom position"], "Deal 119")
    tab.play("deal")
    win_a_position()
    open_deal(2)
    assert "is kept" not in tab.message.inner_text() and listed() == (20, [], "Deal 119")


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
