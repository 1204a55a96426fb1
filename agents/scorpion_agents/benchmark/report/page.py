"""A report as one HTML page, with no script and nothing to load."""

from collections.abc import Sequence
from typing import NamedTuple

import jinja2

from scorpion_agents.benchmark.report import charts
from scorpion_agents.tables import Table, span
from scorpion_env import __version__

_MOST_PAIRS = 6  # beyond these, only neighbours in the ranking show at first


class Column(NamedTuple):
    heading: str
    cell: int
    has_interval: bool  # in the next cell, which the page sets under this one


def to_page(tables: Sequence[Table], notes: Sequence[str]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals.update(charts=charts, columns=_columns, neighbours=_neighbours, span=span)
    return templates.get_template("page.html").render(tables=tables, notes=notes, version=__version__)


def _columns(table: Table) -> list[Column]:
    is_interval = [heading == "95% CI" for heading in [*table.headings, ""]]
    return [
        Column(heading, index, is_interval[index + 1])
        for index, heading in enumerate(table.headings)
        if not is_interval[index]
    ]


def _neighbours(pairs: Table) -> Table:
    """Each agent with the next one down that it can be compared with, if all pairs are too many."""
    if len(pairs.cells) <= _MOST_PAIRS:
        return pairs
    rows = [row for row, cells in enumerate(pairs.cells) if not row or cells[0] != pairs.cells[row - 1][0]]
    return pairs._replace(
        cells=[pairs.cells[row] for row in rows], records=[pairs.records[row] for row in rows]
    )
