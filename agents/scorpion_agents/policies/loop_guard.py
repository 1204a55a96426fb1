"""The loop guard, which keeps an agent from repeating positions until the step limit.

The guard forbids a return to an earlier view, and limits two kinds of move that can be undone: *shifting* a
whole column into an empty column, and *breaking* a pair by taking a card off its target, which only Wasp
allows. The moves of the released agents depend on these limits, so they must not change.
"""

import numpy as np

from scorpion_agents.policies.moves import Preview, count_cards, list_all, mark_reversible, preview
from scorpion_env.kernels import Array

_MAX_SHIFTS = 2  # This limits consecutive shifts.
_MAX_BREAKS = 3  # This limits the pairs broken between two reveals.


class LoopGuard:
    """The loop guard for one game."""

    def __init__(self) -> None:
        self._visited: set[bytes] = set()  # The views visited since the last irreversible move.
        self._shifts = self._breaks = self._hidden = 0

    @property
    def is_empty(self) -> bool:
        return not (self._visited or self._breaks)

    def choose(self, view: Array, actions: Array, scores: Array) -> int:
        """Return and record the best allowed move, or the best move if none is allowed."""
        action = int(actions[scores.argmax()])
        move = preview(view, action)
        if move.reversible and not self.allows(view, move):
            ranked = actions[np.argsort(-scores, kind="stable")].tolist()
            action = next((other for other in ranked if self.allows(view, preview(view, other))), action)
            move = preview(view, action)
        self._record(view, move)
        return action

    def allows(self, view: Array, move: Preview) -> bool:
        self._reset_breaks_on_reveal(view)
        return not (
            (move.shifts and self._shifts >= _MAX_SHIFTS)
            or (move.breaks_pair and self._breaks >= _MAX_BREAKS)
            or move.after.tobytes() in self._visited
        )

    def _record(self, view: Array, move: Preview) -> None:
        if move.reversible:
            self._reset_breaks_on_reveal(view)
            self._visited.add(view.tobytes())
            self._breaks += move.breaks_pair
        else:
            self._visited.clear()
        self._shifts = self._shifts + 1 if move.shifts else 0

    def _reset_breaks_on_reveal(self, view: Array) -> None:
        if (hidden := count_cards(view)[0]) != self._hidden:
            self._hidden, self._breaks = hidden, 0


class LoopGuards:
    """The loop guards for a batch of games, by slot. A guard is stored only while it remembers something."""

    def __init__(self) -> None:
        self._guards: dict[int, LoopGuard] = {}

    def watched(self, slots: Array) -> Array:
        """Return whether each slot's guard remembers anything."""
        return np.isin(slots, list(self._guards))

    def choose(self, slot: int, view: Array, actions: Array, scores: Array) -> int:
        guard = self._guards.setdefault(slot, LoopGuard())
        action = guard.choose(view, actions, scores)
        if guard.is_empty:
            del self._guards[slot]
        return action

    def narrowed(self, views: Array, slots: Array, masks: Array) -> Array:
        """Return the masks without the forbidden moves. A mask that would become empty is unchanged."""
        allowed = np.array(masks, np.bool_)
        for row in np.flatnonzero(self.watched(slots)).tolist():
            guard, view = self._guards[int(slots[row])], views[row : row + 1]
            legal = np.flatnonzero(masks[row])
            permitted = [guard.allows(view, preview(view, action)) for action in legal.tolist()]
            allowed[row, legal] = permitted if any(permitted) else True
        return allowed

    def confirmed(self, views: Array, slots: Array, actions: Array) -> Array:
        """Record and return the actions, replacing a forbidden one with the first allowed move.

        Illegal actions are returned unchanged, so that the caller can report them.
        """
        moves, confirmed = list_all(views), actions.copy()
        rows = moves.rows()
        rows = rows[moves.actions == actions[rows]]  # These are the rows whose action is legal.
        reversible = np.empty(len(rows), np.bool_)
        mark_reversible(views, rows, actions[rows], reversible)
        for row in rows[reversible | self.watched(slots[rows])].tolist():
            legal = moves.actions[moves.starts[row] : moves.starts[row + 1]]
            scores = np.where(legal == actions[row], 1, 0)
            confirmed[row] = self.choose(int(slots[row]), views[row : row + 1], legal, scores)
        return confirmed
