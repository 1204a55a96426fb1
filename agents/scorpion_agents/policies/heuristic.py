"""`heuristic-v1`: the usual advice for Scorpion, written as a linear score for each legal move.

The weights are rounded from a fit to a trained network's choices on the `validation` suite. They also guide
the search agents, so changing one would change the moves of several released agents. In a smaller
deck, "Ace" means the lowest rank.
"""

import numpy as np

from scorpion_agents.policies.moves import Moves
from scorpion_agents.policies.player import BatchPlayer
from scorpion_env import kernels
from scorpion_env.kernels import MAX_MOVES, Array, Record, kernel, local, record

_SCRATCH = record(("facts", kernels.FACTS, MAX_MOVES))


@kernel
def _score_move(move: Record) -> float:
    score = 0.0
    # Avoid moves that the visible cards prove fatal, and moves that make no progress.
    score -= 1000 * move.is_fatal + 200 * (move.shifts_column + move.breaks_pair)
    # Turn hidden cards up first, or start a chain of moves that will.
    score += 22 * move.turns_up + 30 * move.chain_to_reveal
    # Complete a suit, or leave cards at the ends of columns that others can move onto.
    score += 45 * move.finishes_suit + 9 * move.change_ready_moves
    # Keep cards out from under their own targets, especially cards that block a reveal.
    score -= 12 * move.change_tangle_risk + 27 * move.change_blocking_risk
    # Keep Kings off columns that still hide cards.
    score -= 2 * move.pile_kings * (move.destination_hidden > 0)
    # Empty a column for a waiting King, but do not hurry to fill it.
    score += 4 * move.empties_column * (move.now_loose_kings > 0) - 18 * move.fills_gap
    # Deal the reserve late, and preferably onto Aces, because nothing can move onto an Ace anyway.
    score += 9 * move.change_reserve_covers_aces * (1 - move.deals) - 10 * move.deals
    return float(score)


@kernel
def write_heuristic_scores(view: Record, actions: Array, count: int, scores: Array) -> None:
    facts = local(_SCRATCH).facts
    kernels.write_facts(view, actions, count, facts)
    for index in range(count):
        scores[index] = _score_move(facts[index])


@kernel
def _score_view(view: Array, actions: Array, scores: Array) -> int:
    count = kernels.list_moves(view[0], actions)
    write_heuristic_scores(view[0], actions, count, scores)
    return count


@kernel
def _score_views(views: Array, starts: Array, actions: Array, min_moves: int, scores: Array) -> None:
    for index in range(len(views)):
        start, count = starts[index], starts[index + 1] - starts[index]
        if count >= min_moves:
            write_heuristic_scores(views[index], actions[start:], count, scores[start:])


def heuristic_scores(view: Array) -> tuple[Array, Array]:
    """Return the legal actions as int16, and their scores as float64, each of shape `(moves,)`."""
    actions, scores = np.empty(MAX_MOVES, np.int16), np.empty(MAX_MOVES)
    count = _score_view(view, actions, scores)
    return actions[:count], scores[:count]


class HeuristicPlayer(BatchPlayer):
    def score(self, view: Array) -> tuple[Array, Array]:
        return heuristic_scores(view)

    def score_all(self, views: Array, moves: Moves, min_moves: int) -> Array:
        scores = np.zeros(len(moves.actions))
        _score_views(views, *moves, min_moves, scores)
        return scores
