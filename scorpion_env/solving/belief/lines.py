"""Listing the lines of a view, and comparing them on a sample of layouts."""

import numbers
import warnings
from collections.abc import Iterable

import numpy as np

from scorpion_env.core.arrays import Array
from scorpion_env.core.search.belief.edges import MAX_WALK
from scorpion_env.core.search.belief.every_layout import MAX_SOLVER_LIMIT
from scorpion_env.errors import InputError, UndecidedWarning, brief, require_flat, whole_number
from scorpion_env.games import Games
from scorpion_env.solver import solve
from scorpion_env.solving.belief.exact import DEFAULT_MAX_POSITIONS
from scorpion_env.solving.belief.sampled import sample_rows, sorted_rows
from scorpion_env.solving.belief.search import HonestSearch, count_unseen
from scorpion_env.view import View

_DEFAULT_WALK = 4096


class LineList(list[list[int]]):
    """The result of `list_lines`: a list of lines, each of which is a list of actions.

    Slices and copies are plain lists, which do not have the attribute `complete`.

    Args:
        lines: The lines.
        complete: The value of the attribute `complete`.

    Attributes:
        complete: Whether the search finished. If it is True, the list contains a best line, and an empty list
            means that the game is over or lost. If it is False, the best line may be missing.
    """

    def __init__(self, lines: Iterable[list[int]], *, complete: bool) -> None:
        super().__init__(lines)
        self.complete = complete

    def __repr__(self) -> str:
        return super().__repr__() if self.complete else f"LineList({super().__repr__()}, complete=False)"


def list_lines(view: View, *, max_positions: int | None = None) -> LineList:
    """List the lines that are worth playing from a view, shortest first.

    A line is a sequence of moves up to and including the next reveal. A line is left out if another one is at
    least as good in every layout, or if the visible cards prove that it loses before the reveal. If no card
    is hidden, there is nothing left to reveal, and the list holds one winning line if the game can be won.

    Args:
        view: The position, as the player sees it.
        max_positions: The most positions to search, from 1 to 131,072. It is rounded up to a power of two.
            The default is 4,096.

    Returns:
        A list of lines, each a list of actions. Its attribute `complete` is False if the search stopped at
            `max_positions`, which is common in Wasp. The best line may then be missing.

    Warns:
        UndecidedWarning: If the list is incomplete and you did not set `max_positions`.

    Raises:
        InputError: If `view` is not a `View`, or `max_positions` is out of range.
    """
    if not isinstance(view, View):
        raise InputError(f"list_lines takes a View, such as game.view(), not {type(view).__name__}")
    limit = _DEFAULT_WALK
    if max_positions is not None:
        limit = _power_of_two(whole_number("max_positions", max_positions, 1, MAX_WALK))
    if count_unseen(view._position):
        search = HonestSearch(view._position, solver_limit=1)
        lines, complete = search.list_lines(search.add_root(), limit)
    else:
        solution = solve(view.sample(np.random.default_rng(0)), max_positions=limit)  # There is one layout.
        lines, complete = [solution.actions] if solution.actions else [], solution.status != "unknown"
    if not complete and max_positions is None:
        warnings.warn(
            f"list_lines stopped after {limit:,} positions, so the best line may be missing; "
            "set max_positions, and check the result's `complete` attribute",
            UndecidedWarning,
            stacklevel=2,
        )
    return LineList(lines, complete=complete)


class LineSolver:
    """Score lines of your choice with the search that `solve_sample` uses.

    Use this class to combine the search's values with other evidence, such as playouts. All calls to `bounds`
    share one search graph, so later lines reuse the work that was done for earlier ones.

    Args:
        games: Layouts (determinizations) of one view. Repeat a row to give it more weight.
        layout_positions: The most positions that the solver searches each time that it solves a layout, up
            to 1,048,576. It is rounded up to a power of two. A layout that stays undecided widens the bounds.

    Raises:
        InputError: If `games` is empty or shows more than one view, or `layout_positions` is out of range.
    """

    def __init__(self, games: Games, *, layout_positions: int = 256) -> None:
        view, rows = sample_rows(games, "LineSolver")
        limit = _power_of_two(whole_number("layout_positions", layout_positions, 1, MAX_SOLVER_LIMIT))
        self._game, self._rows, self._search = games[0], len(rows), HonestSearch(view, len(rows), limit)
        self._search.draw(sorted_rows(rows), keep_undecided=True)
        self._root = self._search.add_root()

    def bounds(
        self, line: Iterable[int], *, floor: float = 0.0, max_positions: int = DEFAULT_MAX_POSITIONS
    ) -> tuple[float, float]:
        """Return bounds on the share of the layouts that the best honest policy wins after a line.

        Args:
            line: Actions up to and including the next reveal, or up to the win if no card is hidden.
            floor: The search stops early once the upper bound has fallen to this share. Pass the value of
                the best line so far to dismiss worse lines quickly.
            max_positions: The search stops after about this many positions. The default is 20 million.

        Returns:
            A lower and an upper bound, from 0 to 1. The value is exact only if the two are equal.

        Raises:
            InputError: If the line does not end at its first reveal or at a win, or a limit is out of range.
            IllegalMoveError: If a move of the line is illegal.
        """
        limit = whole_number("max_positions", max_positions, 1, 2**61)
        if not isinstance(floor, numbers.Real) or not floor <= 1:
            raise InputError(f"floor must be a share of the layouts, at most 1, not {brief(floor)}")
        require_flat("line", line)
        last_move = self._last_move(list(line))
        if last_move is None:
            return 1.0, 1.0
        until = self._search.positions + limit
        lower, upper = self._search.bounds_after(self._root, *last_move, until, floor * self._rows)
        return lower / self._rows, upper / self._rows

    def _last_move(self, line: list[int]) -> tuple[Array, int] | None:
        """Return the view before the line's reveal and the revealing action, or None if the line wins."""
        game, unseen = self._game.copy(), count_unseen(self._game._position)
        for made, action in enumerate(line, 1):
            game.play(action)
            if count_unseen(game._position) < unseen:
                if made < len(line):
                    raise InputError(
                        f"a line must end at its first reveal, which is move {made} of {brief(line)}"
                    )
                last = game.undo()
                return game.view()._position, last
        if game.is_won:
            return None
        raise InputError(f"a line must end with a reveal or a win, but {brief(line)} has neither")


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
