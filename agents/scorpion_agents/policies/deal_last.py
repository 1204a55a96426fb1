"""`deal-last-v1`: play a random legal move, but deal the reserve only when no other move is left.

This agent never looks at a card, so a learner must beat it to show that it has learnt anything about cards.
"""

from collections.abc import Mapping

import numpy as np

from scorpion_agents.policies.moves import Moves, list_all
from scorpion_agents.policies.player import SlotPlayer, best_moves
from scorpion_env import DEAL, Rules
from scorpion_env.kernels import Array


class DealLastPlayer(SlotPlayer):
    def reset(self, *, seed: int, rules: Rules) -> None:
        super().reset(seed=seed, rules=rules)
        self._bits = np.random.PCG64(self._seed)  # Its raw stream is the same in every NumPy version.
        self._slot_bits: dict[int, np.random.PCG64] = {}

    def seed_slots(self, seeds: Mapping[int, int]) -> None:
        """Make each slot's game go as it would alone with that seed. Other slots share the agent's seed."""
        self._slot_bits = {slot: np.random.PCG64(seed) for slot, seed in seeds.items()}

    def score(self, view: Array) -> tuple[Array, Array]:
        actions = list_all(view).actions
        return actions, _scores(actions, self._bits.random_raw(len(actions)))

    def _choose_all(self, views: Array, moves: Moves, slots: Array) -> Array:
        starts, draws = moves.starts.tolist(), np.empty(len(moves.actions), np.uint64)
        for slot, start, stop in zip(slots.tolist(), starts, starts[1:], strict=False):
            draws[start:stop] = self._slot_bits.get(slot, self._bits).random_raw(stop - start)
        scores = _scores(moves.actions, draws)
        best, _ = best_moves(moves, scores)
        for row in np.flatnonzero(self._guards.concerned(views, slots, best)).tolist():
            own, view = slice(starts[row], starts[row + 1]), views[row : row + 1]
            best[row] = self._guards.choose(int(slots[row]), view, moves.actions[own], scores[own])
        return best


def _scores(actions: Array, draws: Array) -> Array:
    return np.where(actions == DEAL, -1.0, draws)
