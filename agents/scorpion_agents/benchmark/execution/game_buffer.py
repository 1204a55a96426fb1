"""The buffer that records the games of one job while they are played.

The buffer is a single NumPy record, so it can be shared through a file and outlive a killed process.
"""

import functools
from array import array
from typing import Any

import numpy as np

from scorpion_agents._util.text import printable
from scorpion_agents.benchmark.execution.failures import describe
from scorpion_agents.benchmark.played import ENDINGS, Ending, Played, Status
from scorpion_env import STEP_LIMIT
from scorpion_env.kernels import Array

UNFINISHED = 0  # The code of any other ending is 1 more than its index in ENDINGS.
_LONGEST_NOTE = 300

_COLUMNS = {
    "deadline": np.float64,  # Row 0 holds the time limit of the call in progress, or 0 between calls.
    "in_call": np.bool_,
    "ending": np.int8,
    "steps": np.int16,
    "failed_calls": np.int32,
    "retried_calls": np.int32,
    "seconds": np.float64,
    "actions": np.dtype((np.int16, STEP_LIMIT)),
    "note": f"U{_LONGEST_NOTE}",
}


def buffer_type(games: int) -> np.dtype[Any]:
    """Return the dtype. Each column is contiguous, so the large and rarely written notes use no memory."""
    return np.dtype([(name, kind, (games,)) for name, kind in _COLUMNS.items()], align=True)


def new_buffer(games: int) -> Array:
    return np.zeros((), buffer_type(games))


def code(ending: Ending) -> int:
    return ENDINGS.index(ending) + 1


def forfeit(buffer: Array, rows: Array | int, ending: Ending, note: str) -> None:
    buffer["note"][rows] = printable(" ".join(note.split())[:_LONGEST_NOTE])
    buffer["ending"][rows] = code(ending)


def forfeit_to_error(buffer: Array, rows: Array | int, error: BaseException) -> None:
    forfeit(buffer, rows, "error", describe(error))


def finished_games(buffer: Array, deals: list[int], verdicts: list[Status]) -> list[Played]:
    steps, notes = buffer["steps"].astype(np.int64), [""] * len(deals)
    longest = steps.max(initial=0)
    moves = array("h", buffer["actions"][:, :longest][np.arange(longest) < steps[:, None]].tobytes())
    for row in np.flatnonzero(buffer["ending"] >= code("illegal")).tolist():
        notes[row] = str(buffer["note"][row])
    ends = steps.cumsum().tolist()
    columns = (
        deals,
        verdicts,
        [ENDINGS[ending - 1] for ending in buffer["ending"].tolist()],
        (buffer["seconds"] * 1e6).round().astype(np.int64).tolist(),
        [moves[start:end] for start, end in zip([0, *ends], ends, strict=False)],
        notes,
        buffer["failed_calls"].tolist(),
        buffer["retried_calls"].tolist(),
    )
    # This is twice as fast as `Played._make`, which matters when the policy is quick.
    return list(map(functools.partial(tuple.__new__, Played), zip(*columns, strict=True)))
