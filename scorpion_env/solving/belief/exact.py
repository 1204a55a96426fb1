"""The best honest play from one view. docs/results/honest-play.md has the method."""

import dataclasses
import math
from collections.abc import Iterable

import numpy as np

from scorpion_env._util import records
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import ACTIONS
from scorpion_env.errors import InputError, brief, require_flat, whole_number
from scorpion_env.solving.belief.reversible import undoable_moves, ways_out
from scorpion_env.solving.belief.search import SOLVER_LIMITS, HonestSearch, every_row, unseen_cards
from scorpion_env.text.notation import to_action
from scorpion_env.text.refusal import refusal
from scorpion_env.view import View

DEFAULT_MAX_POSITIONS = 20_000_000
_MOST_LISTED = 10  # unseen cards, for their layouts to be listed one by one
_LONGEST_DETOUR = 20


@dataclasses.dataclass(frozen=True)
class BestPlay:
    """Bounds on the chance of winning a view with the best honest play, over all its layouts.

    Attributes:
        lower: The chance is at least this.
        upper: The chance is at most this.
        moves: The same two bounds after each legal action.
        action: A move that reaches `lower`; None if no move is left, or they only go in circles.
        winnable: The chance with every card known; None unless each layout was decided.
        positions: How many positions were searched.
    """

    lower: float
    upper: float
    moves: dict[int, tuple[float, float]]
    action: int | None
    winnable: float | None
    positions: int

    @property
    def exact(self) -> bool:
        """Whether the two bounds meet."""
        return self.lower == self.upper


def solve_view(
    view: View, *, max_positions: int = DEFAULT_MAX_POSITIONS, actions: Iterable[int | str] | None = None
) -> BestPlay:
    """The chance of winning without seeing a hidden card: exact if `max_positions` allow, else an interval.

    The view is settled first, and then its moves, or only `actions`, with the positions that are left.

    `max_positions` defaults to 20 million. The method is in docs/results/honest-play.md#endgames.
    """
    if not isinstance(view, View):
        raise InputError(f"solve_view takes a View, such as game.view(), not a {type(view).__name__}")
    limit, wanted = whole_number("max_positions", max_positions, 1), _checked_actions(view, actions)
    if view.is_over:
        return BestPlay(float(view.is_won), float(view.is_won), {}, None, float(view.is_won), 0)
    plan = _Plan(view._position, limit)
    if _goes_in_circles(plan, limit):
        plan.take_nearest_way_out()
    moves = {action: plan.after(action, action in wanted) for action in view.legal_actions()}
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
    """A view's bounds, as numbers of layouts, and a move that reaches the lower one."""

    def __init__(self, view: Array, limit: int) -> None:
        self._view, self._cards, self._limit = view, unseen_cards(view), limit
        self._reached = np.zeros(ACTIONS)  # the lower bound after each move
        self._spent = 0  # by earlier searches
        self.undoable = undoable_moves(view)
        self.layouts = math.prod(map(float, range(1, len(self._cards) + 1)), start=1.0)
        self.lower, self.upper = 0.0, self.layouts
        self.winnable: float | None = None
        self.action: int | None = None
        self._search = HonestSearch(view)
        self._has_root = True
        self._settle()
        self._choose()

    @property
    def positions(self) -> int:
        return self._spent + self._search.positions

    @property
    def _until(self) -> int:
        return self._limit - self._spent

    def _settle(self) -> None:
        """First by views alone, which suits any number of cards. Listing the layouts costs more at the
        start, but then those that cannot be won drop out, and the upper bound is close at once.
        """
        can_list = len(self._cards) <= _MOST_LISTED
        self._narrow(
            self._search.add_root(), min(self._limit, int(self.layouts)) if can_list else self._limit
        )
        if self.upper == 0:
            self.winnable = 0.0
        if not can_list or self.upper == 0 or (len(self._cards) == _MOST_LISTED and self.lower == self.upper):
            return
        is_wasp = self._view["any_fills_gap"][0]  # there, some layouts stay undecided at any limit
        for solver_limit in SOLVER_LIMITS[not is_wasp :]:
            if self.positions >= self._limit:
                return
            rows, self._spent = every_row(self._cards), self.positions
            self._search = search = HonestSearch(self._view, len(rows), solver_limit)
            unread = len(rows) - search.draw(rows, keep_undecided=True, limit=self._until)
            self.upper, self._has_root = min(self.upper, search.kept + unread), not unread
            if unread:
                return
            self.winnable = self.winnable if search.undecided else search.kept
            root = search.add_root(is_whole=True)
            if search.kept > 1:
                self._narrow(root, self._until)
            else:
                self.lower = max(self.lower, search.kept - search.undecided)
            if search.out_of_memory or (self.lower == self.upper and (is_wasp or not search.undecided)):
                return

    def _narrow(self, root: int, until: int) -> None:
        self._search.narrow(root, until)
        lower, upper = self._search.bounds(root)
        self.lower, self.upper = max(self.lower, lower), min(self.upper, upper)
        self._reached = np.maximum(self._reached, self._search.reached())

    def _choose(self) -> None:
        """The shortest way to a move that cannot be taken back and reaches `lower`, so that play gets on."""
        legal = records.legal_actions(self._view)
        known = [action for action in legal if self._reached[action] >= self.lower]
        self.action = next((action for action in known if action not in self.undoable), None)
        if self.action is not None:
            return
        for way in ways_out(self._view) if self.lower else ():
            if not self._has_root or self.positions >= self._limit:
                break
            node = self._search.add_move(way.view, way.action)
            self._search.narrow(node, self._until, floor=self.lower - 1)
            if self._search.bounds(node)[0] >= self.lower:
                self.action, self._reached[way.first] = way.first, self.lower
                return
        if known and self.lower:
            self.action = known[0]
        else:
            self.take_nearest_way_out()

    def take_nearest_way_out(self) -> None:
        """Whatever it is worth: the last resort, when the positions have run out."""
        onward = [action for action in records.legal_actions(self._view) if action not in self.undoable]
        if onward:
            self.action = max(onward, key=lambda action: self._reached[action])
            self.lower = min(self.lower, float(self._reached[self.action]))
        else:
            self.action = next((way.first for way in ways_out(self._view)), None)
            self.lower *= self.action is not None

    def after(self, action: int, search_it: bool) -> tuple[float, float]:
        if action in self.undoable:
            return self.lower, self.upper
        lower, upper = float(self._reached[action]), self.upper
        if search_it and lower < upper and self._has_root and self.positions < self._limit:
            node = self._search.add_move(self._view, action)
            self._search.narrow(node, self._until)
            found = self._search.bounds(node)
            lower, upper = max(lower, found[0]), min(upper, found[1])
        return min(lower, self.lower, upper), upper


def _goes_in_circles(plan: _Plan, limit: int) -> bool:
    """Follow a move that can be taken back, as the player will, until there is one that cannot.

    Exact plans always get there. Plans that were cut short might send each other back and forth. Then each
    view on the way finds that out for itself, and takes the nearest way out.
    """
    seen: set[bytes] = set()
    while plan.action is not None and plan.action in plan.undoable:
        view = plan.undoable[plan.action]
        if view.tobytes() in seen or len(seen) == _LONGEST_DETOUR:
            return True
        seen.add(view.tobytes())
        plan = _Plan(view, limit)
    return False
