import _thread
import itertools
import random
import threading

import numpy as np
import pytest

from scorpion_env import (
    Game,
    IllegalMoveError,
    InputError,
    Rules,
    UndecidedError,
    deal_verdicts,
    solve,
    solve_deals,
    suite,
)
from tests.reference import Table, can_be_won
from tests.support import WINNABLE_DEAL, any_rules, few_and_many, seeds, small_table

WASP = Rules.named("wasp")
HARD_DEAL = 25062


def wins(game, actions):
    game = game.copy()
    try:
        for action in actions:
            game.play(action)
    except IllegalMoveError:
        return False
    return game.is_won


def check_against_exhaustive_search(table, limit):
    game, truth = Game.from_text(table.to_text(), rules=table.rules), can_be_won(table, limit)
    if truth is not None:
        result = solve(game)
        assert result.status == ("winnable" if truth else "unwinnable"), table.to_text()
        assert wins(game, result.actions) == truth
    return truth


@few_and_many(700)
def test_small_positions_agree_with_exhaustive_search(for_all):
    @for_all(seeds, any_rules)
    def check(seed, rules):
        check_against_exhaustive_search(small_table(seed, rules), 1000)


@pytest.mark.parametrize(
    ("empty_column", "reserve", "lift_suits"),
    [
        pytest.param(*options, marks=[pytest.mark.slow] * (options[0] == "any" and not options[2]))
        for options in itertools.product(["kings", "any"], ["anytime", "when_stuck"], [True, False])
    ],
)
def test_positions_just_off_a_winning_line_agree_with_exhaustive_search(empty_column, reserve, lift_suits):
    """Random play soon deadlocks; these are the positions where pruning could go wrong."""
    rng, truths = random.Random(0), []
    for deal in itertools.count():
        rules = Rules(deal % 8, empty_column, reserve, lift_suits)
        line, table = solve(Game.deal(deal, rules=rules), max_positions=2000).actions, Table.deal(deal, rules)
        if not line:
            continue
        for action in line[: rng.randint(5, 40)]:
            table = table.after(action)
        for _ in range(rng.randint(1, 6)):
            table = table.after(rng.choice(table.legal_actions())) if table.legal_actions() else table
        truths.append(check_against_exhaustive_search(table, 1500))
        if truths.count(True) >= 10 and truths.count(False) >= (10 if empty_column == "kings" else 1):
            return
        assert len(truths) < 1000


@pytest.mark.parametrize("rules", [Rules(), WASP])
def test_lines_win_and_have_no_move_to_spare(rules):
    games = [Game.deal(deal, rules=rules) for deal in range(15 if rules == WASP else 150)]
    lines = [(game, line) for game in games if (line := solve(game, max_positions=5000).actions)]
    assert len(lines) > 5
    for game, line in lines:
        assert wins(game, line)
        assert not any(wins(game, line[:skip] + line[skip + 1 :]) for skip in range(len(line)))


def test_a_search_cut_short_is_unknown():
    result = solve(Game.deal(WINNABLE_DEAL), max_positions=10)
    assert (result.status, result.actions, result.positions) == ("unknown", [], 10)


def test_a_search_that_outgrows_its_first_table_leaves_the_next_one_sound():
    hard = solve(Game.deal(HARD_DEAL))
    assert hard.status == "unwinnable"
    assert hard.positions > 200_000
    assert solve(Game.deal(HARD_DEAL)) == hard
    assert solve(Game.deal(WINNABLE_DEAL)).status == "winnable"


@pytest.mark.parametrize("limit", [100_000, 100_001, 110_000, 200_000])
def test_a_batch_gives_a_hard_deal_the_same_search_as_solve(limit):
    deals = [95920, 85312, 1, 95920, WINNABLE_DEAL]  # The first two need 109,410 and 112,915 positions.
    verdicts, positions = solve_deals(deals, max_positions=limit)
    alone = {deal: solve(Game.deal(deal), max_positions=limit) for deal in set(deals)}
    codes = {"winnable": 1, "unwinnable": 0, "unknown": -1}
    assert verdicts.tolist() == [codes[alone[deal].status] for deal in deals]
    assert positions.tolist() == [alone[deal].positions for deal in deals]


def test_a_deadlock_is_explained_in_cards():
    assert solve(Game.deal(9)).reason == "3D lies on the face-down 4D"
    assert solve(Game.deal(1)).reason == "7C needs 8C, which lies under 5S; 5S needs 6S, which lies under 7C"
    results = [solve(Game.deal(deal)) for deal in range(500)]
    assert all(bool(result.reason) == (result.positions == 1) for result in results)


@pytest.mark.slow
def test_ctrl_c_stops_a_long_search():
    games = (Game.deal(deal, rules=WASP) for deal in itertools.count())
    hard = next(game for game in games if solve(game, max_positions=1_000_000).status == "unknown")
    timer = threading.Timer(0.05, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        solve(hard)
    assert solve(Game.deal(WINNABLE_DEAL)).status == "winnable"


def test_a_view_cannot_be_solved():
    with pytest.raises(InputError, match="every card known"):
        solve(Game.deal(0).view())


@pytest.mark.parametrize(
    "name", ["test", "test-large", "validation", "test-winnable", "validation-winnable", None]
)
def test_the_shipped_labels_are_the_solvers(name):
    listed = suite(name) if name else range(10**6)
    deals = [*range(listed[0], listed[0] + 200), *range(listed[-1] - 200, listed[-1] + 20)]
    assert deal_verdicts(deals).tolist() == [solve(Game.deal(deal)).status == "winnable" for deal in deals]


@pytest.mark.parametrize(
    ("name", "first"), [("test-winnable", 3_000_000), ("validation-winnable", 5_000_000)]
)
def test_the_winnable_suites(name, first):
    deals = suite(name)
    assert len(deals) == len(set(deals)) == 100_000
    assert list(deals[:20]) == [
        deal for deal in range(first, deals[19] + 1) if solve(Game.deal(deal)).actions
    ]
    with pytest.raises(UndecidedError, match="cannot decide deal"):
        suite(name, rules=WASP)


def test_a_table_that_cannot_grow_makes_the_verdict_unknown(monkeypatch):
    solve(Game.deal(WINNABLE_DEAL))

    def no_memory(*_):
        raise MemoryError

    monkeypatch.setattr(np, "zeros", no_memory)
    result = solve(Game.deal(HARD_DEAL))
    assert (result.status, "not enough memory" in result.reason) == ("unknown", True)
