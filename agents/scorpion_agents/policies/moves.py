"""Python entry points to the kernels that list and inspect moves.

Throughout the agents' code, a `view` is a `POSITION` array of length one, and `views` is a longer one.
"""

from typing import NamedTuple

import numpy as np

from scorpion_env import Games, kernels
from scorpion_env.kernels import Array, kernel


class Moves(NamedTuple):
    """The legal moves of many views, concatenated. View `i` has `actions[starts[i] : starts[i + 1]]`."""

    starts: Array  # int64 (views + 1,)
    actions: Array  # int16 (moves,)

    def rows(self) -> Array:
        """Return the index of each move's view, as int64 of shape `(moves,)`."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


class Preview(NamedTuple):
    """The effects of one move.

    Attributes:
        after: The view after the move, in which a card that the move reveals is still unknown.
        shifts: Whether it moves a whole column into an empty column.
        breaks_pair: Whether it takes a card off its target.
        reveals: Whether it turns up a face-down card in a column.
    """

    after: Array
    shifts: bool
    breaks_pair: bool
    reveals: bool


@kernel
def argmax(scores: Array, count: int) -> int:
    """Return the index of the first of the highest of `count` scores, or 0 if `count` is 0."""
    best = 0
    for index in range(1, count):
        best = index if scores[index] > scores[best] else best
    return best


@kernel
def _list_all(views: Array, starts: Array, actions: Array) -> None:
    for index in range(len(views)):
        starts[index + 1] = starts[index] + kernels.list_moves(views[index], actions[starts[index] :])


def list_all(views: Array) -> Moves:
    starts, actions = np.zeros(len(views) + 1, np.int64), np.empty(len(views) * kernels.MAX_MOVES, np.int16)
    _list_all(views, starts, actions)
    return Moves(starts, actions[: starts[-1]])


@kernel
def _preview(views: Array, action: int, afters: Array) -> tuple[bool, bool, bool]:
    view, after = views[0], afters[0]
    kernels.copy(after, view)
    kernels.play(after, action)
    return (
        kernels.is_shift(view, action),
        kernels.breaks_pair(view, action),
        kernels.hidden_count(after) < kernels.hidden_count(view),
    )


def preview(view: Array, action: int) -> Preview:
    """Return the effects of a legal action, without changing the view."""
    after = np.empty(1, kernels.POSITION)
    return Preview(after, *_preview(view, action, after))


@kernel
def count_cards(view: Array) -> tuple[int, int]:
    """Return the number of face-down cards in the columns, and the number of unseen cards in all."""
    return kernels.hidden_count(view[0]), kernels.unseen_count(view[0])


@kernel
def mark_reversible(views: Array, actions: Array, marks: Array) -> None:
    """Write whether each view's action can be undone. An action may be -1."""
    for index in range(len(views)):
        marks[index] = actions[index] >= 0 and kernels.is_reversible(views[index], actions[index])


@kernel
def _mark_deadlocked(games: Array, lost: Array) -> None:
    for index in range(len(games)):
        lost[index] = kernels.is_deadlocked(games[index])


def deadlocked(games: Games) -> Array:
    """Return whether the order of the cards alone proves each game lost."""
    lost = np.empty(len(games), np.bool_)
    _mark_deadlocked(kernels.to_positions(games), lost)
    return lost
