"""The best honest play over the layouts that a user gives: sample average approximation, as in DESPOT."""

import dataclasses
import math

import numpy as np

from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import RESERVE
from scorpion_env.errors import InputError, whole_number
from scorpion_env.game import Game
from scorpion_env.games import Games
from scorpion_env.solver import solve
from scorpion_env.solving.belief.exact import DEFAULT_MAX_POSITIONS
from scorpion_env.solving.belief.search import SOLVER_LIMITS, HonestSearch, rows_of


@dataclasses.dataclass(frozen=True)
class SamplePlay:
    """What `solve_sample` returns: bounds on the share of the rows that the best honest policy wins.

    Attributes:
        actions: The first moves of a policy that wins `lower`, up to and including the next reveal, or to
            the win if no card is hidden. Empty if the game is over, no row can be won, or `max_positions` ran
            out before any line was searched.
        lower: The share is at least this.
        upper: The share is at most this.
        positions: How many positions were searched.
    """

    actions: list[int]
    lower: float
    upper: float
    positions: int

    @property
    def exact(self) -> bool:
        """Whether the two bounds meet."""
        return self.lower == self.upper


def solve_sample(games: Games, *, max_positions: int = DEFAULT_MAX_POSITIONS) -> SamplePlay:
    """The best policy for just these layouts of one view: exact if `max_positions` allow, else an interval.

    The policy tells two rows apart only once they have shown different cards. Repeat a row to weight it.
    To play on after `actions`, call this again with layouts of the new view.

    `max_positions` defaults to 20 million. The search stops on Ctrl-C. It takes at most 2 GiB for its graph,
    and half as much again while that grows, beside 150 MB of tables and 250 bytes per row.
    """
    view, rows = sample_rows(games, "solve_sample")
    limit = whole_number("max_positions", max_positions, 1, 2**61)
    if (rows == rows[0]).all():
        return _solve_layout(games[0], limit)
    return _search(view, sorted_rows(rows), limit)


def sample_rows(games: Games, taker: str) -> tuple[Array, Array]:
    """The view that the games all show, and their rows."""
    if not isinstance(games, Games):
        raise InputError(f"{taker} takes Games, such as views.sample(rng, 100), not {type(games).__name__}")
    if not len(games):
        raise InputError(f"{taker} needs at least one layout, but the games are empty")
    view = games[0].view()._position
    return view, rows_of(view, games._positions)


def sorted_rows(rows: Array) -> Array:
    """Neighbours are then alike, so one's winning line often wins the next. The order given has no effect."""
    return rows[np.lexsort(rows.T)] if rows.shape[1] else rows


def _solve_layout(game: Game, limit: int) -> SamplePlay:
    """With one layout there is nothing to guess."""
    solution, unseen, actions = solve(game, max_positions=limit), count_unseen(game), []
    for action in solution.actions:
        actions.append(action)
        game.play(action)
        if count_unseen(game) < unseen:
            break
    lower, upper = solution.status == "winnable", solution.status != "unwinnable"
    return SamplePlay(actions, float(lower), float(upper), solution.positions)


def count_unseen(game: Game) -> int:
    position = game._position
    return sum(position["hidden"].tobytes()) + RESERVE * bool(position["undealt"][0])


def _search(view: Array, rows: Array, limit: int) -> SamplePlay:
    """If undecided layouts keep the bounds apart, start again, and give the solver more for each."""
    is_whole = len(rows) == math.factorial(rows.shape[1]) and bool((rows[1:] != rows[:-1]).any(1).all())
    actions, lower, upper, spent = list[int](), 0.0, float(len(rows)), 0
    for solver_limit in SOLVER_LIMITS[not view["any_fills_gap"][0] :]:
        search = HonestSearch(view, len(rows), solver_limit)
        unread = len(rows) - search.draw(rows, keep_undecided=True, limit=limit - spent)
        root = search.add_root(is_whole=is_whole and not unread)
        search.narrow(root, limit - spent)
        least, most = search.bounds(root)
        if least > lower or not actions:
            actions, lower = search.best_line(root), least
        upper, spent = min(upper, most + unread), spent + search.positions
        if lower == upper or spent >= limit or search.out_of_memory:
            break
        del search  # before the next takes its memory
    return SamplePlay(actions if upper else [], lower / len(rows), upper / len(rows), spent)
