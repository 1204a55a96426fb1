"""Reversible moves: shifts of a whole column and, in Wasp, moves between a target and an empty column.

A reversible move can be undone by the next move, so it does not change the value of a view. Play can only
return to an earlier position through such moves.
"""

import collections
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scorpion_env._util import records
from scorpion_env.core import calls
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import COLUMNS, DEAL, DECK

_MAX_VIEWS = 2000  # `irreversible_moves` visits at most this many views.


class IrreversibleMove(NamedTuple):
    first: int  # the first move on the shortest path to `view`, or `action` if that path is empty
    view: Array
    action: int  # an irreversible move in `view`


def reversible_moves(view: Array) -> dict[int, Array]:
    """Return a dict from each reversible action to the view after it."""
    (position,), found = view, {}
    for action in records.legal_actions(view):
        card, column = divmod(action, COLUMNS)
        if action == DEAL:
            continue
        is_first, to_empty = position.row_of[card] == 0, position.height[column] == 0
        can_return = is_first and to_empty
        if position.any_fills_gap and not can_return:
            # The card can go back to its target, or back to the column that it leaves empty.
            can_return = (int(position.built) >> card) & 1 or (is_first and not _has_only_runs(view))
        if can_return:
            after = records.from_bytes(view.tobytes())
            calls.play_if_legal(after, action)
            if after["lifted"][0] == position.lifted:
                found[action] = after
    return found


def _has_only_runs(view: Array) -> bool:
    """Return whether every column is a single run. Joining the runs then wins, so a join is progress."""
    (position,) = view
    runs = np.count_nonzero(position.height)
    return not (position.undealt or position.hidden.any()) and int(position.built).bit_count() + runs == DECK


def irreversible_moves(view: Array) -> Iterator[IrreversibleMove]:
    """Yield the irreversible moves of every view that reversible moves can reach, nearest first."""
    waiting: collections.deque[tuple[int | None, Array]] = collections.deque([(None, view)])
    seen = {view.tobytes()}
    while waiting:
        first, here = waiting.popleft()
        reversible = reversible_moves(here)
        for action in records.legal_actions(here):
            start = action if first is None else first
            if action not in reversible:
                yield IrreversibleMove(start, here, action)
            elif len(seen) < _MAX_VIEWS and (key := reversible[action].tobytes()) not in seen:
                seen.add(key)
                waiting.append((start, reversible[action]))
