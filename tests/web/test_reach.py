"""The game is usable on a small screen, and by keyboard."""

import itertools

import pytest
from playwright.sync_api import expect

from scorpion_agents import hint
from scorpion_env import Game, Replay, action_to_text, card_to_text
from tests.web.games import LONG_PROOF, LOSING_GAME, ONE_MOVE_FROM_WINNING, PHONE, after, link_to, long_column

pytestmark = pytest.mark.slow

SCREENS = [(320, 568), (360, 640), (640, 360), (700, 600), (820, 1100)]


def phone(width, height):
    return PHONE | {"viewport": {"width": width, "height": height}}


def unreadable(tab):
    """Return the cards whose rank is off the screen or covered."""
    return tab.page.eval_on_selector_all(
        "#columns .card",
        """all => all.filter(card => {
            const { x, y } = card.getBoundingClientRect();
            return document.elementFromPoint(x + 15, y + 11) !== card;
        }).map(card => card.dataset.card)""",
    )


@pytest.mark.parametrize(("screen", "length"), [((360, 640), 30), ((640, 360), 24)])
def test_a_long_column_fits_a_small_phone(visit, screen, length):
    assert unreadable(visit(long_column(length)[0], **phone(*screen))) == []


@pytest.mark.parametrize("screen", [(360, 640), (640, 360)])
def test_a_column_that_cannot_fit_says_how_many_more_cards_it_has(visit, screen):
    link, cards = long_column(40)
    tab = visit(link, **phone(*screen))
    column, board = tab.page.locator(".column").first, tab.page.locator("#board").bounding_box()
    expect(column).to_have_attribute("data-more", str(len(unreadable(tab))))
    tab.page.mouse.click(tab.spot(1)[0], board["y"] + board["height"] - 10)
    expect(tab.page.locator("[data-more]")).to_have_count(0)
    assert cards[-1] not in unreadable(tab) and not tab.marked("held")


def test_a_held_card_can_be_scrolled_and_its_destination_stays_outlined(visit):
    cards = [card_to_text(card) for card in range(52)]
    columns = [[*cards[2:40], "AC"], ["2C"], *(cards[40 + place :: 5] for place in range(5))]
    tab = visit(link_to("\n".join(" ".join(column) for column in columns)), **phone(667, 375))
    board = tab.page.locator("#board")
    tab.card("AC").dispatch_event("click")
    assert tab.marked("open") == [2]
    tab.page.mouse.click(tab.spot(1)[0], 365)
    assert tab.marked("held") == ["AC"] and board.evaluate("board => board.scrollTop") > 150
    outline = tab.page.locator(".open .target").bounding_box()
    assert outline["y"] + outline["height"] > 300 and tab.page.locator("#reserve").bounding_box()["y"] >= 0
    tab.page.mouse.click(outline["x"] + 20, 200)
    assert tab.columns()[1] == ["2C", "AC"]


def test_a_swipe_on_such_a_column_scrolls_and_picks_up_nothing(visit, chromium_only):
    link, cards = long_column(40)
    tab = visit(link, **phone(360, 640))
    (x, y), screen = tab.spot(cards[25]), tab.page.context.new_cdp_session(tab.page)
    for kind, rise in [("touchStart", 0), *(("touchMove", rise) for rise in range(10, 300, 20))]:
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y - rise}]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(tab.card(cards[-1])).to_be_in_viewport()
    assert not tab.marked("held")


