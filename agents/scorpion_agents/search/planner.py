"""Sample layouts of the hidden cards, solve each, and let them vote."""

import math
from typing import NamedTuple

import numpy as np

from scorpion_agents.players.moves import preview
from scorpion_agents.players.player import Player
from scorpion_agents.search.worlds import Belief, Worlds
from scorpion_env import Rules
from scorpion_env.kernels import Array


class Rating(NamedTuple):
    action: int
    score: float
    kept: int  # the worlds that stay winnable after it
    votes: int


class Ranking(NamedTuple):
    moves: list[Rating]  # best first
    layouts: int  # how many were tried
    winnable: int
    undecided: int


class Planner(Player):
    """Scores a move by the share of winnable layouts that it keeps winnable, plus `trust` times the
    guide's score.
    """

    def __init__(self, guide: Player, trust: float, belief: Belief) -> None:
        self._guide, self._trust, self._belief = guide, trust, belief
        self.reset(seed=0, rules=guide.rules)

    def check_rules(self, rules: Rules) -> None:
        self._guide.check_rules(rules)

    def reset(self, *, seed: int, rules: Rules) -> None:
        self._guide.reset(seed=seed, rules=rules)
        super().reset(seed=seed, rules=rules)
        self._belief.reset(self._seed)

    def _bonuses(self, view: Array) -> tuple[Array, Array]:
        actions, advice = self._guide.score(view)
        return actions, self._trust * (advice.astype(np.float64) - advice.max(initial=-math.inf))

    def _votes(self, view: Array, action: int, worlds: Worlds, needed: int) -> int:
        """How many of the view's worlds the action keeps winnable; 0 if fewer than `needed`."""
        return self._belief.survivors(worlds, action, preview(view, action).after, needed).total

    def score(self, view: Array) -> tuple[Array, Array]:
        """A move that cannot be the best is dropped part way, and scores below the best."""
        actions, bonuses = self._bonuses(view)
        if len(actions) < 2:
            return actions, bonuses
        worlds = self._belief.update(view)
        scores, best = bonuses - 1, -math.inf
        for index in np.argsort(-bonuses, kind="stable").tolist():
            needed = math.floor(max(best - bonuses[index], 0) * worlds.total) + 1
            if needed > worlds.total:
                break
            if votes := self._votes(view, int(actions[index]), worlds, needed):
                best = scores[index] = votes / worlds.total + bonuses[index]
        return actions, scores

    def _choose(self, view: Array, actions: Array, scores: Array) -> int:
        action = super()._choose(view, actions, scores)
        self._belief.follow(view, action, preview(view, action).after)
        return action

    def _rate_moves(self, view: Array, worlds: Worlds) -> dict[int, tuple[float, int]]:
        """Every move's score and votes."""
        actions, bonuses = self._bonuses(view)
        rated = {}
        for action, bonus in zip(actions.tolist(), bonuses.tolist(), strict=True):
            votes = self._votes(view, action, worlds, 1)
            rated[action] = (votes / max(worlds.total, 1) + bonus, votes)
        return rated

    def rank(self, view: Array) -> Ranking:
        worlds = self._belief.update(view)
        moves = [
            Rating(action, score, self._votes(view, action, worlds, 1), votes)
            for action, (score, votes) in self._rate_moves(view, worlds).items()
        ]
        moves.sort(key=lambda move: -move.score)
        return Ranking(moves, self._belief.drawn, worlds.total, self._belief.undecided)
