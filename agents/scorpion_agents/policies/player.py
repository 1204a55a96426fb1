"""The base classes of the built-in agents, which score a view's legal moves and use the loop guard."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from scorpion_agents.policies.agent import Agent
from scorpion_agents.policies.loop_guard import LoopGuard, LoopGuards
from scorpion_agents.policies.moves import Moves, list_all
from scorpion_env import InputError, Rules, View, Views, kernels
from scorpion_env.errors import whole_number
from scorpion_env.kernels import Array, kernel
from scorpion_env.rules import checked_rules

_VIEWS_PER_SLICE = 1024
_MAX_SCORED = 1 << 20  # The scores of this many views take 3 GB.


class Player(Agent):
    """An agent that plays the best-scoring move that the loop guard allows. Subclasses implement `score`."""

    takes_views = True

    def __init__(self) -> None:
        self.reset(seed=0, rules=Rules())

    def reset(self, *, seed: int, rules: Rules) -> None:
        """Prepare for a new deal. If the seed or the rules are refused, the agent is left unchanged."""
        self.check_rules(checked_rules(rules))
        self.rules, self._seed = rules, whole_number("a seed", seed, 0, 2**64 - 1)
        self._guard = LoopGuard()

    def score(self, view: Array) -> tuple[Array, Array]:
        """Return the legal actions of a view, and a score for each. A higher score is better."""
        raise NotImplementedError

    def __call__(self, observation: Mapping[str, Any] | View, action_mask: Array | None = None) -> int:
        """Return the action to play. `action_mask`, if given, must mark exactly the legal moves."""
        if isinstance(observation, View):
            self._require_rules(observation.rules)
        else:
            observation = View.from_observation(observation, rules=self.rules)
        view = kernels.to_positions(observation)
        actions, scores = self.score(view)
        if action_mask is not None:
            self._require_full_mask(action_mask, 1, actions)
        if not len(actions):
            raise InputError("the game is over: there is no move to choose")
        return self._choose(view, actions, scores)

    def _require_rules(self, rules: Rules) -> None:
        if rules != self.rules:
            raise InputError(
                f"the game has the rules {rules}, but the agent expects {self.rules}; "
                "call reset(seed=..., rules=...) before each deal"
            )

    def _require_full_mask(self, action_mask: Array, games: int, legal: Array) -> None:
        """Raise `InputError` unless the flattened mask is true at exactly the indices `legal`.

        An observation need not record its rules, so a narrowed mask can look the same as a game under other
        rules. The planners could not obey one either, because their search assumes every legal move.
        """
        mask = np.asarray(action_mask)
        if mask.size != games * kernels.ACTIONS:
            raise InputError(
                f"the action mask needs {kernels.ACTIONS} entries per game, but its shape is {mask.shape}"
            )
        if not np.count_nonzero(mask) == np.count_nonzero(mask.take(legal)) == len(legal):
            raise InputError(
                f"the action mask differs from the legal moves under {self.rules}. If the game has other "
                "rules, call reset(seed=..., rules=...) before each deal. This agent cannot play with a "
                "narrowed mask"
            )

    def _choose(self, view: Array, actions: Array, scores: Array) -> int:
        return self._guard.choose(view, actions, scores)


class SlotPlayer(Player):
    """An agent that can also play many games at once. Subclasses implement `_choose_all` for a batch."""

    batched = True

    def reset(self, *, seed: int, rules: Rules) -> None:
        super().reset(seed=seed, rules=rules)
        self._guards = LoopGuards()

    def __call__(self, observation: Any, action_mask: Array | None = None, slots: Array | None = None) -> Any:
        """Return an action for one game, or an array of actions for a batch, with -1 for a finished game.

        `slots` gives each game of a batch a number by which the loop guard remembers it. Without `slots`,
        each game must stay in the same row from call to call.
        """
        if not isinstance(observation, Views):
            if isinstance(observation, View) or action_mask is None or np.ndim(action_mask) < 2:
                return super().__call__(observation, action_mask)
            observation = Views.from_observation(observation, rules=self.rules)
        self._require_rules(observation.rules)
        slots = np.arange(len(observation)) if slots is None else np.asarray(slots)
        if slots.shape != (len(observation),):
            raise InputError(f"slots needs a number for each of the {len(observation):,} games")
        views = kernels.to_positions(observation)
        moves = list_all(views)
        if action_mask is not None:
            self._require_full_mask(action_mask, len(views), moves.rows() * kernels.ACTIONS + moves.actions)
        return self._choose_all(views, moves, slots)

    def _choose_all(self, views: Array, moves: Moves, slots: Array) -> Array:
        raise NotImplementedError


class BatchPlayer(SlotPlayer):
    """An agent whose scores depend only on the view, so that a whole batch is scored in one call."""

    # Rounding can order close scores differently in a batch, so a view whose two best scores are within this
    # distance is scored again by itself. A negative distance turns that off.
    _NEAR_TIE = -1.0

    def score_all(self, views: Array, moves: Moves, min_moves: int) -> Array:
        """Return a score for each of `moves`. A view with fewer than `min_moves` moves need not be scored."""
        raise NotImplementedError

    def scores(self, views: Views) -> Array:
        """Score every move of each view, ignoring the loop guard.

        Args:
            views: The `n` views to score.

        Returns:
            A float64 array of shape `(n, 365)`, in which higher is better and illegal moves are `-inf`.
        """
        self._check_views(views, "scores")
        if len(views) > _MAX_SCORED:
            raise InputError(
                f"the scores of {len(views):,} views need too much memory; the limit is {_MAX_SCORED:,} views"
            )
        scorer = copy.copy(self)  # The views may have other rules than the game that is being played.
        scorer.rules = views.rules
        scores = np.full((len(views), kernels.ACTIONS), -np.inf)
        for start in range(0, len(views), _VIEWS_PER_SLICE):
            part = kernels.to_positions(views[start : start + _VIEWS_PER_SLICE])
            moves = list_all(part)
            scores[start + moves.rows(), moves.actions] = scorer.score_all(part, moves, 1)
        return scores

    def _check_views(self, views: Views, method: str) -> None:
        if not isinstance(views, Views):
            raise InputError(f"{method} takes Views, such as games.views(), not {type(views).__name__}")
        self.check_rules(views.rules)

    def _choose_all(self, views: Array, moves: Moves, slots: Array) -> Array:
        best, tied = best_moves(moves, self.score_all(views, moves, 2), self._NEAR_TIE)
        # Only these games can get a different move from the loop guard, or from being scored singly.
        for row in np.flatnonzero(tied | self._guards.concerned(views, slots, best)).tolist():
            view = views[row : row + 1]
            best[row] = self._guards.choose(int(slots[row]), view, *self.score(view))
        return best


def best_moves(moves: Moves, scores: Array, near: float = -1.0) -> tuple[Array, Array]:
    """Return each view's best action, or -1, and whether the second best scores within `near` of it."""
    count = len(moves.starts) - 1
    best, tied = np.empty(count, np.int64), np.empty(count, np.bool_)
    _pick_best(*moves, scores.astype(np.float64), near, best, tied)
    return best, tied & (best >= 0)


@kernel
def _pick_best(starts: Array, actions: Array, scores: Array, near: float, best: Array, tied: Array) -> None:
    for view in range(len(best)):
        top = second = -np.inf
        best[view] = -1
        for move in range(starts[view], starts[view + 1]):
            if scores[move] > top:
                top, second, best[view] = scores[move], top, actions[move]
            elif scores[move] > second:
                second = scores[move]
        tied[view] = top - second <= near
