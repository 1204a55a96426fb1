"""Games and verdicts as CSV rows, which can be read back even after a spreadsheet has saved them."""

import csv
import io
import re
import sys
from array import array
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from scorpion_agents.benchmark.played import ENDINGS, STATUSES, Played, Solved
from scorpion_env import action_from_text, action_to_text
from scorpion_env._util.files import read_lines
from scorpion_env.errors import InputError, brief, unknown
from scorpion_env.kernels import ACTIONS


class _OfDeal(Protocol):
    @property
    def deal(self) -> int: ...


Row = TypeVar("Row", bound=_OfDeal)

_MOVE_TEXTS = [action_to_text(action) for action in range(ACTIONS)]
_MOVES = {text: action for action, text in enumerate(_MOVE_TEXTS)}
COMMENT = re.compile(r"#(?!N/A|NAME\?|[A-Z/0]+!)")  # A spreadsheet's error, such as #REF!, is not a comment.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class RowFormat(NamedTuple, Generic[Row]):
    """The columns of a CSV file, and the conversions between a row and its cells."""

    columns: tuple[str, ...]
    to_cells: Callable[[Row], tuple[Any, ...]]
    from_cells: Callable[..., Row]
    optional: int = 0  # This many columns at the end are missing from format version 1.


def as_text_cell(text: str) -> str:
    """Escape the text, so that no spreadsheet takes it for a formula."""
    return "'" + text if text.lstrip().startswith(_FORMULA_STARTS) else text


def whole_cell(cell: str) -> int:
    """Parse an integer that may have thousands separators or end in `.0`, but refuse `1.000`."""
    if cell.isascii() and cell.isdigit() and len(cell) < 20:
        return int(cell)
    text = cell.strip().lstrip("'")
    match = re.fullmatch(r"([0-9]{1,19})(?:[.,]00?)?", text)
    if match:
        return int(match[1])
    if re.fullmatch(r"[0-9]{1,3}(([,_' \xa0\u202f])[0-9]{3}(\2[0-9]{3}){0,5}|(\.[0-9]{3}){2,6})", text):
        return int(re.sub(r"[^0-9]", "", text))
    raise InputError(f"{brief(cell)} is not a whole number written in full")


def word_cell(kind: str, cell: str, known: tuple[Any, ...]) -> Any:
    if cell in known:
        return sys.intern(cell)
    if cell.strip().lower() not in known:
        raise unknown(kind, cell, known)
    return cell.strip().lower()


def _played(
    deal: str, verdict: str, ending: str, microseconds: str, moves: str, note: str, failed: str, retried: str
) -> Played:
    try:
        actions = array("h", map(_MOVES.__getitem__, moves.split()))
    except KeyError:
        actions = array("h", map(action_from_text, moves.split()))
    status, end = word_cell("verdict", verdict, STATUSES), word_cell("ending", ending, ENDINGS)
    calls = (whole_cell(failed) if failed else 0, whole_cell(retried) if retried else 0)
    return Played(whole_cell(deal), status, end, whole_cell(microseconds), actions, note.strip(), *calls)


def moves_text(actions: Iterable[int]) -> str:
    return " ".join([_MOVE_TEXTS[action] for action in actions])


GAMES = RowFormat[Played](
    ("deal", "verdict", "ending", "cpu_microseconds", "moves", "note", "failed_calls", "retried_calls"),
    lambda game: (*game[:4], moves_text(game.actions), as_text_cell(game.note), *game[6:]),
    _played,
    optional=2,
)
VERDICTS = RowFormat[Solved](
    ("deal", "verdict", "positions"),
    tuple,
    lambda deal, verdict, positions: Solved(
        whole_cell(deal), word_cell("verdict", verdict, STATUSES), whole_cell(positions)
    ),
)


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def read_rows(path: Path, row_format: RowFormat[Row]) -> Iterator[Row]:
    """Yield the rows under the header, whatever the delimiter and the order of the columns."""
    lines, needed = read_lines(path), row_format.columns[: len(row_format.columns) - row_format.optional]
    for skipped, line in enumerate(lines, 1):  # noqa: B007
        header = [name.strip("\"' \xa0\n").lower().replace(" ", "_") for name in re.split(r"[,;\t|]", line)]
        if set(needed) <= set(header):
            break
    else:
        raise InputError(f"{path} has no header line with the columns {', '.join(needed)}")
    places = [header.index(column) if column in header else sys.maxsize for column in row_format.columns]
    reader = csv.reader(lines, delimiter=max(",;\t|", key=line.count), skipinitialspace=True)
    try:
        for cells in reader:
            if "".join(cells).strip() and not COMMENT.match(cells[0]):
                yield row_format.from_cells(*[cells[place] if place < len(cells) else "" for place in places])
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}, line {skipped + reader.line_num}: {error}") from None
