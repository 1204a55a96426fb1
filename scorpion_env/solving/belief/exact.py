"""The best honest play from one view, over all of its layouts."""

import dataclasses
import math
from collections.abc import Iterable

import numpy as np

from scorpion_env._util import records
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import ACTIONS
from scorpion_env.errors import InputError, brief, require_flat, whole_number
from scorpion_env.solving.belief.reversible import irreversible_moves, reversible_moves
from scorpion_env.solving.belief.search import MAX_LISTED, HonestSearch, is_wasp, solver_limits, unseen_cards
from scorpion_env.text.notation import to_action
from scorpion_env.text.refusal import refusal
from scorpion_env.view import View

DEFAULT_MAX_POSITIONS = 20_000_000
_MAX_DETOUR = 20  # A longer run of reversible moves is treated as a loop.


@dataclasses.dataclass(frozen=True)
class BestPlay:
    """The result of `solve_view`: bounds on the probability of winning with the best honest play.

    All probabilities are over every layout of the view, including those that cannot be won.

    Attributes:
        lower: A lower bound on the probability of winning.
        upper: An upper bound on the probability of winning.
        moves: A dict from each legal action to the lower and upper bounds after that action. These two can
            differ even when `exact` is True.
        action: A move that achieves `lower`. It is None if there is no legal move, or if every move only
            leads into a loop.
        winnable: The probability of winning if every card were known. It is None unless the solver decided
            every layout.
        positions: The number of positions searched for these bounds.
    """

    lower: float
    upper: float
    moves: dict[int, tuple[float, float]]
    action: int | None
    winnable: float | None
    positions: int

    @property
    def exact(self) -> bool:
        """Whether `lower` equals `upper`, so that the value of the view is known exactly."""
        return self.lower == self.upper


def solve_view(
    view: View, *, max_positions: int = DEFAULT_MAX_POSITIONS, actions: Iterable[int | str] | None = None
) -> BestPlay:
    """Find the best play from a view, for a player who cannot see the hidden cards.

    Every layout of the hidden cards is taken to be equally likely. The bounds are correct for any
    `max_positions`, and they tighten as it grows. They usually meet with up to eight unseen cards, although
    in Wasp even a small view may stay inexact. Playing the returned `action` in each view never loops. If
    that action can be undone, the check for a loop takes up to 20 more searches of `max_positions` each.

    The search takes about a second per million positions, and stops on Ctrl-C. Its graph takes at most 2 GiB,
    and when the graph is full the bounds so far are returned. The search also needs 150 MB of tables and,
    with ten unseen cards, 600 MB for the layouts.

    Args:
        view: The position, as the player sees it.
        max_positions: The search stops after about this many positions. The default is 20 million. The view
            itself is searched first, and its moves get the positions that are left.
        actions: The moves to find exact values for, as actions or as text. The default is every legal move.
            The other moves get only the bounds that the search of the view gave.

    Returns:
        Bounds on the probability of winning, for the view and after each move, and a move to play.

    Raises:
        InputError: If `view` is not a `View`, `actions` is not a list, or `max_positions` is below 1.
        IllegalMoveError: If one of `actions` is illegal.
    """
    if not isinstance(view, View):
        raise InputError(f"solve_view takes a View, such as game.view(), not a {type(view).__name__}")
    limit, wanted = whole_number("max_positions", max_positions, 1), _checked_actions(view, actions)
    if view.is_over:
        return BestPlay(float(view.is_won), float(view.is_won), {}, None, float(view.is_won), 0)
    plan = _Plan(view._position, limit)
    if _leads_to_loop(plan, limit):
        plan.choose_nearest_irreversible()
    moves = {action: plan.bounds_after(action, action in wanted) for action in view.legal_actions()}
    return BestPlay(
        plan.lower / plan.layouts,
        plan.upper / plan.layouts,
        {action: (lower / plan.layouts, upper / plan.layouts) for action, (lower, upper) in moves.items()},
        plan.action,
        None if plan.winnable is None else plan.winnable / plan.layouts,
        plan.positions,
    )


def _checked_actions(view: View, actions: Iterable[int | str] | None) -> set[int]:
    legal = set(view.legal_actions())
    if actions is None:
        return legal
    if isinstance(actions, str) or not isinstance(actions, Iterable):
        raise InputError(f"actions must be a list of moves, not {brief(actions)}")
    require_flat("actions", actions)
    wanted = set(map(to_action, actions))
    if wanted - legal:
        raise refusal(view._position, min(wanted - legal))
    return wanted


