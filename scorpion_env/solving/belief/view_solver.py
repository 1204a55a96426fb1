"""Exact values and best moves for all the views of a game, from one search that is kept between calls."""

from collections.abc import Callable, Iterable

from scorpion_env._util import records
from scorpion_env.core import calls
from scorpion_env.core.arrays import Array
from scorpion_env.errors import InputError, UndecidedError, brief, require_flat, whole_number
from scorpion_env.rules import SCORPION
from scorpion_env.solving.belief.exact import DEFAULT_MAX_POSITIONS
from scorpion_env.solving.belief.reversible import irreversible_moves
from scorpion_env.solving.belief.search import MAX_LISTED, HonestSearch, count_unseen, unseen_cards
from scorpion_env.text.notation import to_action
from scorpion_env.text.refusal import refusal
from scorpion_env.view import View

# The solver's limits for one layout, in the order tried. The first keeps its table in the processor's cache.
_SOLVER_LIMITS = (1 << 12, 1 << 16, 1 << 20)


class ViewSolver:
    """Solve the views of a game exactly, for a player who cannot see the hidden cards.

    This class runs the search of `solve_view`, but it keeps the search graph, so the later views of a game
    cost much less than the first. It answers in whole numbers of layouts (determinizations). A view with `n`
    unseen cards has `n!` layouts, which are equally likely. No answer depends on the earlier calls.

    One solver can serve any number of games, under any rules, on one thread at a time. It stops on Ctrl-C.
    Every method raises `UndecidedError` in place of an inexact answer, and does so at once for a view with
    more than 10 unseen cards.

    Args:
        max_positions: The most positions that one call may search. The default is 20 million.

    Raises:
        InputError: If `max_positions` is below 1.
    """

    def __init__(self, *, max_positions: int = DEFAULT_MAX_POSITIONS) -> None:
        self._limit = whole_number("max_positions", max_positions, 1, 2**61)
        # A later view that the main graph lacks is solved in the side graph, so that the main one is kept.
        self._main, self._side = _KeptGraph(), _KeptGraph()

    def winnable(self, view: View) -> int:
        """Count the layouts that could be won if every card were known.

        Args:
            view: The position, as the player sees it.

        Returns:
            The number of winnable layouts.
        """
        return self._answer(view, lambda graph, *_: graph.winnable if graph.root == view else None)

    def wins(self, view: View, line: Iterable[int | str] = ()) -> int:
        """Count the layouts that the best policy wins, from a view or after some moves.

        Args:
            view: The position, as the player sees it.
            line: Moves to play first, as actions or as text. Only the last of them may reveal a card.

        Returns:
            The number of the view's layouts that are won by playing `line` and then the best policy.

        Raises:
            InputError: If `line` goes on after a reveal.
            IllegalMoveError: If a move of `line` is illegal.
        """
        require_flat("line", line)
        if not (actions := list(map(to_action, line))):
            return self._answer(view, _KeptGraph.wins)
        before = _before_last_move(_checked(view), actions)
        return self._answer(view, lambda graph, *start: graph.wins_after(*start, before, actions[-1]))

    def best_action(self, view: View) -> int:
        """Choose a move of the best policy.

        Among the best moves that cannot be undone, this is the one with the lowest action number. If all the
        best moves can be undone, it starts the shortest path to one that cannot. So play never loops, unless
        the game is lost and has no other moves.

        Args:
            view: The position, as the player sees it.

        Returns:
            The action.

        Raises:
            InputError: If the game is over.
        """
        if _checked(view).is_over:
            raise InputError("the game is over: there is no move to choose")
        return self._answer(view, lambda graph, *start: graph.best_action(*start, view))

    def _answer(self, view: View, ask: Callable[["_KeptGraph", int, int], int | None]) -> int:
        """Call `ask(graph, node, limit)` on a kept graph, and then on new ones until it returns an answer."""
        left = self._limit
        for graph in (self._main, self._side):
            if (node := graph.find(_checked(view))) is not None:
                start = graph.search.positions
                if (answer := ask(graph, node, start + left)) is not None:
                    return answer
                left -= graph.search.positions - start
        cards = set(unseen_cards(view._position).tolist())
        if len(cards) > MAX_LISTED:
            raise UndecidedError(
                f"a view with {len(cards)} unseen cards cannot be solved exactly; the most is {MAX_LISTED}"
            )
        graph = self._side if cards <= self._main.unseen else self._main
        for solver_limit in _SOLVER_LIMITS:
            if left <= 0:
                break
            node = graph.restart(view, cards, solver_limit, left)
            if node is not None and (answer := ask(graph, node, left)) is not None:
                return answer
            left -= graph.search.positions
        raise UndecidedError(
            f"this view of {view.rules} was not solved exactly within {self._limit:,} positions:\n"
            f"{view.to_text()}"
        )


