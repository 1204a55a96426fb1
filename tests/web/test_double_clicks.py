"""A double click or double tap acts once, except on the controls that are meant to be repeated."""

import time

import pytest
from playwright.sync_api import expect

from scorpion_env import Game
from tests.web.games import KING_WITH_A_CHOICE, LOSING_GAME, SPADES, after, link_to

pytestmark = pytest.mark.slow

# Playwright sends Firefox only single clicks, so a script makes the second click of a double click.
SECOND_CLICK = """([clientX, clientY]) => {
    const target = document.elementFromPoint(clientX, clientY);
    const options = { clientX, clientY, detail: 2, bubbles: true, cancelable: true };
    for (const type of ["mousedown", "mouseup", "click"]) target.dispatchEvent(new MouseEvent(type, options));
}"""


def send_press(devtools, kind, point, count, timestamp):
    """Send Chromium one press and release. The timestamp makes the interval independent of the load."""
    place = {"x": point[0], "y": point[1]}
    if kind == "tap":
        for step, fingers in (("touchStart", [place]), ("touchEnd", [])):
            event = {"type": step, "touchPoints": fingers, "timestamp": timestamp}
            devtools.send("Input.dispatchTouchEvent", event)
        return
    # Safari does not count taps. A pen that reports two single clicks imitates it.
    device = {"clickCount": count} if kind == "click" else {"clickCount": 1, "pointerType": "pen"}
    for step in ("mousePressed", "mouseReleased"):
        event = {"type": step, "button": "left", "timestamp": timestamp}
        devtools.send("Input.dispatchMouseEvent", event | place | device)


@pytest.fixture(params=["click", "tap", "uncounted tap"])
def double(request, browser):
    """Return a function that presses a selector or a point twice. The page reacts between the presses."""
    is_chromium = browser.browser_type.name == "chromium"
    if request.param != "click" and not is_chromium:
        pytest.skip("Playwright cannot send touches to Firefox")
    start = time.time()

    def press_twice(tab, target):
        nonlocal start
        tab.settle()
        point = tab.centre(target) if isinstance(target, str) else target
        if is_chromium:
            devtools, start = tab.page.context.new_cdp_session(tab.page), max(start + 1, time.time())
            for count in (1, 2):
                send_press(devtools, request.param, point, count, start + 0.1 * count)
                tab.settle()
        else:
            tab.page.mouse.click(*point)
            tab.settle()
            tab.page.evaluate(SECOND_CLICK, point)
        tab.settle()

    return press_twice


def test_a_dialog_stays_open_and_closing_it_leaves_the_table_alone(visit, double):
    tab = visit("#deal=6", has_touch=True)
    for name in ("new", "share", "study", "help"):
        double(tab, f"#open-{name}")
        assert tab.open_dialogs() == [name]
        double(tab, f"#{name} .close")
        assert tab.open_dialogs() == tab.marked("held") == []
    tab.press("New")
    double(tab, "#reserve")  # The reserve is behind the backdrop.
    assert tab.open_dialogs() == [] and tab.shows(Game.deal(6))


def test_the_controls_of_a_dialog_act_once(visit, double):
    tab = visit("#deal=6", has_touch=True)
    tab.press("New")
    double(tab, "#new .check >> nth=0")
    assert tab.page.get_by_label("Deal the reserve only when stuck").is_checked()
    tab.page.get_by_label("Deal number").fill("7")
    double(tab, "#by-number button")
    assert tab.shows(Game.deal(7)) and not tab.marked("held")
    tab.press("Help")
    double(tab, "#help summary >> nth=0")
    assert tab.page.locator("#help details[open]").count() == 1


def test_the_reserve_is_dealt_without_an_error_and_undo_counts_both_presses(visit, double):
    tab = visit("#deal=5", has_touch=True)
    tab.play("4C>7")
    double(tab, "#reserve")
    assert tab.message.inner_text().startswith("The reserve is dealt")
    double(tab, "#undo")
    assert tab.shows(Game.deal(5))


def test_a_card_moves_and_no_other_card_is_picked_up(visit, double):
    tab = visit(link_to(KING_WITH_A_CHOICE), has_touch=True)
    double(tab, tab.spot("KS"))
    assert tab.columns()[:2] == [["AS"], SPADES.split()]

    tab = visit("#deal=5")
    for target in (7, "4C"):  # The target is the destination, or the card that is already held.
        tab.tap("4C")
        double(tab, tab.spot(target))
        assert tab.shows(after(["4C>7"], deal=5)) and not tab.marked("held")
        tab.keys("Control+z")


def test_a_replay_steps_twice_but_starts_playing_once(visit, double, open_replay):
    tab = visit("#deal=0", has_touch=True)
    open_replay(tab, LOSING_GAME)
    expect(tab.message).to_contain_text("The losing move")
    tab.keys("Home")
    double(tab, "#replay-on")
    assert tab.shows(after(LOSING_GAME[:2]))
    tab.page.evaluate("() => { window.setTimeout = () => 1; }")  # The replay must not run to its end.
    double(tab, "#replay-run")
    assert tab.page.locator("#replay-run").inner_text() == "Pause"


def test_holding_enter_opens_a_dialog_and_presses_nothing_in_it(visit):
    tab = visit("#deal=6")
    tab.page.focus("#open-help")
    for _ in range(2):
        tab.page.keyboard.down("Enter")
    tab.page.keyboard.up("Enter")
    assert tab.open_dialogs() == ["help"]


def test_a_deal_number_that_is_submitted_twice_is_dealt_once(visit):
    tab = visit("#deal=6")
    tab.play("deal")
    tab.press("New")
    tab.page.get_by_label("Deal number").fill("7")
    tab.delay_requests("new")
    for _ in range(2):
        tab.page.keyboard.press("Enter")
    tab.release()
    assert tab.shows(Game.deal(7)) and tab.page.locator("#offer-back").is_visible()


def test_text_in_a_dialog_can_still_be_selected(visit, chromium_only):
    tab = visit("#deal=6")
    tab.press("Help")
    tab.page.locator("#help h3").first.dblclick(position={"x": 20, "y": 10})
    assert tab.page.evaluate("String(getSelection())").strip() == "Controls"
    tab.page.mouse.move(*tab.centre("#help li >> nth=0"))
    tab.page.mouse.down()
    tab.page.mouse.move(5, 300, steps=2)
    tab.page.mouse.up()
    assert tab.open_dialogs() == ["help"]