class _Plan:
    """Bounds on a view's value, as numbers of layouts, and an action that achieves the lower bound."""

    def __init__(self, view: Array, limit: int) -> None:
        self._view, self._cards, self._limit = view, unseen_cards(view), limit
        self._move_lower = np.zeros(ACTIONS)  # the lower bound after each action
        self._spent = 0  # the positions that earlier searches used
        self.reversible = reversible_moves(view)
        self.layouts = math.prod(map(float, range(1, len(self._cards) + 1)), start=1.0)
        self.lower, self.upper = 0.0, self.layouts
        self.winnable: float | None = None
        self.action: int | None = None
        self._search = HonestSearch(view)
        # The root becomes None if the budget runs out while the layouts are being solved.
        self._root: int | None = self._search.add_root()
        self._find_bounds()
        self._choose_action()

    @property
    def positions(self) -> int:
        return self._spent + self._search.positions

    @property
    def _search_limit(self) -> int:
        """The limit for the current search, which is the budget less what earlier searches used."""
        return self._limit - self._spent

    def _find_bounds(self) -> None:
        """Set `lower`, `upper` and `winnable`.

        The first search lets each node stand for every layout, which works for any number of unseen cards. If
        there are few enough layouts, they are then listed and searched as a sample. That costs more at the
        start, but the unwinnable layouts drop out, which gives a tight upper bound at once.
        """
        can_list = len(self._cards) <= MAX_LISTED
        first_limit = min(self._limit, int(self.layouts)) if can_list else self._limit
        self._narrow(first_limit)
        if self.upper == 0:
            self.winnable = 0.0
        if not can_list or self.upper == 0 or (len(self._cards) == MAX_LISTED and self.lower == self.upper):
            return
        for solver_limit in solver_limits(self._view):
            if self.positions >= self._limit:
                return
            search, self._spent = self._search, self.positions
            self._root, most = search.list_layouts(self._view, solver_limit, self._search_limit)
            self.upper = min(self.upper, most)
            if self._root is None:
                return
            if not search.undecided:
                self.winnable = search.kept
            self._narrow(self._search_limit)
            # A higher limit could still determine `winnable`, but in Wasp that is rarely worth its cost.
            is_finished = self.lower == self.upper and (is_wasp(self._view) or not search.undecided)
            if search.out_of_memory or is_finished:
                return

    def _narrow(self, until: int) -> None:
        assert self._root is not None
        self._search.narrow(self._root, until)
        lower, upper = self._search.bounds(self._root)
        self.lower, self.upper = max(self.lower, lower), min(self.upper, upper)
        self._move_lower = np.maximum(self._move_lower, self._search.move_lower())

    def _choose_action(self) -> None:
        """Choose the first move of the shortest path to an irreversible move that achieves `lower`."""
        legal = records.legal_actions(self._view)
        good = [action for action in legal if self._move_lower[action] >= self.lower]
        self.action = next((action for action in good if action not in self.reversible), None)
        if self.action is not None:
            return
        for move in irreversible_moves(self._view) if self.lower else ():
            if self._root is None or self.positions >= self._limit:
                break
            limit, floor = self._search_limit, self.lower - 1
            if self._search.bounds_after(self._root, move.view, move.action, limit, floor)[0] >= self.lower:
                self.action, self._move_lower[move.first] = move.first, self.lower
                return
        if good and self.lower:
            self.action = good[0]
        else:
            self.choose_nearest_irreversible()

    def choose_nearest_irreversible(self) -> None:
        """Head for the nearest irreversible move, whatever its value. This is the last resort."""
        irreversible = [
            action for action in records.legal_actions(self._view) if action not in self.reversible
        ]
        if irreversible:
            self.action = max(irreversible, key=lambda action: self._move_lower[action])
            self.lower = min(self.lower, float(self._move_lower[self.action]))
        else:
            self.action = next((move.first for move in irreversible_moves(self._view)), None)
            if self.action is None:
                self.lower = 0.0

    def bounds_after(self, action: int, search_it: bool) -> tuple[float, float]:
        """Return the bounds after `action`. If `search_it` is set, search the action to tighten them."""
        if action in self.reversible:
            return self.lower, self.upper
        lower, upper = float(self._move_lower[action]), self.upper
        if search_it and lower < upper and self._root is not None and self.positions < self._limit:
            found = self._search.bounds_after(self._root, self._view, action, self._search_limit)
            lower, upper = max(lower, found[0]), min(upper, found[1])
        return min(lower, self.lower, upper), upper


def _leads_to_loop(plan: _Plan, limit: int) -> bool:
    """Return whether following the plans of successive views would repeat reversible moves forever.

    Exact plans always reach an irreversible move, but plans that ran out of positions can point at each
    other. Each view on such a loop detects it by this same check, and heads for the nearest irreversible
    move instead.
    """
    seen: set[bytes] = set()
    while plan.action is not None and plan.action in plan.reversible:
        view = plan.reversible[plan.action]
        if view.tobytes() in seen or len(seen) == _MAX_DETOUR:
            return True
        seen.add(view.tobytes())
        plan = _Plan(view, limit)
    return False
