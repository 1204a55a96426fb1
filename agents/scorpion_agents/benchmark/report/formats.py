"""A report as Markdown, CSV, JSON or a page. Users' text stays text in each."""

import dataclasses
import html
import json
import os
import re
from pathlib import Path
from typing import Any

from scorpion_agents.benchmark.store.rows import as_text_cell, csv_text
from scorpion_agents.folders import refuse_stored
from scorpion_agents.tables import Table
from scorpion_env import InputError
from scorpion_env.errors import unknown
from scorpion_env.files import checked_path, write_atomic

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430 }
body { max-width: 58rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.2rem; font-size: 1.2rem }
div { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .6rem; text-align: right; border-bottom: 1px solid #dde2e8; white-space: nowrap }
th:first-child, td:first-child { text-align: left; white-space: normal }
img { max-width: 100%; margin-top: 1rem }
p { color: #556070 }
"""


_FORMATS = {".md": "markdown", ".csv": "csv", ".html": "html"}


@dataclasses.dataclass(frozen=True)
class Report:
    """What `report` returns."""

    tables: list[Table]
    notes: list[str]

    def to_json(self) -> dict[str, Any]:
        """Each kind of table as a list of records, and the notes."""
        tables: dict[str, Any] = {name: [] for name in ("leaderboard", "pairs", "seeds", "losses", "costs")}
        for table in self.tables:
            tables.setdefault(table.name, []).extend(table.records)
        return tables | {"notes": self.notes}

    def to_csv(self) -> dict[str, str]:
        """A CSV for each kind of table."""
        files = {}
        for name, records in self.to_json().items():
            if name != "notes" and records:
                rows = [_flat(record) for record in records]
                files[name] = csv_text([list(rows[0]), *(row.values() for row in rows)])
        return files

    def to_markdown(self) -> str:
        blocks = [
            f"## {_escaped(table.title)}\n\n{markdown_table(table)}\n\n{_escaped(table.note)}"
            for table in self.tables
        ]
        return "\n\n".join([*blocks, *map(_escaped, self.notes)]) + "\n"

    def to_html(self) -> str:
        """One page that loads nothing from anywhere."""
        return _page(self)

    def save(self, path: str | os.PathLike[str], *, format: str | None = None) -> list[Path]:
        """Write Markdown, CSV or HTML, by `format` or the file's suffix. Return the files written."""
        out = checked_path(path)
        style = format or _FORMATS.get(out.suffix.lower())
        if style is None:
            raise InputError("a report's file needs a name that ends in .md, .csv or .html, or a format")
        if style not in _FORMATS.values():
            raise unknown("format", style, _FORMATS.values())
        texts = self.to_csv() if style == "csv" else {"leaderboard": getattr(self, f"to_{style}")()}
        files = [out if name == "leaderboard" else out.with_stem(f"{out.stem}-{name}") for name in texts]
        for file in files:
            refuse_stored(file)
        for file, text in zip(files, texts.values(), strict=True):
            write_atomic(file, text)
        return files


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if key.endswith("ci95"):
            flat[f"{key}_low"], flat[f"{key}_high"] = value or (None, None)
        else:
            flat[key] = (
                json.dumps(value)
                if isinstance(value, dict)
                else as_text_cell(value)
                if isinstance(value, str)
                else value
            )
    return flat


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|~!$])", r"\\\1", html.escape(" ".join(text.split()), quote=False))


def markdown_table(table: Table) -> str:
    rule = "|---|" + "--:|" * (len(table.headings) - 1)
    heading, *rows = ("| " + " | ".join(map(_escaped, row)) + " |" for row in [table.headings, *table.cells])
    return "\n".join([heading, rule, *rows])


def _page(report: Report) -> str:
    from scorpion_agents.benchmark.report.plots import plot_as_data_url

    def row(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = [f"<p>{html.escape(note)}</p>" for note in report.notes]
    for table in report.tables:
        rows = "\n".join([row("th", table.headings), *(row("td", cells) for cells in table.cells)])
        body += [
            f"<h2>{html.escape(table.title)}</h2>",
            f"<div><table>{rows}</table></div>",
            f"<p>{html.escape(table.note)}</p>",
        ]
        if picture := plot_as_data_url(table):
            body.append(f'<img alt="A plot of the table above" src="{picture}">')
    head = (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>Scorpion benchmark</title>\n<style>{_STYLE}</style>\n<h1>Scorpion benchmark</h1>"
    )
    return "\n".join([head, *body, "</html>\n"])
