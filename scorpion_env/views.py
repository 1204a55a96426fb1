"""A batch of views."""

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

_DRAWS_PER_LAYOUT = 200  # This is the default limit. An opening view needs about eight draws.
_LAYOUTS_PER_ROUND = 1 << 15  # This bounds the memory that rejected layouts take.


class Views(Rows[View]):
    """An immutable batch of `n` views under one set of rules. It holds no hidden card.

    ```python
    views = Games.deal(range(100)).views()  # or Views.of([view, ...]), Views.from_observation(batch)
    layouts, parents = views.sample_winnable(np.random.default_rng(0), 16)
    keeps = layouts.move_verdicts() == 1
    ```

    An integer index or a loop gives `View` objects. Slicing, equality and pickling work as for `Games`. A
    *layout* of a view is one assignment of its hidden cards.
    """

    __slots__ = ()
    _SINGLE = View

    def __init__(self) -> None:
        raise TypeError("get views from games.views(), Views.of(views) or Views.from_observation(batch)")

    def _row(self, position: Array) -> View:
        return View._of(position, self._rules)

    @classmethod
    def from_observation(cls, observation: Mapping[str, Any], *, rules: Rules | None = None) -> "Views":
        """Convert a batch of observations into views.

        Args:
            observation: An observation of `Scorpion-v0` with one leading axis. The face-down cards that
                `ScorpionOpen-v0` identifies are discarded.
            rules: The rules of the game. By default these are the rules that the observation records, or
                plain Scorpion if it records none. Pass them explicitly for a variant's observation that you
                have rebuilt, for example with `np.stack` or from tensors.

        Returns:
            One view for each observation.

        Raises:
            PositionError: If the observation is malformed or impossible.
            InputError: If `rules` contradicts the rules of the observation.
        """
        rules = observation_rules(observation, rules)
        views, shape = read_views(observation, rules)
        if len(shape) != 1:
            raise PositionError(
                f"expected a batch of observations with one leading axis, not the shape {shape}; "
                "View.from_observation reads a single one"
            )
        return cls._at(views, rules)

    def is_provably_lost(self) -> Array:
        """Test, without a search, whether the visible cards prove that each game is lost.

        Returns:
            A bool array of shape `(n,)` that is true only where no layout is winnable. False does not prove
            that any layout is winnable.
        """
        lost: Array = layouts.deadlocked(self._positions) | (self.is_over & ~self.is_won)
        return lost

    def outcomes(self, actions: Array | Sequence[int]) -> tuple["Views", Array, Array]:
        """List the views that can follow one action in each row.

        Args:
            actions: Integers of shape `(n,)`. The value -1, or a masked entry of a `numpy.ma` array, leaves
                that row unchanged.

        Returns:
            A tuple `(views, parents, probabilities)`. `views` holds all `m` outcomes. `parents` (int64,
            `(m,)`) gives the row that each outcome came from, and `probabilities` (float64, `(m,)`) sums to 1
            for each parent.

        Raises:
            IllegalMoveError: If an action is illegal. The message names its row.
        """
        views, parents, chances = self._played(actions), np.arange(len(self)), np.ones(len(self))
        while turned := layouts.name_turned_cards(views):
            views, children = turned
            parents, chances = np.repeat(parents, children), np.repeat(chances / children, children)
        return self._at(views, self._rules), parents, chances

    def sample(self, rng: np.random.Generator, count: int = 1) -> Games:
        """Draw layouts of each view uniformly at random.

        Args:
            rng: The source of randomness.
            count: The number of layouts for each view.

        Returns:
            A batch of `n * count` games, in which the layouts of each view are consecutive.
        """
        rng, count = layouts.checked_rng(rng), whole_number("count", count, 0)
        records.require_room(len(self) * count)
        parents = np.repeat(np.arange(len(self)), count)
        return Games._at(layouts.sample(self._positions, parents, rng), self._rules)

    def fill(self, hidden_cards: Array) -> Games:
        """Build games from hidden cards that you choose, for example with your own belief model.

        Args:
            hidden_cards: An array of shape `(n * count, 52, 2)` in the format of `Games.hidden_cards`, in
                which the `count` layouts of each view are consecutive.

        Returns:
            A batch of `n * count` games.

        Raises:
            PositionError: If a layout does not fit its view. The message names its row.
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
        """Draw winnable layouts of each view uniformly, by rejection sampling.

        Layouts that the solver leaves undecided are omitted, with an `UndecidedWarning`.

        Args:
            rng: The source of randomness.
            count: The number of winnable layouts wanted for each view.
            max_draws: The most layouts to draw for each view. A view gets fewer than `count` layouts if too
                few of these are winnable. The default is `200 * count`.
            max_positions: The most positions that the solver may search for each layout. The default is
                `solver_limit(rules)`.
            threads: The number of threads. The result does not depend on it.
            strict: Whether to raise an error instead of warning about undecided layouts.

        Returns:
            A tuple `(games, parents)`. `games` holds all `m` layouts, and `parents` (int64, `(m,)`,
            ascending) gives the row of the view that each layout belongs to.

        Raises:
            UndecidedError: If `strict` is true and the solver leaves a layout undecided.
        """
        count, limits = whole_number("count", count, 0), self._limits(max_positions, threads)
        rng, max_draws = layouts.checked_rng(rng), _checked_draws(max_draws, count)
        records.require_room(len(self) * min(count, max_draws))
        games, parents, undecided = self._draw_winnable(rng, count, max_draws, limits)
        _warn(undecided, "layouts were left out", limits, strict)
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
        """Estimate the risk of each move: the share of a view's winnable layouts that the move loses.

        The layouts come from `sample_winnable`. A move that the solver leaves undecided counts as not losing,
        with an `UndecidedWarning`.

        Args:
            rng: The source of randomness.
            samples: The number of winnable layouts wanted for each view.
            max_draws: The most layouts to draw for each view. The default is `200 * samples`.
            max_positions: The most positions that the solver may search for each layout. The default is
                `solver_limit(rules)`.
            threads: The number of threads. The result does not depend on it.
            strict: Whether to raise an error instead of warning about undecided layouts and moves.

        Returns:
            A float64 array of shape `(n, 365)`. It is NaN for illegal moves, and for every move of a view in
            which no winnable layout was found.

        Raises:
            UndecidedError: If `strict` is true and the solver leaves a layout or a move undecided.
        """
        samples, limits = whole_number("samples", samples, 1), self._limits(max_positions, threads)
        rng, max_draws = layouts.checked_rng(rng), _checked_draws(max_draws, samples)
        records.require_room(min(samples, max_draws))
        risks, undecided = records.allocate(len(self), (ACTIONS,), np.float64), 0
        step = max(1, _LAYOUTS_PER_ROUND // samples)
        for start in range(0, len(self), step):
            views, part = self[start : start + step], risks[start : start + step]
            games, parents, left_out = views._draw_winnable(rng, samples, max_draws, limits)
            after = verdicts.decide_moves(games._positions, *limits)
            undecided += left_out + int(np.count_nonzero(after == UNKNOWN))
            rows, firsts, counts = np.unique(parents, return_index=True, return_counts=True)
            part[:] = np.nan
            if len(rows):
                part[rows] = np.add.reduceat(after == UNWINNABLE, firsts, dtype=np.int64) / counts[:, None]
            part[~views.action_mask()] = np.nan
        _warn(undecided, "layouts were left out, or moves counted as not losing,", limits, strict)
        return risks

    def _limits(self, max_positions: int | None, threads: int) -> tuple[int, int]:
        return checked_limit(max_positions, self._rules), whole_number("threads", threads, 1, MAX_THREADS)

    def _draw_winnable(
        self, rng: np.random.Generator, count: int, max_draws: int, limits: tuple[int, int]
    ) -> tuple[Games, Array, int]:
        """Sample by rejection, in rounds. Return the layouts, their parents and the number undecided."""
        found, drawn = np.zeros(len(self), np.int64), np.zeros(len(self), np.int64)
        drawn[self.is_provably_lost()] = max_draws
        kept, owners, undecided = [], [np.zeros(0, np.int64)], 0
        while len(rows := np.flatnonzero((found < count) & (drawn < max_draws))):
            # Draw half as many layouts as the acceptance rate so far suggests. This takes few rounds, and
            # solves few layouts that are not needed.
            missing = count - found[rows]
            draws = np.maximum(missing, missing * drawn[rows] / (2 * found[rows] + 2))
            draws = np.minimum(
                np.minimum(draws, _LAYOUTS_PER_ROUND).astype(np.int64), max_draws - drawn[rows]
            )
            taken = np.searchsorted(draws.cumsum(), _LAYOUTS_PER_ROUND) + 1
            rows, draws = rows[:taken], draws[:taken]
            parents = np.repeat(rows, draws)
            games = layouts.sample(self._positions, parents, rng)
            solved = verdicts.decide_games(games, *limits)[0]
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
    default = min(_DRAWS_PER_LAYOUT * count, 2**62)
    return default if max_draws is None else whole_number("max_draws", max_draws, 0)


def _warn(undecided: int, what: str, limits: tuple[int, int], strict: bool) -> None:
    if undecided and strict:
        raise UndecidedError(f"the solver left some layouts undecided after {limits[0]:,} positions")
    if undecided:
        # The message omits the count, so that Python shows the warning once and not on every call.
        message = f"some {what} because {limits[0]:,} positions did not decide them; raise max_positions"
        warnings.warn(UndecidedWarning(message), stacklevel=3)