class _KeptGraph:
    """A search of every layout of one view. Its methods return None if their answer would be inexact."""

    def __init__(self) -> None:
        self.search = HonestSearch(records.blank_positions(SCORPION), solver_limit=1)
        self.root: View | None = None
        self.unseen: set[int] = set()  # These are the root's unseen cards.
        self.winnable: int | None = None  # This is the number of the root's winnable layouts.
        self._nodes: dict[bytes, int] = {}

    def restart(self, view: View, unseen: set[int], solver_limit: int, limit: int) -> int | None:
        """Forget the graph, solve each layout of a new root, and return the root's node."""
        self.root, self.unseen = None, unseen  # An interrupted restart leaves a graph that finds nothing.
        node, kept = self.search.list_layouts(view._position, solver_limit, limit)
        if node is not None:
            self._nodes, self.winnable = {view.key(): node}, None if self.search.undecided else kept
            self.root = view
        return node

    def find(self, view: View) -> int | None:
        """Return a node that has the value and the winnable layouts of `view`, if there is one."""
        if self.root is None or self.root.rules != view.rules:
            return None
        if view.key() not in self._nodes and (node := self.search.find(view._position)) is not None:
            self._nodes[view.key()] = node
        return self._nodes.get(view.key())

    def wins(self, node: int, limit: int) -> int | None:
        if not self.search.is_done(node):
            self.search.narrow(node, limit)
        return _exact(*self.search.bounds(node))

    def wins_after(self, node: int, limit: int, view: Array, action: int) -> int | None:
        return _exact(*self.search.bounds_after(node, view, action, limit))

    def best_action(self, node: int, limit: int, view: View) -> int | None:
        if (wins := self.wins(node, limit)) is None:
            return None
        moves = irreversible_moves(view._position)
        if not wins:
            return next((move.first for move in moves), view.legal_actions()[0])
        for move in moves:
            lower, upper = self.search.bounds_after(node, move.view, move.action, limit, floor=wins - 1)
            if lower >= wins:
                after = view._position
                calls.play_if_legal(after, move.first)
                if count_unseen(after) == count_unseen(move.view):
                    self._nodes[after.tobytes()] = node  # The next view has the same value and layouts.
                return move.first
            # Passing over an undecided move would make the choice depend on earlier searches.
            if upper >= wins:
                break
        return None


def _exact(lower: float, upper: float) -> int | None:
    return int(lower) if lower == upper else None


def _checked(view: View) -> View:
    if not isinstance(view, View):
        raise InputError(f"ViewSolver takes a View, such as game.view(), not a {type(view).__name__}")
    return view


def _before_last_move(view: View, actions: list[int]) -> Array:
    """Check a line, and return the view in which its last move is played."""
    position = before = view._position
    unseen = count_unseen(position)
    for made, action in enumerate(actions):
        if count_unseen(position) < unseen:
            raise InputError(f"a line must end at its first reveal, which is move {made} of {brief(actions)}")
        before = records.from_bytes(position.tobytes())
        if not calls.play_if_legal(position, action):
            raise refusal(position, action)
    return before
