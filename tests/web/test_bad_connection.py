"""The page stays accurate and usable while the server is slow or unreachable."""

import pytest
from playwright.sync_api import expect

from scorpion_env import Game
from tests.web.games import LOSING_GAME, after

pytestmark = pytest.mark.slow

NO_ANSWER = "The server does not answer"


@pytest.mark.parametrize("leave", ["history.back()", "location.hash = 'deal=9'"], ids=["back", "link"])
def test_a_reload_keeps_the_game_that_went_on_after_a_failed_change_of_address(visit, leave):
    tab = visit("#deal=7")
    tab.play("deal")
    tab.page.evaluate("location.hash = 'deal=5'")
    expect(tab.page.locator("#deal")).to_have_text("5")
    tab.play("4C>7")
    with tab.offline():
        tab.page.evaluate(leave)
        expect(tab.message).to_contain_text(NO_ANSWER)
    tab.play("deal")
    tab.page.reload()
    assert tab.shows(after(["4C>7", "deal"], deal=5))


def test_a_replay_whose_first_table_fails_leaves_the_page_as_it_was(visit, open_replay):
    tab = visit("#deal=0")
    open_replay(tab, LOSING_GAME)
    expect(tab.message).to_contain_text("The losing move")
    tab.keys("End", "Escape")
    with tab.offline("table"):
        open_replay(tab, LOSING_GAME[:2])
        expect(tab.page.locator("#study .problem")).to_contain_text(NO_ANSWER)
    assert tab.shows(Game.deal(0)) and tab.page.locator("#replay").is_hidden()
    open_replay(tab, LOSING_GAME[:2])
    expect(tab.page.locator("#replay-title")).to_have_text("2.json")
    tab.press("Next move")
    assert tab.shows(after(LOSING_GAME[:1]))


def test_the_slider_goes_back_to_the_table_when_a_scrub_fails(visit, open_replay):
    tab = visit("#deal=0")
    open_replay(tab, LOSING_GAME)
    expect(tab.message).to_contain_text("The losing move")
    slider, mouse = tab.page.locator("#replay-step"), tab.page.mouse
    box = slider.bounding_box()
    mouse.move(box["x"] + box["width"] - 4, box["y"] + 12)
    mouse.down()
    expect(tab.page.locator("#moves")).to_have_text("13 of 13")
    with tab.offline():
        mouse.move(box["x"] + 40, box["y"] + 12, steps=3)
        expect(tab.message).to_contain_text(NO_ANSWER)
        mouse.up()
        assert tab.shows(after(LOSING_GAME))
    expect(slider).to_have_value("13")


def test_a_request_that_hangs_is_shown_and_blocks_nothing_that_needs_no_server(visit, open_replay):
    tab = visit("#deal=0")
    waiting = tab.page.get_by_text("Waiting for the server")
    open_replay(tab, LOSING_GAME)
    expect(tab.message).to_contain_text("The losing move")
    tab.delay_requests("table")
    tab.page.click("#replay-on")
    expect(waiting).to_be_visible()
    tab.page.click("#replay-close")
    assert tab.shows(Game.deal(0)) and waiting.is_hidden() and not tab.message.inner_text()

    tab.page.click("#reserve")
    for name in ("help", "new", "study"):
        tab.page.click(f"#open-{name}")
        assert tab.page.locator(f"#{name}").is_visible()
        tab.page.keyboard.press("Escape")
    tab.release()
    assert tab.shows(after(["deal"], deal=0)) and waiting.is_hidden()


def test_a_dialog_that_comes_late_takes_the_place_of_one_opened_meanwhile(visit):
    tab = visit("#deal=0")
    tab.delay_requests("share")
    tab.page.click("#open-share")
    tab.page.click("#open-new")
    tab.release()
    tab.settle()
    assert tab.open_dialogs() == ["share"]


def test_a_request_that_never_ends_is_given_up(visit):
    tab = visit("#deal=0")
    tab.page.clock.install()
    tab.delay_requests("table")
    tab.page.click("#reserve")
    tab.page.clock.fast_forward("01:00")
    expect(tab.message).to_contain_text(NO_ANSWER)
    tab.release()
    tab.play("deal")
    assert tab.shows(after(["deal"], deal=0))


def test_a_failure_is_no_longer_shown_once_a_request_succeeds(visit):
    tab = visit("#deal=0")
    problem = tab.page.locator("#study .problem")
    with tab.offline():
        tab.press("Share")
        tab.press("Study")
        tab.press("Download my game")
    assert NO_ANSWER in tab.message.inner_text() and NO_ANSWER in problem.inner_text()
    tab.page.evaluate("HTMLAnchorElement.prototype.click = () => {}, null")  # Firefox would open a panel.
    tab.page.locator("#download").press("Enter")
    tab.settle()
    assert tab.message.inner_text() == problem.inner_text() == ""


@pytest.mark.parametrize("server", ["quick", "slow"])
@pytest.mark.parametrize("moves", [[], ["4C>7"]], ids=["unplayed", "under way"])
def test_a_double_click_goes_back_to_the_last_game_once(visit, moves, server):
    tab = visit("#deal=7")
    tab.play("deal")
    tab.page.evaluate("location.hash = 'deal=5'")
    expect(tab.page.locator("#deal")).to_have_text("5")
    if moves:  # Each game then offers a way back to the other.
        tab.play(*moves)
        tab.page.evaluate("history.back()")
        expect(tab.page.locator("#deal")).to_have_text("7")
    tab.settle()
    button = tab.page.locator("#offer-back")
    if server == "slow":
        tab.delay_requests("table")
        button.press("Enter")
        button.press("Enter")
        tab.release()
    else:
        button.click()
        tab.settle()
        button.dispatch_event("click", {"detail": 2})
    assert tab.shows(after(moves, deal=5) if moves else after(["deal"], deal=7))
    assert "missing" not in tab.message.inner_text()
