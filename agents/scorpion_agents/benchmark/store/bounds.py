"""The rows of a stored bound. Each has a checksum, because repeating its search would be too slow."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from scorpion_agents.benchmark.played import STATUSES, Status
from scorpion_agents.benchmark.store.rows import RowFormat, whole_cell, word_cell
from scorpion_env.errors import InputError

BOUNDS_FILE = "bounds.csv"


class Bounded(NamedTuple):
    """The result of `bound_game` for one deal, with its CPU time. `cut_short` is 0 or 1."""

    deal: int
    verdict: Status
    layouts: int = 0
    wins: int = 0
    undecided: int = 0
    cut_short: int = 0
    positions: int = 0
    microseconds: int = 0
    checksum: str = ""


def signed(row: Bounded, settings: str) -> Bounded:
    digest = hashlib.sha256(repr((settings, *row[:-1])).encode()).hexdigest()
    return row._replace(checksum="x" + digest[:16])  # The letter stops a spreadsheet from seeing a number.


def check_rows(path: Path | None, rows: Sequence[Bounded], settings: str) -> None:
    for row in rows:
        if row != signed(row, settings):
            raise InputError(
                f"{path}, deal {row.deal}: the row does not match its checksum; "
                "was it edited, or made with other settings?"
            )


def _bounded(deal: str, verdict: str, *cells: str) -> Bounded:
    status = word_cell("verdict", verdict, STATUSES)
    layouts, wins, undecided, cut_short, positions, microseconds = map(whole_cell, cells[:-1])
    checksum = cells[-1].strip().lower()
    return Bounded(
        whole_cell(deal), status, layouts, wins, undecided, cut_short, positions, microseconds, checksum
    )


BOUNDS = RowFormat[Bounded]((*Bounded._fields[:-2], "cpu_microseconds", "checksum"), tuple, _bounded)
