"""Reading deal numbers as people write them: as a range, or in a file from an editor or a spreadsheet."""

import csv
import os
import re
from collections.abc import Iterator
from pathlib import Path

from scorpion_agents.benchmark.store.rows import COMMENT, whole_cell
from scorpion_env._util.files import read_text
from scorpion_env.errors import InputError, brief, whole_number

MAX_DEAL_LIST_BYTES = 32 * 1024**2
_HEADERS = {"deal", "deals", "deal number", "deal_number"}
_WORD = re.compile(r'"([^"]*)"|([^\s,;"]+)')
# This matches numbers after the word "deals", or a number whose first digits were mistyped as letters.
_HOLDS_DEALS = re.compile(r"deals?\W+[0-9][\d\s,;]*$|^\W*[^\W\d]{1,2}[,_]?[0-9][\w\s,;]*\W*$", re.IGNORECASE)
_TABLE = "this looks like a table; head the column to use with 'deal', and put commas or tabs between columns"


def read_deals(argument: str, base: Path) -> range | list[int]:
    """Read `FIRST-LAST` with both ends included, a single number, or a file relative to `base`."""
    match = re.fullmatch(r"\s*([0-9][0-9,_]{0,30})(?:\s*[-\u2013]\s*([0-9][0-9,_]{0,30}))?\s*", argument)
    if not match or (not match[2] and "," in argument):
        if not os.path.exists(base / argument):  # noqa: PTH110 (`Path.exists` raises for a long name.)
            raise InputError(f"{brief(argument)} is not a range such as 0-999, fresh:N or a file")
        return read_file(base / argument)
    first, last = whole_cell(match[1]), whole_cell(match[2] or match[1])
    if first > last:
        raise InputError(f"the range {argument} runs backwards")
    return range(first, last + 1)


def read_file(path: Path) -> list[int]:
    """Read a list of numbers, which may have a title, or else the column headed `deal` of a table."""
    text, number = read_text(path, MAX_DEAL_LIST_BYTES), 0

    def lines() -> Iterator[str]:
        nonlocal number
        for number, whole in enumerate(text.split("\n"), 1):  # noqa: B007
            line = COMMENT.split(whole)[0].strip(" \ufeff\u200b\xa0")
            if line.strip(',;\t" '):
                yield line + "\n"

    try:
        deals = list(_read_lines(lines()))
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}, line {number}: {error}") from None
    if not deals:
        raise InputError(f"{path} holds no deal numbers")
    return deals


def _read_lines(lines: Iterator[str]) -> Iterator[int]:
    width, started, headed = 0, False, False  # `width` is the number of words on the previous line.
    for line in lines:
        words = [quoted or bare for quoted, bare in _WORD.findall(line.replace("\xa0", "_"))]
        if not started and _is_title(line):
            delimiter = max(",;\t|", key=line.count)
            cells = [cell.strip("\"' \xa0\n").lower() for cell in line.split(delimiter)]
            started = bool(_HEADERS & set(cells))
            if started and len(cells) > 1:
                yield from _read_column(lines, delimiter, cells)
            headed = sum(map(bool, cells)) > 1 or '"' in line or (words[0].lower() == "deal" and not started)
            width = 0 if words[-1].lower() == "deals" else len(words)
        else:
            started, words = True, _numbers(line, words)
            if len(words) > 1 and (headed or len(words) == width):
                raise InputError(f"{_TABLE}; or write one deal a line")
            width = len(words)
            yield from map(_deal, words)


def _is_title(line: str) -> bool:
    """Return whether the line starts with a word. Raise an error if it might also hold a mistyped deal."""
    if not re.match(r"""[\s,;"']*(?!pysol:)[^\W\d]""", line, re.IGNORECASE):
        return False
    if _HOLDS_DEALS.search(line):
        raise InputError(f"{brief(line.strip())} could be a title or deals; write the numbers alone")
    return True


def _read_column(lines: Iterator[str], delimiter: str, heading: list[str]) -> Iterator[int]:
    place = next(place for place, cell in enumerate(heading) if cell in _HEADERS)
    for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        if "".join(row[len(heading) :]).strip():
            raise InputError(f"this row has {len(row)} cells, but the header has {len(heading)}")
        if {cell.strip(" :").lower() for cell in row} & {"total", "sum"}:
            raise InputError("this looks like a row of totals; delete it")
        yield _deal(row[place] if place < len(row) else "")


def _numbers(line: str, words: list[str]) -> list[str]:
    """Return the line's numbers as text, and refuse separators that could also be thousands separators."""
    line = line.strip(",;\t \n")
    grouped = re.fullmatch(r"[1-9][0-9]{0,2}((?:,[0-9]{3})+|(?: [0-9]{3})+)", line)
    padded = any(re.fullmatch(r"0[0-9]{1,2}", word) for word in words[1:])  # Nobody lists a deal as 000.
    if grouped and padded:
        return [line]
    if padded or (grouped and ("," in line or len(words[0]) < 3)):
        raise InputError(
            f"{brief(line)} could be one number or several; write one deal a line, with no separators"
        )
    return [word for word in words if word.strip()]


def _deal(cell: str) -> int:
    return whole_number("a deal number", whole_cell(cell), 0)
