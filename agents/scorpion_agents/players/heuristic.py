"""The usual advice for Scorpion, as points for each legal move. No search.

This is `heuristic-v1`, which also guides `rollout-v1`, `pomcp-v1` and `planner-v1`: do not change it.
"""

import numpy as np

from scorpion_agents.players.moves import Moves
from scorpion_agents.players.player import BatchPlayer
from scorpion_env import kernels
from scorpion_env.kernels import MAX_MOVES, Array, Record, kernel, local, record

_SCRATCH = record(("facts", kernels.FACTS, MAX_MOVES))


@kernel
def _points(move: Record) -> float:
    points = 0.0
    # Make no move that the visible cards prove fatal, and none that leads nowhere.
    points -= 1000 * move.is_fatal + 200 * (move.shifts_column + move.breaks_pair)
    # Turn hidden cards up first, or start a chain of moves that will.
    points += 22 * move.turns_up + 30 * move.chain_to_reveal
    # Gather suits: finish one, or leave end cards that can be built on.
    points += 45 * move.finishes_suit + 9 * move.change_ready_moves
    # Keep cards out from under their own targets, above all those that hold up a reveal.
    points -= 12 * move.change_tangle_risk + 27 * move.change_blocking_risk
    # Keep Kings off columns that still hide cards.
    points -= 2 * move.pile_kings * (move.destination_hidden > 0)
    # Empty a column for a waiting King, but do not hurry to fill it.
    points += 4 * move.empties_column * (move.now_loose_kings > 0) - 18 * move.fills_gap
    # Hold the reserve, and have it land on Aces, which nothing is built on anyway.
    points += 9 * move.change_reserve_covers_aces * (1 - move.deals) - 10 * move.deals
    return float(points)


@kernel
def award_points(view: Record, actions: Array, count: int, scores: Array) -> None:
    facts = local(_SCRATCH).facts
    kernels.write_facts(view, actions, count, facts)
    for index in range(count):
        scores[index] = _points(facts[index])


@kernel
def _score_view(view: Array, actions: Array, scores: Array) -> int:
    count = kernels.list_moves(view[0], actions)
    award_points(view[0], actions, count, scores)
    return count


@kernel
def _score_views(views: Array, starts: Array, actions: Array, fewest: int, scores: Array) -> None:
    for index in range(len(views)):
        start, count = starts[index], starts[index + 1] - starts[index]
        if count >= fewest:
            award_points(views[index], actions[start:], count, scores[start:])


class HeuristicPlayer(BatchPlayer):
    def score(self, view: Array) -> tuple[Array, Array]:
        actions, scores = np.empty(MAX_MOVES, np.int16), np.empty(MAX_MOVES)
        count = _score_view(view, actions, scores)
        return actions[:count], scores[:count]

    def score_all(self, views: Array, moves: Moves, fewest: int) -> Array:
        scores = np.zeros(len(moves.actions))
        _score_views(views, *moves, fewest, scores)
        return scores
