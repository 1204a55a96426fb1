"""A report as one HTML page, with no script and nothing to load."""

from collections.abc import Sequence
from typing import NamedTuple

import jinja2

from scorpion_agents.benchmark.report import charts
from scorpion_agents.tables import Table, span
from scorpion_env import __version__


class Column(NamedTuple):
    heading: str
    cell: int
    has_interval: bool  # Whether the next cell is an interval, which the page prints under this one.


def to_page(tables: Sequence[Table], notes: Sequence[str]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals.update(charts=charts, columns=_columns, span=span)
    return templates.get_template("page.html").render(tables=tables, notes=notes, version=__version__)


def _columns(table: Table) -> list[Column]:
    is_interval = [heading == "95% CI" for heading in [*table.headings, ""]]
    return [
        Column(heading, index, is_interval[index + 1])
        for index, heading in enumerate(table.headings)
        if not is_interval[index]
    ]
