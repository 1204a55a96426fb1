"""`rollout-v1`: rollout policy improvement, with the heuristic as the base policy.

The agent tries each of the heuristic's best few moves in the same sampled layouts, lets the heuristic play
each game to its end, and chooses the move that wins most often.

Tesauro and Galperin, "On-line Policy Improvement using Monte-Carlo Search", NIPS 1996.
"""

from typing import Any

import numpy as np
from pydantic import Field

from scorpion_agents._util.settings import Settings
from scorpion_agents.policies.heuristic import heuristic_scores, write_heuristic_scores
from scorpion_agents.policies.moves import argmax
from scorpion_agents.policies.player import Player
from scorpion_env import Rules, kernels
from scorpion_env.kernels import MAX_MOVES, POSITION, Array, Record, kernel, local, record


class RolloutSettings(Settings):
    samples: int = Field(default=24, ge=1, le=100_000)  # This many layouts are drawn per move.


_CANDIDATES = 3  # At most this many moves are played out.
_MAX_GAP = 60  # A move that trails the heuristic's best by this much is not played out.
_TRUST = 0.004  # One unit of the heuristic's score is worth this share of the playouts.
# The moves of `pomcp-v1` also depend on these two constants.
_DRAWS_PER_SAMPLE = 20
_MAX_PLAYOUT = 100

_MOVES = record(("actions", np.int16, MAX_MOVES), ("scores", np.float64, MAX_MOVES))


@kernel
def wins_playout(layout: Record, action: int) -> bool:
    """Play the action, let the heuristic continue from the view alone, and return whether it wins."""
    game, view, moves = local(POSITION), local(POSITION), local(_MOVES)
    kernels.copy(game, layout)
    for _ in range(_MAX_PLAYOUT):
        kernels.play(game, action)
        count = kernels.list_moves(game, moves.actions)
        if count == 0 or kernels.is_deadlocked(game):
            break
        if count > 1:
            kernels.copy(view, game)
            kernels.hide(view)
            write_heuristic_scores(view, moves.actions, count, moves.scores)
        action = int(moves.actions[argmax(moves.scores, count)])
    return kernels.is_won(game)


@kernel
def draw_undeadlocked_layout(layout: Record, view: Record, stream: Array) -> bool:
    """Draw a layout that is not deadlocked. Return False if a limited number of draws finds none."""
    for _ in range(_DRAWS_PER_SAMPLE):
        kernels.sample(layout, view, stream)
        if not kernels.is_deadlocked(layout):
            return True
    return False


@kernel
def _play_out(view: Array, stream: Array, actions: Array, wins: Array) -> None:
    layout = local(POSITION)
    if draw_undeadlocked_layout(layout, view[0], stream):
        for index in range(len(actions)):
            wins[index] += wins_playout(layout, actions[index])


class SamplingPlayer(Player):
    """An agent whose kernels draw layouts from a random stream, which `reset` seeds."""

    def __init__(self, settings: Any) -> None:
        self._settings = settings
        super().__init__()

    def reset(self, *, seed: int, rules: Rules) -> None:
        super().reset(seed=seed, rules=rules)
        self._stream = kernels.new_stream(self._seed)


class RolloutPlayer(SamplingPlayer):
    def score(self, view: Array) -> tuple[Array, Array]:
        """Return the legal actions, and each one's win rate plus a small multiple of its heuristic score."""
        samples = self._settings.samples
        actions, priors = heuristic_scores(view)
        order = np.argsort(-priors, kind="stable")[:_CANDIDATES]
        tried = order[priors[order] > priors.max(initial=-np.inf) - _MAX_GAP]
        scores = _TRUST * priors
        if len(tried) > 1:
            wins, candidates = np.zeros(len(tried), np.int64), actions[tried].astype(np.int64)
            for sample in range(samples):
                if sample == samples // 4 + 1 and wins.min() == wins.max():
                    break  # The moves are tied after a quarter of the samples, so the rest are skipped.
                _play_out(view, self._stream, candidates, wins)
            scores[tried] += wins / samples
        return actions, scores
