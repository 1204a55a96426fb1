"""Comparing lines, the macro-actions that lead from one reveal to the next, on a sample of layouts."""

import numbers
from collections.abc import Sequence

from scorpion_env.core.arrays import Array
from scorpion_env.core.search.belief.every_layout import MOST_SOLVED
from scorpion_env.core.search.belief.exits import MOST_QUIET
from scorpion_env.errors import InputError, brief, whole_number
from scorpion_env.games import Games
from scorpion_env.solving.belief.exact import DEFAULT_MAX_POSITIONS
from scorpion_env.solving.belief.sampled import count_unseen, sample_rows, sorted_rows
from scorpion_env.solving.belief.search import HonestSearch
from scorpion_env.view import View


def list_lines(view: View, *, max_positions: int = 4096) -> list[list[int]]:
    """The ways to the next reveal, shortest first: moves that show no card, and then one that does.

    A line is left out if another is at least as good in every layout, or if the visible cards prove it
    lost on the way. The list holds a best line unless the moves that show nothing reach more than
    `max_positions` positions. That number is rounded up to a power of two, and may be up to 131,072.
    """
    if not isinstance(view, View):
        raise InputError(f"list_lines takes a View, such as game.view(), not {type(view).__name__}")
    limit = _power_of_two(whole_number("max_positions", max_positions, 1, MOST_QUIET))
    search = HonestSearch(view._position, solver_limit=1)
    return search.list_lines(search.add_root(), limit)


class LineSolver:
    """`solve_sample` for first lines of your choice, so that you can mix its answers with other evidence.

    `games` are layouts of one view, and the lines share the work and the memory of one search. The solver
    gets `layout_positions` each time that it is asked about a layout, rounded up to a power of two. A layout
    that it leaves undecided widens the bounds.
    """

    def __init__(self, games: Games, *, layout_positions: int = 256) -> None:
        view, rows = sample_rows(games, "LineSolver")
        limit = _power_of_two(whole_number("layout_positions", layout_positions, 1, MOST_SOLVED))
        self._game, self._rows, self._search = games[0], len(rows), HonestSearch(view, len(rows), limit)
        self._search.draw(sorted_rows(rows), keep_undecided=True)
        self._search.add_root()

    def bounds(
        self, line: Sequence[int], *, floor: float = 0.0, max_positions: int = DEFAULT_MAX_POSITIONS
    ) -> tuple[float, float]:
        """The least and the most that the best honest policy wins after the line, as shares of the rows.

        The search ends early once the most is down to `floor`, or after `max_positions`.
        """
        limit = whole_number("max_positions", max_positions, 1, 2**61)
        if not isinstance(floor, numbers.Real) or not floor <= 1:
            raise InputError(f"floor is a share of the rows, up to 1, not {brief(floor)}")
        node = self._search.add_move(*self._last_move(line))
        self._search.narrow(node, self._search.positions + limit, floor * self._rows)
        lower, upper = self._search.bounds(node)
        return lower / self._rows, upper / self._rows

    def _last_move(self, line: Sequence[int]) -> tuple[Array, int]:
        """The view in which it is made, and its action."""
        game, unseen = self._game.copy(), count_unseen(self._game)
        for made, action in enumerate(line, 1):
            game.play(action)
            if count_unseen(game) < unseen:
                if made < len(line):
                    raise InputError(
                        f"a line ends at its first reveal, which is move {made} of {brief(line)}"
                    )
                last = game.undo()
                return game.view()._position, last
        raise InputError(f"a line ends with a move that shows a card, but {brief(line)} shows none")


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