def test_the_bars_never_cover_each_other_and_the_slider_is_wide(visit, tmp_path):
    def assert_apart(selector):
        boxes = tab.page.eval_on_selector_all(selector, "all => all.map(one => one.getBoundingClientRect())")
        for box in boxes:
            assert (
                0 <= box["left"] < box["right"] <= width and 0 <= box["top"] < box["bottom"] <= height + 0.5
            )
        for one, other in itertools.combinations(boxes, 2):
            across = min(one["right"], other["right"]) - max(one["left"], other["left"])
            down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
            assert min(across, down) < 1

    tab = visit("#deal=1000000000000&rules=wasp,reserve=when_stuck,lift_suits=false", **PHONE)
    for width, height in SCREENS:
        tab.page.set_viewport_size({"width": width, "height": height})
        assert_apart("#variant, dd, #changes li, #tools button, #board, #message")
    Replay(deal=6, actions=LOSING_GAME).save(tmp_path / "lost.json")
    tab.press("Study")
    tab.page.set_input_files("#replay-file", tmp_path / "lost.json")
    expect(tab.message).to_contain_text("The losing move")
    for width, height in SCREENS:
        tab.page.set_viewport_size({"width": width, "height": height})
        assert_apart("#variant, #moves, #board, #message, #replay-controls button, #replay-step")
        assert tab.page.locator("#replay-step").bounding_box()["width"] >= 220


def test_a_long_proof_leaves_the_table_and_the_buttons_on_a_phone(visit):
    game = after(LONG_PROOF, deal=3)
    tab, steps = visit(link_to(game.to_text()), **phone(390, 844)), game.view().deadlock().split("; ")
    tab.press("Hint")
    expect(tab.message).to_contain_text("the marked cards are stuck")
    assert len(steps) == 9 and set(tab.marked("stuck")) == {step[:2] for step in steps}
    assert tab.page.locator("#status").bounding_box()["height"] < 100 and unreadable(tab) == []
    for screen in ((390, 844), (667, 375)):
        tab.page.set_viewport_size(phone(*screen)["viewport"])
        for part in ("#message", "#offer-winnable", "#proof summary", "#hint"):
            expect(tab.page.locator(part)).to_be_in_viewport(ratio=0.99)


def test_the_focus_stays_in_sight_after_a_keyboard_move_onto_a_long_column(visit):
    cards = [card_to_text(card) for card in range(52)]
    columns = [[*cards[2:40], "2C"], ["AC"], *(cards[40 + place :: 5] for place in range(5))]
    tab = visit(link_to("\n".join(" ".join(column) for column in columns)), **phone(667, 375))
    tab.card("AC").focus()
    tab.keys("Enter", "Enter")
    assert tab.columns()[0][-1] == tab.focus() == "AC" and "AC" not in unreadable(tab)


@pytest.mark.parametrize("screen", [(667, 375), (568, 260)])
def test_a_dialogs_close_button_stays_in_sight_on_a_low_screen(visit, screen):
    def assert_closes(dialog):
        tab.page.locator(dialog).evaluate("dialog => dialog.scrollTo(0, dialog.scrollHeight)")
        box = tab.page.locator(f"{dialog} .close").bounding_box()
        assert box["y"] >= tab.page.locator(dialog).bounding_box()["y"]
        tab.press("Close")

    tab = visit(link_to(ONE_MOVE_FROM_WINNING), **phone(*screen))
    tab.play("AS>1")
    expect(tab.page.locator("#won")).to_be_visible()
    assert_closes("#won")
    for name in ("New", "Share", "Study"):
        tab.press(name)
        assert_closes(f"#{name.lower()}")


def test_undo_and_redo_keep_the_focus_when_they_run_out(visit):
    tab = visit("#deal=6")
    tab.play("deal")
    for button, moves in (("undo", []), ("redo", ["deal"])):
        tab.page.focus(f"#{button}")
        tab.keys("Enter", "Enter")
        expect(tab.page.locator(f"#{button}")).to_be_disabled()
        assert tab.focus() == button and tab.shows(after(moves))


def test_after_a_hint_by_keyboard_enter_plays_it(visit):
    tab, game = visit("#deal=5"), Game.deal(5)
    tab.page.focus("#hint")
    for key in ("Enter", "h"):
        move = action_to_text(hint(game.view()).moves[0].action)
        tab.keys(key)
        expect(tab.message).to_contain_text("Hint: ")
        assert tab.focus() == ("reserve" if move == "deal" else move[:2])
        tab.keys("Enter")
        game.play(move)
        assert tab.shows(game)
