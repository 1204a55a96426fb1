"""The moves that can be taken back at once: shifts, and in Wasp those between a target and a gap.

They do not change a view's worth, and they are the only moves with which play can go round in circles.
"""

import collections
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scorpion_env._util import records
from scorpion_env.core import calls
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import COLUMNS, DEAL, DECK

_MOST_VIEWS = 2000


class WayOut(NamedTuple):
    first: int  # the first move on the shortest way there
    view: Array
    action: int  # a move from that view which cannot be taken back


def undoable_moves(view: Array) -> dict[int, Array]:
    """Each such move, and the view after it."""
    (position,), found = view, {}
    for action in records.legal_actions(view):
        card, column = divmod(action, COLUMNS)
        if action == DEAL:
            continue
        on_table, into_gap = position.row_of[card] == 0, position.height[column] == 0
        if position.any_fills_gap:
            can_return = (int(position.built) >> card) & 1 or (on_table and (into_gap or not _is_tidy(view)))
        else:
            can_return = on_table and into_gap
        if can_return:
            after = records.from_bytes(view.tobytes())
            calls.play_if_legal(after, action)
            if after["lifted"][0] == position.lifted:
                found[action] = after
    return found


def _is_tidy(view: Array) -> bool:
    """Whether every column is one run. Joining them wins, so a join need never be taken back."""
    (position,) = view
    tops = np.count_nonzero(position.height)
    return not (position.undealt or position.hidden.any()) and int(position.built).bit_count() + tops == DECK


def ways_out(view: Array) -> Iterator[WayOut]:
    """The other moves, here and wherever undoable moves lead, the nearest first."""
    waiting: collections.deque[tuple[int | None, Array]] = collections.deque([(None, view)])
    seen = {view.tobytes()}
    while waiting:
        first, here = waiting.popleft()
        undoable = undoable_moves(here)
        for action in records.legal_actions(here):
            start = action if first is None else first
            if action not in undoable:
                yield WayOut(start, here, action)
            elif len(seen) < _MOST_VIEWS and (key := undoable[action].tobytes()) not in seen:
                seen.add(key)
                waiting.append((start, undoable[action]))
