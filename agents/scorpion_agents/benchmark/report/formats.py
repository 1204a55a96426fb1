"""`Report`, which writes its tables as Markdown, CSV, JSON, HTML or LaTeX, and draws its figures."""

import dataclasses
import html
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from scorpion_agents._util.folders import refuse_stored
from scorpion_agents._util.report_files import file_format
from scorpion_agents.benchmark.report.curves import LearningCurves
from scorpion_agents.benchmark.report.latex import to_latex
from scorpion_agents.benchmark.store.rows import as_text_cell, csv_text
from scorpion_agents.tables import FIGURE_KINDS, PICTURE_FORMATS, Table, span
from scorpion_env import InputError, UndecidedError, __version__
from scorpion_env._util.files import checked_path, write_atomic
from scorpion_env.errors import unknown
from scorpion_env.kernels import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from scorpion_agents.benchmark.report.figures import Panel

# JSON has the first of these groups of tables even if they are empty, and the extras only if they are not.
_ALWAYS_EXPORTED = ("leaderboard", "pairs", "methods", "seeds", "losses", "costs")
_EXTRAS = (
    "method_scores",
    "curves",
    "run_curves",
    "bounds",
    "regrets",
    "gaps",
    "risk_pairs",
    "risk_stages",
)
# A CSV file that starts like this is taken to be part of an earlier report.
_CSV_HEADERS = (b"agent,", b"agents,runs,", b"method,runs,", b"first,second,", b"rules,layouts,")
_NOT_FOR_PAPERS = ("seeds", "losses", "costs", "risk_stages")


