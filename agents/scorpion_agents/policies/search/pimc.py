"""`planner-v1`: perfect-information Monte Carlo (PIMC).

The planner samples layouts, solves each with all its cards known, and lets each layout vote for every move
that keeps it winnable. The heuristic settles close votes. PIMC suffers from strategy fusion: each layout
chooses its own later moves, as if the player would know the hidden cards by then.

Long, Sturtevant, Buro and Furtak, "Understanding the Success of Perfect Information Monte Carlo Sampling
in Game Tree Search", AAAI 2010.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from scorpion_agents._util.settings import Settings
from scorpion_agents.policies.heuristic import heuristic_scores
from scorpion_agents.policies.player import Player
from scorpion_agents.policies.search.belief import Belief
from scorpion_env import Rules
from scorpion_env.kernels import Array

Samples = Annotated[int, Field(ge=1, le=100_000)]
Positions = Annotated[int, Field(ge=1, le=1_000_000)]

_MIN_TRUST = 1e-9  # This is enough to break ties, and never outweighs a vote.


class PimcSettings(Settings):
    """The settings of `planner-v1`.

    Attributes:
        samples: The number of winnable layouts that vote.
        positions: The number of positions that the solver may search for one layout.
        trust: The share of the votes that one unit of the heuristic's score is worth.
    """

    samples: Samples = 1200
    positions: Positions = 500
    trust: float = Field(default=0.0015, ge=0, le=1000)


class Rating(NamedTuple):
    """A planner's assessment of one move. `RankedMove` documents the fields."""

    action: int
    score: float
    layouts_kept: int
    votes: int


def heuristic_bonuses(view: Array, trust: float) -> tuple[Array, Array]:
    """Return the legal actions and their bonuses, which are 0 for the heuristic's best and otherwise less."""
    actions, scores = heuristic_scores(view)
    return actions, trust * (scores - scores.max(initial=-math.inf))


def rate_by_votes(view: Array, belief: Belief, trust: float) -> list[Rating]:
    """Rate the legal moves by PIMC, counting the votes for every move in full."""
    voters, moves = max(len(belief.update(view)), 1), []
    actions, bonuses = heuristic_bonuses(view, trust)
    for action, bonus in zip(actions.tolist(), bonuses.tolist(), strict=True):
        votes = len(belief.survivors(view, action))
        moves.append(Rating(action, votes / voters + bonus, votes, votes))
    return moves


class PimcPlayer(Player):
    def __init__(self, settings: PimcSettings) -> None:
        self._trust = max(settings.trust, _MIN_TRUST)
        self._belief = Belief(samples=settings.samples, positions=settings.positions, solver_version=1)
        super().__init__()

    def reset(self, *, seed: int, rules: Rules) -> None:
        super().reset(seed=seed, rules=rules)
        self._belief.reset(self._seed)

    def score(self, view: Array) -> tuple[Array, Array]:
        """Return the legal actions, and each action's share of the votes plus its bonus.

        Only the best score is sure to be exact. Counting stops as soon as an action cannot be the best, and
        that action gets a lower score than it has earned.
        """
        actions, bonuses = heuristic_bonuses(view, self._trust)
        if len(actions) < 2:
            return actions, bonuses
        voters = len(self._belief.update(view))
        scores, best = bonuses - 1, -math.inf
        for index in np.argsort(-bonuses, kind="stable").tolist():
            needed = math.floor(max(best - bonuses[index], 0) * voters) + 1
            if needed > voters:
                break
            if votes := len(self._belief.survivors(view, int(actions[index]), needed)):
                best = scores[index] = votes / voters + bonuses[index]
        return actions, scores

    def _choose(self, view: Array, actions: Array, scores: Array) -> int:
        action = super()._choose(view, actions, scores)
        self._belief.advance(view, action)
        return action

    def rate(self, view: Array) -> tuple[list[Rating], Belief]:
        """Rate every legal move for a hint. Return the ratings, and the sample that they come from."""
        return rate_by_votes(view, self._belief, self._trust), self._belief
