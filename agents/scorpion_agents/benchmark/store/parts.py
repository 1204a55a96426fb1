"""Writing a CSV file in parts, so that an interrupted computation can be resumed.

Until the file is complete, its rows are stored in small files in a `.parts` folder beside it. Each part is
written atomically, so after any crash the computation continues from the end of the last part.
"""

import contextlib
import itertools
import shutil
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from pathlib import Path

from scorpion_agents.benchmark.store.folder import MANIFEST
from scorpion_agents.benchmark.store.rows import Row, RowFormat, csv_text, read_rows
from scorpion_env import InputError
from scorpion_env._util.files import atomic_file, write_atomic
from scorpion_env.suites import Deals

_SECONDS_PER_PART = 1.0


def stored_rows(
    path: Path, row_format: RowFormat[Row], deals: Deals, done: int = 0, *, whole: bool = True
) -> Iterator[Row]:
    """Yield the file's rows, which must follow `deals[done:]` in order, and to the end if `whole` is true."""
    for row in read_rows(path, row_format):
        if done == len(deals) or row.deal != deals[done]:
            expected = f"deal {deals[done]}" if done < len(deals) else "no more rows"
            raise InputError(
                f"{path} has deal {row.deal} where {MANIFEST} expects {expected}; was it sorted or edited?"
            )
        done += 1
        yield row
    if whole and done < len(deals):
        raise InputError(
            f"{path} stops after {done:,} of {len(deals):,} deals; delete it and run the command again"
        )


def rows_so_far(path: Path, row_format: RowFormat[Row], deals: Deals, size: int) -> Iterator[list[Row]]:
    """Return the stored rows in blocks of `size`, whether or not the file is complete."""
    rows = stored_rows(path, row_format, deals) if path.exists() else _rows_of_parts(path, row_format, deals)
    return iter(lambda: list(itertools.islice(rows, size)), [])


def _rows_of_parts(path: Path, row_format: RowFormat[Row], deals: Deals) -> Iterator[Row]:
    done = 0
    while (part := path.with_suffix(".parts") / f"{done}.csv").exists() and (
        kept := list(stored_rows(part, row_format, deals, done, whole=False))
    ):
        done += len(kept)
        yield from kept


def resumable_rows(
    path: Path | None,
    row_format: RowFormat[Row],
    deals: Deals,
    size: int,
    compute: Callable[[int], Generator[list[Row], None, None]],
    check: Callable[[list[Row]], None] = lambda _: None,
) -> contextlib.closing[Generator[list[Row], None, None]]:
    """Return a context that yields one row for each deal, in blocks: the stored rows, and then new ones.

    New rows are stored as they arrive, and also when the context exits early, as it does on Ctrl-C.

    Args:
        path: The CSV file, or None to store nothing.
        row_format: How the rows are written.
        deals: All the deals, in order.
        size: The number of stored rows in a block.
        compute: A function that takes the number of stored rows, and yields blocks of the remaining ones.
        check: A function that raises an error if a block of stored rows is wrong.
    """

    def blocks(path: Path) -> Generator[list[Row], None, None]:
        done, parts = 0, path.with_suffix(".parts")
        for rows in rows_so_far(path, row_format, deals, size):
            check(rows)
            done += len(rows)
            yield rows
        if done < len(deals):
            with contextlib.closing(compute(done)) as new:
                yield from _storing(new, parts, row_format, done)
        if not path.exists():
            _join(parts, path, row_format, len(deals))
        shutil.rmtree(parts, ignore_errors=True)

    return contextlib.closing(compute(0) if path is None else blocks(path))


def _storing(
    batches: Iterator[list[Row]], parts: Path, row_format: RowFormat[Row], done: int
) -> Iterator[list[Row]]:
    unsaved: list[Row] = []
    saved_at = time.monotonic()
    try:
        for batch in batches:
            unsaved += batch
            if time.monotonic() - saved_at > _SECONDS_PER_PART:
                write_rows(parts / f"{done}.csv", row_format, unsaved)
                done, unsaved, saved_at = done + len(unsaved), [], time.monotonic()
            yield batch
    finally:
        if unsaved:
            write_rows(parts / f"{done}.csv", row_format, unsaved)


def write_rows(path: Path, row_format: RowFormat[Row], rows: Sequence[Row]) -> None:
    write_atomic(path, csv_text([row_format.columns, *map(row_format.to_cells, rows)]))


def replace_rows(path: Path, row_format: RowFormat[Row], new: Mapping[int, Row]) -> None:
    """Replace the stored row of each deal in `new`."""
    files = [path] if path.exists() else sorted(path.with_suffix(".parts").glob("*.csv"))
    for file in files if new else ():
        with atomic_file(file) as draft:
            draft.write(csv_text([row_format.columns]).encode())
            for row in read_rows(file, row_format):
                draft.write(csv_text([row_format.to_cells(new.get(row.deal, row))]).encode())


def _join(parts: Path, path: Path, row_format: RowFormat[Row], total: int) -> None:
    with atomic_file(path) as file:
        file.write(csv_text([row_format.columns]).encode())
        done = 0
        while done < total:
            rows = list(read_rows(parts / f"{done}.csv", row_format))
            file.write(csv_text(map(row_format.to_cells, rows)).encode())
            done += len(rows)
