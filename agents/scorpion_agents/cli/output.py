"""Terminal output. Results are printed to standard output, and everything else to standard error."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Iterator
from typing import Any

from scorpion_agents._util.progress import OnProgress
from scorpion_agents._util.text import printable
from scorpion_agents.tables import Table

_LOG_INTERVAL_SECONDS = 15


def print_json(value: Any) -> None:
    print(json.dumps(value))


def print_table(table: Table) -> None:
    """Print a table in aligned columns, which are never truncated to fit the terminal."""
    from rich import box
    from rich.console import Console
    from rich.table import Table as Grid
    from rich.text import Text

    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, heading in enumerate(table.headings):
        grid.add_column(heading, justify="left" if index < table.text_columns else "right")
    for cells in table.cells:
        grid.add_row(*(Text(printable(cell)) for cell in cells))
    console = Console(width=10_000)
    console.print(Text(table.title, "bold"), grid, Text(table.note, "dim"), "", sep="\n")


@contextlib.contextmanager
def progress() -> Iterator[OnProgress]:
    """Yield a progress callback, which draws bars on a terminal and otherwise prints occasional lines."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    console, logged_at = Console(stderr=True), time.monotonic()
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(24),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.fields[remark]}", markup=False),
    )
    with Progress(*columns, console=console, disable=not console.is_terminal, refresh_per_second=3) as bars:
        tasks: dict[str, Any] = {}

        def show(title: str, done: int, total: int, remark: str) -> None:
            nonlocal logged_at
            if title not in tasks:
                tasks[title] = bars.add_task(printable(title), remark="")
            bars.update(tasks[title], completed=done, total=total, remark=remark)
            is_due = done >= total or time.monotonic() - logged_at > _LOG_INTERVAL_SECONDS
            if is_due and not console.is_terminal:
                print(f"{printable(title)}: {min(done, total):,} of {total:,} {remark}", file=sys.stderr)
                logged_at = time.monotonic()

        yield show


@contextlib.contextmanager
def chatter_to_stderr() -> Iterator[None]:
    """Redirect whatever a user's code prints, in this process or in a worker, to standard error."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
