"""The loop guard, which keeps an agent from repeating positions until the step limit.

The guard forbids a return to an earlier view, and limits two kinds of move that can be undone: *shifting* a
whole column into an empty column, and *breaking* a pair by taking a card off its target, which only Wasp
allows. The moves of the released agents depend on these limits, so they must not change.
"""

import numpy as np

from scorpion_agents.policies.moves import list_all, mark_reversible
from scorpion_env import kernels
from scorpion_env.kernels import MAX_MOVES, POSITION, Array, kernel, local, record

_MAX_SHIFTS = 2  # This limits consecutive shifts.
_MAX_BREAKS = 3  # This limits the pairs broken between two reveals.
_ILLEGAL, _IRREVERSIBLE, _REVERSIBLE = range(3)
_LEGAL_MOVES = record(("actions", np.int16, MAX_MOVES))

# A move's kind, whether it shifts a column, whether it breaks a pair, the number of face-down cards before
# it, and the hashes of the views before and after it. A plain tuple is the quickest to return from a kernel.
_Move = tuple[int, bool, bool, int, int, int]


@kernel
def _inspect(position: Array, action: int) -> _Move:
    """Describe an action by its effect on the view. Only the kind is given unless it is reversible."""
    view, actions = local(POSITION), local(_LEGAL_MOVES).actions
    kernels.copy(view, position[0])
    kernels.hide(view)
    is_legal = False
    for index in range(kernels.list_moves(view, actions)):
        is_legal |= actions[index] == action
    if not is_legal:
        return _ILLEGAL, False, False, 0, 0, 0
    if not kernels.is_reversible(view, action):
        return _IRREVERSIBLE, False, False, 0, 0, 0
    shifts, breaks = kernels.is_shift(view, action), kernels.breaks_pair(view, action)
    hidden, before = kernels.hidden_count(view), kernels.hash_position(view)
    kernels.play(view, action)
    return _REVERSIBLE, shifts, breaks, hidden, before, kernels.hash_position(view)


class LoopGuard:
    """The loop guard for one game. Its methods take a view or a game, and ignore the hidden cards."""

    def __init__(self) -> None:
        self._visited: set[int] = set()  # The hashes of the views visited since the last irreversible move.
        self._shifts = self._breaks = self._hidden = 0

    @property
    def is_empty(self) -> bool:
        return not (self._visited or self._breaks)

    def choose(self, view: Array, actions: Array, scores: Array) -> int:
        """Return and record the best allowed move, or the best move if none is allowed."""
        action = int(actions[scores.argmax()])
        if not self._record_if_allowed(view, action):
            return self._replace(view, action, actions[np.argsort(-scores, kind="stable")])
        return action

    def confirmed(self, view: Array, action: int) -> int:
        """Record and return the action, or the first allowed move if the action is forbidden.

        An illegal action is returned unchanged, so that the caller can report it.
        """
        if not self._record_if_allowed(view, action):
            return self._replace(view, action, list_all(view).actions)
        return action

    def narrowed(self, view: Array, mask: Array) -> Array:
        """Return the mask without the forbidden moves, unless no move would be left."""
        if self.is_empty:
            return mask
        allowed = mask.copy()
        for action in mask.nonzero()[0].tolist():
            allowed[action] = not self._forbids(_inspect(view, action))
        return allowed if np.count_nonzero(allowed) else mask

    def _record_if_allowed(self, view: Array, action: int) -> bool:
        move = _inspect(view, action)
        if move[0] == _IRREVERSIBLE:
            self._visited.clear()
            self._shifts = 0
        elif move[0] == _REVERSIBLE:
            if self._forbids(move):
                return False
            self._record(move)
        return True

    def _replace(self, view: Array, action: int, ranked: Array) -> int:
        """Record and return the first allowed move of `ranked`, or else the forbidden `action`."""
        for other in ranked.tolist():
            if self._record_if_allowed(view, other):
                return int(other)
        self._record(_inspect(view, action))
        return action

    def _forbids(self, move: _Move) -> bool:
        kind, shifts, breaks, hidden, _, after = move
        if kind != _REVERSIBLE:
            return False
        if hidden != self._hidden:  # A card has been revealed, so pairs may be broken again.
            self._hidden, self._breaks = hidden, 0
        return (
            (shifts and self._shifts >= _MAX_SHIFTS)
            or (breaks and self._breaks >= _MAX_BREAKS)
            or after in self._visited
        )

    def _record(self, move: _Move) -> None:
        """Record a reversible move."""
        _, shifts, breaks, _, before, _ = move
        self._visited.add(before)
        self._breaks += breaks
        self._shifts = self._shifts + 1 if shifts else 0


class LoopGuards:
    """The loop guards for a batch of games, by slot. A guard is stored only while it remembers something."""

    def __init__(self) -> None:
        self._guards: dict[int, LoopGuard] = {}

    def concerned(self, views: Array, slots: Array, actions: Array) -> Array:
        """Return whether each slot's guard has to see its action. The action -1 stands for no move."""
        reversible = np.empty(len(views), np.bool_)
        mark_reversible(views, actions, reversible)
        concerned: Array = reversible | (self._watched(slots) & (actions >= 0))
        return concerned

    def _watched(self, slots: Array) -> Array:
        return np.fromiter(map(self._guards.__contains__, slots.tolist()), np.bool_, len(slots))

    def choose(self, slot: int, view: Array, actions: Array, scores: Array) -> int:
        action = self._guard(slot).choose(view, actions, scores)
        self._drop_if_empty(slot)
        return action

    def narrowed(self, views: Array, slots: Array, masks: Array) -> Array:
        """Return what `LoopGuard.narrowed` does, for each game."""
        allowed = np.array(masks, np.bool_)
        for row in np.flatnonzero(self._watched(slots)).tolist():
            allowed[row] = self._guards[int(slots[row])].narrowed(views[row : row + 1], masks[row])
        return allowed

    def confirmed(self, views: Array, slots: Array, actions: Array) -> Array:
        """Return what `LoopGuard.confirmed` does, for each game."""
        confirmed = actions.copy()
        for row in np.flatnonzero(self.concerned(views, slots, actions)).tolist():
            slot = int(slots[row])
            confirmed[row] = self._guard(slot).confirmed(views[row : row + 1], int(actions[row]))
            self._drop_if_empty(slot)
        return confirmed

    def _guard(self, slot: int) -> LoopGuard:
        return self._guards.setdefault(slot, LoopGuard())

    def _drop_if_empty(self, slot: int) -> None:
        if self._guards[slot].is_empty:
            del self._guards[slot]
