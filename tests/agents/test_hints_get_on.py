"""A player who follows the hints never repeats a position."""

import importlib
import random

import pytest
from hypothesis import given, settings

from scorpion_agents import analyse, hint
from scorpion_env import DEAL, Game, Replay, Rules, View, action_to_text
from tests.honest_reference import game_of
from tests.support import any_rules, seeds, small_table

hints = importlib.import_module("scorpion_agents.analysis.hint")
WASP = Rules.named("wasp")
# This is Wasp's deal 7 after 28 hints. Every move that makes progress is a guess, which a move into the empty
# column only postpones.
BEFORE_A_GUESS = """
: ?? 7C 6C 5C 4C KH QH 5S 8C AH
: ?? ?? 5H 4H 3H 2H KD QD JS TS 9S 8S 7S
: ?? ?? 4S 3S TD 9D 8D 7D 6D 5D 4D 3D 2D AD 3C 2C AC
: ?? ?? TH
: KC QC JC
: 6H KS 7H 8H JH AS
:
"""
IN_ORDER = "Reserve: AS 2S 3S\n: KS QS JS TS 9S 8S 7S 6S 5S 4S" + "\n:" * 6


def follow(game, seed=0):
    """Play the first move of each hint. The hints may run out early only in a game that is lost."""
    seen = set()
    while (advice := hint(game.view(), seed=seed)).moves:
        assert game.key() not in seen, game.to_text()
        assert sorted(move.action for move in advice.moves) == game.legal_actions()
        seen.add(game.key())
        game.play(advice.moves[0].action)
    assert game.is_over or (game.rules.empty_column, game.rules.reserve) == ("any", "when_stuck")
    return game


def rank_by(monkeypatch, order):
    """Replace the agent's ranking and the exact search with the given order of moves."""

    def rank(view, seed):
        moves = [hints.RankedMove(action, 0.0, 0, 0) for action in order(view)]
        return hints.Hint("mock", moves, 0, 0, 0, None)

    monkeypatch.setattr(hints, "_rank", rank)


@settings(max_examples=50)
@given(seeds, any_rules)
def test_no_ranking_can_make_the_hints_go_round_in_circles(seed, rules):
    def shuffled(view):
        actions = view.legal_actions()
        random.Random(f"{seed} {view}").shuffle(actions)
        return sorted(actions, key=lambda action: action == DEAL)

    with pytest.MonkeyPatch.context() as monkeypatch:
        rank_by(monkeypatch, shuffled)
        follow(game_of(small_table(seed, rules)))


@pytest.mark.slow
@settings(max_examples=10)
@given(seeds, any_rules)
def test_the_real_hints_never_come_back_under_any_rules(seed, rules):
    follow(game_of(small_table(seed, rules)), seed)


def test_a_guess_is_not_put_off():
    view = View.from_text(BEFORE_A_GUESS, rules=WASP)
    advice = hint(view)
    assert action_to_text(advice.moves[0].action) == "8C>7"
    assert advice.moves[0].layouts_kept < advice.moves[-1].layouts_kept == advice.winnable_layouts


@pytest.mark.slow
def test_a_wasp_game_of_hints_ends_and_its_loss_is_not_held_against_them():
    games = [follow(Game.deal(deal, rules=WASP)) for deal in (0, 7, 8)]
    assert {game.is_won for game in games} == {True, False}
    for deal, game in zip((0, 7, 8), games, strict=True):
        found = analyse(Replay(deal=deal, actions=game.actions, rules=WASP), risks=False)
        assert found.blame != "misjudged"


def test_a_detour_that_leads_somewhere_is_still_advised(monkeypatch):
    game = Game.from_text(IN_ORDER)
    shift = game.legal_actions()[0]
    start = game.view()
    rank_by(monkeypatch, lambda view: sorted(view.legal_actions(), reverse=view != start))
    assert shift != DEAL and follow(game).actions[:2] == [shift, DEAL]


@pytest.mark.slow
def test_a_game_that_can_only_go_round_in_circles_gets_no_move():
    view = Game.from_text(IN_ORDER, rules=Rules.from_text("wasp,reserve=when_stuck")).view()
    advice = hint(view)
    assert view.legal_actions() and not advice.moves
    assert "cannot be won: the reserve is dealt only when no move is left" in advice.message