@dataclasses.dataclass(frozen=True)
class Report:
    """The result of `report`: tables, figures and scores.

    Attributes:
        tables: The tables as they are printed. `to_json` gives the same results as numbers.
        notes: Sentences on what was verified, and on any faults and caveats.
    """

    tables: list[Table]
    notes: list[str]
    # These have defaults because a report that an earlier release pickled lacks some of them.
    _whole: tuple[Table, ...] = ()  # JSON and CSV give these in place of the printed tables of their names.
    _curves: tuple[LearningCurves, ...] = ()
    _rankings: tuple[Table, ...] = ()
    _scores: tuple[dict[str, list[float] | None], ...] = ()

    def scores(self) -> dict[str, Array]:
        """Return each method's shares of the winnable deals, in the layout that rliable takes.

        A task is a set of deals under one set of rules. Tasks are in the order of the sources, and runs are
        in the order of their training seeds. An agent without training seeds has one run.

        Returns:
            A dict from each method's name to a float64 array of shape `(runs, tasks)`.

        Raises:
            InputError: If the report has no games, or a method has different numbers of runs on two tasks.
            UndecidedError: If the winnable deals of a task are not known.
        """
        if not self._scores:
            raise InputError("scores are computed from stored games, and this report has none")
        if any(None in task.values() for task in self._scores):
            raise UndecidedError(
                "scores are shares of the winnable deals, but a task has undecided deals or no winnable one"
            )
        scores = {}
        for method in dict.fromkeys(method for task in self._scores for method in task):
            by_task = [task.get(method) or [] for task in self._scores]
            if len(set(runs := list(map(len, by_task)))) > 1:
                raise InputError(f"{method} needs the same number of runs on every task, but it has {runs}")
            scores[method] = np.array(by_task).T
        return scores

    def figure(self, kind: str | None = None) -> "Figure":
        """Draw a figure that is 5.5 inches wide, with 95% intervals and one panel for each set of deals.

        Args:
            kind: `"bars"` ranks the methods. `"curves"` shows validation scores by training frames, beside
                a reference's curves under the same rules. `"cells"` shows a protocol's conditions, and joins
                them by lines only if their names are numbers such as `4` or `100k`. `"cost"` shows strength
                against CPU time, with one line for each agent across its settings, and only the estimates by
                risk if the report has them. The default is the first of `"cells"`, `"curves"` and `"bars"`
                that the report has data for, or `"curves"` for runs beside a reference.

        Returns:
            A Matplotlib figure. To embed TrueType fonts when you save it yourself, as `save` does, set
            `matplotlib.rcParams["pdf.fonttype"] = 42`.

        Raises:
            InputError: If the kind is unknown, or the report has no data for it.
        """
        from scorpion_agents.benchmark.report.figures import make_figure

        return make_figure(self._panels(kind))

    def _panels(self, kind: str | None) -> "list[Panel]":
        from scorpion_agents.benchmark.report.charts import RANKED_TABLES, ranking

        if kind is not None and kind not in FIGURE_KINDS:
            raise unknown("kind of figure", kind, FIGURE_KINDS)
        panels: dict[str, list[Panel]] = {
            name: [panel for panel in self._curves if panel.kind == name] for name in FIGURE_KINDS
        }
        rankings = self._rankings or [table for table in self.tables if table.name in RANKED_TABLES]
        panels["bars"] = [ranking(table, self.to_json().get("bounds", [])) for table in rankings]
        kind = kind or next((panel.kind for panel in self._curves if panel.kind != "cost"), "bars")
        if not panels[kind]:
            raise InputError(f"the figure {kind!r} needs {FIGURE_KINDS[kind]}, and this report has none")
        return panels[kind]

    def to_json(self) -> dict[str, Any]:
        """Return the results as numbers, including every run and every pair that the tables leave out.

        Returns:
            A dict from each table's name to a list of records, with the notes under `"notes"`.
        """
        tables: dict[str, Any] = {name: [] for name in _ALWAYS_EXPORTED}
        replaced = {table.name for table in self._whole}
        for table in [*(table for table in self.tables if table.name not in replaced), *self._whole]:
            if table.records:
                tables.setdefault(table.name, []).extend(table.records)
        return tables | {"notes": self.notes}

    def to_csv(self) -> dict[str, str]:
        """Return the records of `to_json` as CSV.

        Returns:
            A dict from each table's name to the text of its CSV file.
        """
        files = {}
        for name, records in self.to_json().items():
            if name != "notes" and records:
                rows = [_csv_row(record) for record in records]
                keys = list(dict.fromkeys(key for row in rows for key in row))
                files[name] = csv_text([keys, *(map(row.get, keys) for row in rows)])
        return files

    def to_markdown(self) -> str:
        """Format the tables and notes as Markdown.

        Returns:
            The text, with a heading for each table.
        """
        blocks = [
            f"## {_escaped(table.title)}\n\n{_markdown_table(table)}\n\n{_escaped(table.note)}"
            for table in self.tables
        ]
        return "\n\n".join([*blocks, *map(_escaped, self.notes)]) + "\n"

    def to_html(self) -> str:
        """Format the tables and notes as a web page with charts.

        Returns:
            A self-contained page, which has no script and loads nothing.
        """
        from jinja2 import Environment, PackageLoader, StrictUndefined

        from scorpion_agents.benchmark.report import charts

        templates = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
        templates.trim_blocks = templates.lstrip_blocks = templates.keep_trailing_newline = True
        templates.globals.update(charts=charts, span=span, version=__version__)
        return templates.get_template("page.html").render(tables=self.tables, notes=self.notes)

    def to_latex(self, label: str = "scorpion") -> str:
        """Format the scores and differences as booktabs tables.

        Args:
            label: Each table gets the LaTeX label `tab:LABEL-NAME`, such as `tab:scorpion-pairs`.

        Returns:
            LaTeX that compiles alone with pdfLaTeX, and can also be included in a paper with `\\input`.
            That paper must load booktabs, and may load graphicx to shrink wide tables.
            A character that pdfLaTeX lacks appears as its code point.
        """
        return to_latex(
            [table for table in self.tables if table.name not in _NOT_FOR_PAPERS], self.notes, label
        )

    def save(
        self, path: str | os.PathLike[str], *, format: str | None = None, figure: str | None = None
    ) -> list[Path]:
        """Write the tables or a figure to a file.

        Args:
            path: A name that ends in `.md`, `.csv`, `.html` or `.tex` for the tables, or in `.pdf`, `.svg` or
                `.png` for a figure. CSV takes one file for each table: the others are written beside the
                first as `NAME-pairs.csv` and so on, and any left by an earlier report are deleted.
            format: Overrides the suffix: `markdown`, `csv`, `html`, `latex`, `pdf`, `svg` or `png`.
            figure: The kind of figure: `"bars"`, `"curves"`, `"cells"` or `"cost"`.

        Returns:
            The files that were written.

        Raises:
            InputError: If the format is unknown or does not suit `figure`, or the file is part of stored
                results.
        """
        out = checked_path(path)
        style = file_format(out, format, figure)
        files = self._files(out, style, figure)
        for file in files:
            refuse_stored(file)
        for file, content in files.items():
            write_atomic(file, content)
        if style == "csv":
            _delete_stale_tables(out, files)
        return list(files)

    def _files(self, out: Path, style: str, figure: str | None) -> Mapping[Path, str | bytes]:
        if style in PICTURE_FORMATS:
            from scorpion_agents.benchmark.report.figures import draw

            return {out: draw(self._panels(figure), style)}
        if style == "csv":
            (_, first), *others = self.to_csv().items()
            return {out: first} | {out.with_stem(f"{out.stem}-{name}"): text for name, text in others}
        if style == "latex":
            return {out: self.to_latex(out.stem)}
        return {out: self.to_html() if style == "html" else self.to_markdown()}


def _delete_stale_tables(out: Path, written: Mapping[Path, object]) -> None:
    """Delete the CSV files of an earlier report, which would be mistaken for part of this one."""
    for name in (*_ALWAYS_EXPORTED, *_EXTRAS):
        path = out.with_stem(f"{out.stem}-{name}")
        if name == "leaderboard" or path in written or not path.is_file():
            continue
        with path.open("rb") as file:
            is_ours = file.readline(100).startswith(_CSV_HEADERS)
        if is_ours:
            path.unlink()


def _csv_row(record: dict[str, Any]) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for key, value in record.items():
        if key.endswith("ci95"):
            row[f"{key}_low"], row[f"{key}_high"] = value or (None, None)
        elif isinstance(value, dict | list):
            row[key] = json.dumps(value)
        else:
            row[key] = as_text_cell(value) if isinstance(value, str) else value
    return row


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|~!$])", r"\\\1", html.escape(" ".join(text.split()), quote=False))


def _markdown_table(table: Table) -> str:
    rule = "|" + "---|" * table.text_columns + "--:|" * (len(table.headings) - table.text_columns)
    heading, *rows = ("| " + " | ".join(map(_escaped, row)) + " |" for row in [table.headings, *table.cells])
    return "\n".join([heading, rule, *rows])
