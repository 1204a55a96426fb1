"""Counting the deals that can be won with every card known."""

import functools
import os
from collections.abc import Generator
from typing import Any

from scorpion_agents._util.progress import OnProgress, silent
from scorpion_agents.benchmark.deals import DealsArgument, choose_deals
from scorpion_agents.benchmark.execution.workers import open_workers
from scorpion_agents.benchmark.played import Solved, jobs_of
from scorpion_agents.benchmark.statistics.tally import Census
from scorpion_agents.benchmark.store.checks import CensusCheck, solved_rows
from scorpion_agents.benchmark.store.folder import deals_to_json, open_store
from scorpion_agents.benchmark.store.parts import resumable_rows
from scorpion_agents.benchmark.store.rows import VERDICTS
from scorpion_env import Rules, solver_limit
from scorpion_env._util.files import checked_path
from scorpion_env.errors import whole_number
from scorpion_env.rules import SCORPION

_JOB_SIZE, _WASP_JOB_SIZE = 5000, 50


def census(
    *,
    suite: str | None = None,
    deals: DealsArgument = None,
    first: int | None = None,
    rules: Rules = SCORPION,
    max_positions: int | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    out: str | os.PathLike[str] | None = None,
    on_progress: OnProgress = silent,
) -> dict[str, Any]:
    """Solve the deals, and count those that can be won with every card known.

    Args:
        suite: The name of a suite. Give either this or `deals`.
        deals: Deal numbers, a range as `"FIRST-LAST"`, a file of deal numbers, or `"fresh:N"`.
        first: The number of deals to solve from the start of the suite or the list. The default is all.
        rules: The rules to solve under.
        max_positions: The number of positions after which a deal is left undecided. The default is
            `solver_limit(rules)`.
        workers: The number of local processes to solve on.
        scheduler: The address of a Dask scheduler, to use in place of local processes.
        out: A folder in which to store the verdicts. The same call resumes from that folder.
        on_progress: A function that is called as `on_progress(title, done, total, remark)`.

    Returns:
        A dict with the keys `rules`, `deals`, `winnable`, `unwinnable`, `unknown`, `ci95`, `mean_positions`,
        `most_positions` and `max_positions`. The interval covers the undecided deals being all winnable or
        all lost.
    """
    limit = solver_limit(rules) if max_positions is None else whole_number("max_positions", max_positions, 1)
    folder = None if out is None else checked_path(out)
    numbers, totals, done = choose_deals(suite, deals, first, rules, folder).deals, Census(rules), 0
    size = _WASP_JOB_SIZE if rules.empty_column == "any" else _JOB_SIZE
    path = None if folder is None else folder / "verdicts.csv"
    settings = {
        "kind": "census",
        "rules": str(rules),
        "max_positions": limit,
        "deals": deals_to_json(numbers),
    }
    with open_workers(workers, scheduler) as pool, open_store(folder, settings):
        checks = CensusCheck(path, rules, limit)

        def solve(start: int) -> Generator[list[Solved], None, None]:
            for rows in pool.map(functools.partial(solved_rows, rules, limit), jobs_of(numbers, start, size)):
                checks.add_checksum(rows)
                yield rows

        with resumable_rows(path, VERDICTS, numbers, size, solve, checks.check) as blocks:
            for rows in blocks:
                totals.add(rows)
                on_progress("solving", done := done + len(rows), len(numbers), "deals")
    return totals.summary() | {"max_positions": limit}
