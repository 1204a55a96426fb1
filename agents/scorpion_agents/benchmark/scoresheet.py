"""The games of one job while they are played. It is one array, so that it can outlive a killed process."""

import numpy as np

from scorpion_agents.benchmark.played import ENDINGS, Ending, Played, Status
from scorpion_agents.text import printable
from scorpion_env import STEP_LIMIT
from scorpion_env.kernels import Array

UNFINISHED = 0  # any other ending is 1 more than its place in ENDINGS
_LONGEST_NOTE = 300

SHEET = np.dtype(
    [
        ("deadline", np.float64),  # in row 0 alone: when the call in progress overruns, or 0
        ("in_call", np.bool_),
        ("ending", np.int8),
        ("steps", np.int16),
        ("failed_calls", np.int32),
        ("retried_calls", np.int32),
        ("seconds", np.float64),
        ("actions", np.int16, STEP_LIMIT),
        ("note", f"U{_LONGEST_NOTE}"),
    ],
    align=True,
)


def code(ending: Ending) -> int:
    return ENDINGS.index(ending) + 1


def forfeit(sheet: Array, rows: Array | int, ending: Ending, note: str) -> None:
    sheet["note"][rows] = printable(" ".join(note.split())[:_LONGEST_NOTE])
    sheet["ending"][rows] = code(ending)


def forfeit_to_error(sheet: Array, rows: Array | int, error: BaseException) -> None:
    forfeit(sheet, rows, "error", f"{type(error).__name__}: {error}")


def games_on(sheet: Array, deals: list[int], verdicts: list[Status]) -> list[Played]:
    steps, notes = sheet["steps"].astype(np.int64), [""] * len(sheet)
    moves = tuple(sheet["actions"][np.arange(STEP_LIMIT) < steps[:, None]].tolist())
    for row in np.flatnonzero(sheet["ending"] >= code("illegal")).tolist():
        notes[row] = str(sheet["note"][row])
    ends = steps.cumsum().tolist()
    columns = (
        deals,
        verdicts,
        [ENDINGS[ending - 1] for ending in sheet["ending"].tolist()],
        (sheet["seconds"] * 1e6).round().astype(np.int64).tolist(),
        [moves[start:end] for start, end in zip([0, *ends], ends, strict=False)],
        notes,
        sheet["failed_calls"].tolist(),
        sheet["retried_calls"].tolist(),
    )
    return list(map(Played._make, zip(*columns, strict=True)))
