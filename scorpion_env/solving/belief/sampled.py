"""The best honest play on a given sample of layouts. This is sample average approximation, as in DESPOT."""

import dataclasses
import math

import numpy as np

from scorpion_env.core.arrays import Array
from scorpion_env.errors import InputError, whole_number
from scorpion_env.game import Game
from scorpion_env.games import Games
from scorpion_env.solver import solve
from scorpion_env.solving.belief.exact import DEFAULT_MAX_POSITIONS
from scorpion_env.solving.belief.search import HonestSearch, count_unseen, rows_of, solver_limits


@dataclasses.dataclass(frozen=True)
class SamplePlay:
    """The result of `solve_sample`: bounds on the share of the layouts that the best honest policy wins.

    Attributes:
        actions: The first line of a policy that achieves `lower`: its moves up to and including the next
            reveal, or up to the win if no card is hidden. The list is empty if the game is over, if no layout
            can be won, or if `max_positions` ran out before any line was searched. In the last case `exact`
            is False.
        lower: A lower bound on the share of the layouts that are won.
        upper: An upper bound on that share.
        positions: The number of positions searched.
    """

    actions: list[int]
    lower: float
    upper: float
    positions: int

    @property
    def exact(self) -> bool:
        """Whether `lower` equals `upper`, so that the share is known exactly."""
        return self.lower == self.upper


def solve_sample(games: Games, *, max_positions: int = DEFAULT_MAX_POSITIONS) -> SamplePlay:
    """Find the best honest policy for a given sample of layouts (determinizations) of one view.

    The policy may treat two layouts differently only after they have revealed different cards, so it does not
    suffer from strategy fusion. It does know which layouts are in the sample, so the share that it wins is an
    optimistic estimate of its strength. After playing the returned `actions`, call this function again with
    fresh layouts of the new view.

    The search stops on Ctrl-C. Its graph takes at most 2 GiB, and half as much again while it is being
    enlarged. The search also needs 150 MB of tables and 250 bytes per layout.

    Args:
        games: The layouts, which must all show the same view. Their order has no effect. Repeat a row to give
            it more weight.
        max_positions: The search stops after about this many positions. The default is 20 million.

    Returns:
        A line to play, and bounds on the share of the layouts that are won. The bounds are equal unless the
            search ran out of positions or memory, or the solver left a layout undecided.

    Raises:
        InputError: If `games` is empty or shows more than one view, or `max_positions` is out of range.
    """
    view, rows = sample_rows(games, "solve_sample")
    limit = whole_number("max_positions", max_positions, 1, 2**61)
    if (rows == rows[0]).all():
        return _solve_layout(games[0], limit)
    return _search(view, sorted_rows(rows), limit)


def sample_rows(games: Games, caller: str) -> tuple[Array, Array]:
    """Return the view that all the games show, and the row of hidden cards of each game."""
    if not isinstance(games, Games):
        raise InputError(f"{caller} takes Games, such as views.sample(rng, 100), not {type(games).__name__}")
    if not len(games):
        raise InputError(f"{caller} needs at least one layout, but the games are empty")
    view = games[0].view()._position
    return view, rows_of(view, games._positions)


def sorted_rows(rows: Array) -> Array:
    """Sort the rows, so that the caller's order has no effect.

    Sorting also makes neighbours similar, so the moves that win one layout often win the next.
    """
    return rows[np.lexsort(rows.T)] if rows.shape[1] else rows


def _are_distinct(rows: Array) -> bool:
    """Return whether sorted rows are all different."""
    return bool((rows[1:] != rows[:-1]).any(1).all())


def _solve_layout(game: Game, limit: int) -> SamplePlay:
    """Solve a sample that has only one distinct layout, in which the player knows every card."""
    solution, unseen, actions = solve(game, max_positions=limit), count_unseen(game._position), []
    for action in solution.actions:
        actions.append(action)
        game.play(action)
        if count_unseen(game._position) < unseen:
            break
    lower, upper = solution.status == "winnable", solution.status != "unwinnable"
    return SamplePlay(actions, float(lower), float(upper), solution.positions)


def _search(view: Array, rows: Array, limit: int) -> SamplePlay:
    """Search the sample. While undecided layouts keep the bounds apart, retry with a higher solver limit."""
    has_every_layout = len(rows) == math.factorial(rows.shape[1]) and _are_distinct(rows)
    actions, lower, upper, spent = list[int](), 0.0, float(len(rows)), 0
    for solver_limit in solver_limits(view):
        search = HonestSearch(view, len(rows), solver_limit)
        unread = len(rows) - search.draw(rows, keep_undecided=True, limit=limit - spent)
        root = search.add_root(has_every_layout=has_every_layout and not unread)
        search.narrow(root, limit - spent)
        least, most = search.bounds(root)
        if least > lower or not actions:
            actions, lower = search.best_line(root), least
        upper, spent = min(upper, most + unread), spent + search.positions
        if lower == upper or spent >= limit or search.out_of_memory:
            break
        del search  # Free this graph before the next search allocates its own.
    return SamplePlay(actions if upper else [], lower / len(rows), upper / len(rows), spent)
