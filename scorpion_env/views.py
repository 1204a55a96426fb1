"""Many views at once."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from scorpion_env._util import records
from scorpion_env._util.threads import MAX_THREADS
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import ACTIONS
from scorpion_env.core.search.depth_first import UNKNOWN, UNWINNABLE, WINNABLE
from scorpion_env.errors import PositionError, UndecidedError, UndecidedWarning, whole_number
from scorpion_env.games import Games
from scorpion_env.observations.tableau import observation_rules, read_views
from scorpion_env.rows import Rows
from scorpion_env.rules import Rules
from scorpion_env.solver import checked_limit
from scorpion_env.solving import layouts, verdicts
from scorpion_env.view import View

_DRAWS_A_LAYOUT = 200  # by default; an opening view needs about eight
_LAYOUTS_A_ROUND = 1 << 15  # bounds the memory for layouts that are not kept


class Views(Rows[View]):
    """What a player can see of `n` games, under one set of rules. Immutable, and holds no hidden card.

    ```python
    views = Games.deal(range(100)).views()  # or Views.of([view, ...]), Views.from_observation(batch)
    layouts, parents = views.sample_winnable(np.random.default_rng(0), 16)
    keeps = layouts.move_verdicts() == 1
    ```

    `views[3]` is a `View`. Indexing, loops, equality and pickling work as for `Games`. Methods that search
    give the same answers on any number of `threads`, and their `max_positions` defaults to
    `solver_limit(rules)`.
    """

    __slots__ = ()
    _SINGLE = View

    def __init__(self) -> None:
        raise TypeError("get views from games.views(), Views.of(views) or Views.from_observation(batch)")

    def _row(self, position: Array) -> View:
        return View._of(position, self._rules)

    @classmethod
    def from_observation(cls, observation: Mapping[str, Any], *, rules: Rules | None = None) -> "Views":
        """The views in an observation with one leading axis. The open env's hidden cards are dropped."""
        rules = observation_rules(observation, rules)
        views, shape = read_views(observation, rules)
        if len(shape) != 1:
            raise PositionError(
                f"expected a batch of observations with one leading axis, not the shape {shape}; "
                "View.from_observation reads a single one"
            )
        return cls._at(views, rules)

    def is_provably_lost(self) -> Array:
        """bool, `(n,)`: true only where no layout can be won. False proves nothing."""
        lost: Array = layouts.deadlocked(self._positions) | (self.is_over & ~self.is_won)
        return lost

    def outcomes(self, actions: Array | Sequence[int]) -> tuple["Views", Array, Array]:
        """Everything that can follow one action each, `(n,)`; -1 or a masked entry leaves a row as it is.

        Return `m` views, each one's row here, int64 `(m,)`, and its probability, float64 `(m,)`.
        """
        views, parents, chances = self._played(actions), np.arange(len(self)), np.ones(len(self))
        while turned := layouts.name_turned_cards(views):
            views, children = turned
            parents, chances = np.repeat(parents, children), np.repeat(chances / children, children)
        return self._at(views, self._rules), parents, chances

    def sample(self, rng: np.random.Generator, count: int = 1) -> Games:
        """`n * count` games: `count` in a row for each view, with the hidden cards placed uniformly."""
        rng, count = layouts.checked_rng(rng), whole_number("count", count, 0)
        records.require_room(len(self) * count)
        parents = np.repeat(np.arange(len(self)), count)
        return Games._at(layouts.sample(self._positions, parents, rng), self._rules)

    def fill(self, hidden_cards: Array) -> Games:
        """The games with the hidden cards where you put them: the way in for a belief model of your own.

        `hidden_cards` is `(n * count, 52, 2)`, as `Games.hidden_cards` gives it, with `count` in a row for
        each view. A row that does not fit its view raises `PositionError`, which names it.
        """
        return Games._at(layouts.fill(self._positions, hidden_cards), self._rules)

    def sample_winnable(
        self,
        rng: np.random.Generator,
        count: int,
        *,
        max_draws: int | None = None,
        max_positions: int | None = None,
        threads: int = 1,
        strict: bool = False,
    ) -> tuple[Games, Array]:
        """Up to `count` uniform winnable layouts per view, and each one's row: int64 `(m,)`, ascending.

        A view gets fewer if `max_draws` layouts, by default 200 times `count`, do not hold enough.
        Layouts that the solver leaves undecided are left out, with an `UndecidedWarning`; if `strict`, they
        raise `UndecidedError`.
        """
        count, effort = whole_number("count", count, 0), self._effort(max_positions, threads)
        rng, max_draws = layouts.checked_rng(rng), _checked_draws(max_draws, count)
        records.require_room(len(self) * min(count, max_draws))
        games, parents, undecided = self._draw_winnable(rng, count, max_draws, effort)
        _warn(undecided, "layouts were left out", effort, strict)
        return games, parents

    def move_risks(
        self,
        rng: np.random.Generator,
        *,
        samples: int = 32,
        max_draws: int | None = None,
        max_positions: int | None = None,
        threads: int = 1,
        strict: bool = False,
    ) -> Array:
        """float64, `(n, 365)`: the share of a view's winnable layouts that each move loses.

        It is estimated from `sample_winnable(rng, samples)`, and is NaN at an illegal move or if that
        finds none. A move that the solver leaves undecided counts as kept, with an `UndecidedWarning`;
        if `strict`, it raises `UndecidedError`.
        """
        samples, effort = whole_number("samples", samples, 1), self._effort(max_positions, threads)
        rng, max_draws = layouts.checked_rng(rng), _checked_draws(max_draws, samples)
        records.require_room(min(samples, max_draws))
        risks, undecided = records.allocate(len(self), (ACTIONS,), np.float64), 0
        step = max(1, _LAYOUTS_A_ROUND // samples)
        for start in range(0, len(self), step):
            views, part = self[start : start + step], risks[start : start + step]
            games, parents, left_out = views._draw_winnable(rng, samples, max_draws, effort)
            after = verdicts.decide_moves(games._positions, *effort)
            undecided += left_out + int(np.count_nonzero(after == UNKNOWN))
            rows, firsts, counts = np.unique(parents, return_index=True, return_counts=True)
            part[:] = np.nan
            if len(rows):
                part[rows] = np.add.reduceat(after == UNWINNABLE, firsts, dtype=np.int64) / counts[:, None]
            part[~views.action_mask()] = np.nan
        _warn(undecided, "layouts were left out, or moves counted as kept,", effort, strict)
        return risks

    def _effort(self, max_positions: int | None, threads: int) -> tuple[int, int]:
        return checked_limit(max_positions, self._rules), whole_number("threads", threads, 1, MAX_THREADS)

    def _draw_winnable(
        self, rng: np.random.Generator, count: int, max_draws: int, effort: tuple[int, int]
    ) -> tuple[Games, Array, int]:
        """By rejection, in rounds. Also count the layouts that were left undecided."""
        found, drawn = np.zeros(len(self), np.int64), np.zeros(len(self), np.int64)
        drawn[self.is_provably_lost()] = max_draws
        kept, owners, undecided = [], [np.zeros(0, np.int64)], 0
        while len(rows := np.flatnonzero((found < count) & (drawn < max_draws))):
            # Half the draws that the rate so far calls for: few rounds, and few layouts solved in vain.
            missing = count - found[rows]
            draws = np.maximum(missing, missing * drawn[rows] / (2 * found[rows] + 2))
            draws = np.minimum(np.minimum(draws, _LAYOUTS_A_ROUND).astype(np.int64), max_draws - drawn[rows])
            taken = np.searchsorted(draws.cumsum(), _LAYOUTS_A_ROUND) + 1
            rows, draws = rows[:taken], draws[:taken]
            parents = np.repeat(rows, draws)
            games = layouts.sample(self._positions, parents, rng)
            solved = verdicts.decide_games(games, *effort)[0]
            undecided += int(np.count_nonzero(solved == UNKNOWN))
            wins = np.flatnonzero(solved == WINNABLE)
            rank = np.arange(len(wins)) - np.searchsorted(parents[wins], parents[wins])
            wins = wins[found[parents[wins]] + rank < count]
            kept.append(Games._at(records.take(games, wins), self._rules))
            owners.append(parents[wins])
            drawn[rows] += draws
            np.add.at(found, parents[wins], 1)
        parents = np.concatenate(owners)
        order = np.argsort(parents, kind="stable")
        return Games.concatenate(kept, rules=self._rules)[order], parents[order], undecided


def _checked_draws(max_draws: int | None, count: int) -> int:
    default = min(_DRAWS_A_LAYOUT * count, 2**62)
    return default if max_draws is None else whole_number("max_draws", max_draws, 0)


def _warn(undecided: int, what: str, effort: tuple[int, int], strict: bool) -> None:
    if undecided and strict:
        raise UndecidedError(f"the solver left some layouts undecided after {effort[0]:,} positions")
    if undecided:
        # With no count in it, so that Python shows it once and not on every call.
        message = f"some {what} because {effort[0]:,} positions did not decide them; raise max_positions"
        warnings.warn(UndecidedWarning(message), stacklevel=3)
