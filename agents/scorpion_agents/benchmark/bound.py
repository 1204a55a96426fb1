"""An upper bound on the win rate of any policy that does not see the hidden cards."""

import dataclasses
import functools
import math
import os
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from scorpion_agents._util.clock import cpu_clock
from scorpion_agents._util.progress import OnProgress, silent
from scorpion_agents.benchmark.deals import DealsArgument, choose_deals
from scorpion_agents.benchmark.execution.workers import open_workers
from scorpion_agents.benchmark.played import STATUSES, jobs_of
from scorpion_agents.benchmark.store.bounds import BOUNDS, BOUNDS_FILE, Bounded, check_rows, signed
from scorpion_agents.benchmark.store.folder import deals_to_json, open_store, read_manifest, stored_deals
from scorpion_agents.benchmark.store.parts import resumable_rows, stored_rows
from scorpion_env import Game, InputError, Rules, bound_game, deal_verdicts
from scorpion_env._util.files import checked_path
from scorpion_env.errors import whole_number
from scorpion_env.kernels import Array
from scorpion_env.rules import SCORPION, checked_rules
from scorpion_env.suites import Deals, deal_array

SHORTLIST = 3
_MAX_LAYOUTS = 5_000_000
# With fewer hidden columns than this, a plain sample soon holds most of the layouts, so no shortlist is used.
_FEWEST_SHORTLISTED = 3
_LAYOUTS_PER_JOB, _MAX_JOB_SIZE = 2000, 50
_ODDS = 20  # The confidence limit is too low at most one time in this many.
# These are weighted guesses at the losses' coefficient of variation. Wrong guesses only loosen the limit.
_SPREADS, _WEIGHTS = np.array([0.7, 3.0]), np.array([0.8, 0.2])


@dataclasses.dataclass(frozen=True)
class _Method:
    rules: Rules
    layouts: int
    shortlist: int
    seed: int
    max_positions: int | None

    def plain(self) -> dict[str, Any]:
        return vars(self) | {"rules": str(self.rules)}

    def signature(self) -> str:
        return " ".join(map(str, vars(self).values()))


def bound(
    *,
    layouts: int,
    suite: str | None = None,
    deals: DealsArgument = None,
    first: int | None = None,
    rules: Rules = SCORPION,
    shortlist: int | None = None,
    seed: int = 0,
    max_positions: int | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    out: str | os.PathLike[str] | None = None,
    on_progress: OnProgress = silent,
) -> dict[str, Any]:
    """Estimate an upper bound on the share of winnable deals that a policy can win without the hidden cards.

    The estimate is the mean of `bound_game` over the deals that are not proven lost.

    Args:
        layouts: The number of layouts to sample for each deal. More layouts give a tighter bound.
        suite: The name of a suite. Give either this or `deals`.
        deals: Deal numbers, a range as `"FIRST-LAST"`, a file of deal numbers, or `"fresh:N"`.
        first: The number of deals to use from the start of the suite or the list. The default is all.
        rules: The rules to play under.
        shortlist: The argument of that name of `bound_game`. The default is 3, or 0 under rules with fewer
            than three hidden columns.
        seed: The seed for sampling the layouts.
        max_positions: The search budget for each deal, as in `bound_game`.
        workers: The number of local processes to search on.
        scheduler: The address of a Dask scheduler, to use in place of local processes.
        out: A folder in which to store each deal's bound. The same call resumes from that folder.
        on_progress: A function that is called as `on_progress(title, done, total, remark)`.

    Returns:
        A dict with the settings, the mean bound `share_of_winnable`, its one-sided 95% confidence limit
        `upper95` and its `standard_error`. It also has the totals `deals`, `views`, `undecided_deals`,
        `undecided_layouts`, `cut_short`, `positions` and `cpu_seconds`.
    """
    if shortlist is None:
        shortlist = SHORTLIST if checked_rules(rules).hidden_columns >= _FEWEST_SHORTLISTED else 0
    method = _Method(
        checked_rules(rules),
        whole_number("layouts", layouts, 1, _MAX_LAYOUTS),
        whole_number("shortlist", shortlist, 0, 52),
        whole_number("a seed", seed, 0),
        None if max_positions is None else whole_number("max_positions", max_positions, 1, 2**61),
    )
    folder = None if out is None else checked_path(out)
    numbers, views, done = choose_deals(suite, deals, first, rules, folder).deals, list[Bounded](), 0
    size = min(max(_LAYOUTS_PER_JOB // method.layouts, 1), _MAX_JOB_SIZE)
    path = None if folder is None else folder / BOUNDS_FILE
    settings = {"kind": "bound", **method.plain(), "deals": deals_to_json(numbers)}
    check = functools.partial(check_rows, path, settings=method.signature())
    with open_workers(workers, scheduler) as pool, open_store(folder, settings):

        def search(start: int) -> Generator[list[Bounded], None, None]:
            return pool.map(functools.partial(_bounded_rows, method), jobs_of(numbers, start, size))

        on_progress("bounding", 0, len(numbers), "deals")
        with resumable_rows(path, BOUNDS, numbers, _MAX_JOB_SIZE, search, check) as blocks:
            for rows in blocks:
                views += [row for row in rows if row.verdict != "unwinnable"]
                on_progress("bounding", done := done + len(rows), len(numbers), "deals")
    return method.plain() | _summary(views, done)


def stored_bound(folder: Path) -> dict[str, Any] | None:
    """Return what `bound` returned for a finished folder, or None if the folder is of another kind."""
    if (stored := read_manifest(folder)).get("kind") != "bound":
        return None
    deals = stored_deals(folder, stored)
    fields: Any = {field.name: stored.get(field.name) for field in dataclasses.fields(_Method)}
    method, path = _Method(**fields | {"rules": Rules.from_text(stored["rules"])}), folder / BOUNDS_FILE
    if not path.exists():
        raise InputError(f"the bound in {folder} is unfinished: run the same command again to resume it")
    rows = list(stored_rows(path, BOUNDS, deals))
    check_rows(path, rows, method.signature())
    return method.plain() | _summary([row for row in rows if row.verdict != "unwinnable"], len(rows))


def _bounded_rows(method: _Method, deals: Deals) -> list[Bounded]:
    rows, verdicts = [], deal_verdicts(deals, rules=method.rules).tolist()
    for deal, verdict in zip(deal_array(deals).tolist(), verdicts, strict=True):
        row = Bounded(deal, STATUSES[verdict])
        if row.verdict == "winnable":
            with cpu_clock() as clock:
                start = clock()
                found = bound_game(
                    Game.deal(deal, rules=method.rules),
                    np.random.default_rng([method.seed, deal]),
                    layouts=method.layouts,
                    shortlist=method.shortlist,
                    max_positions=method.max_positions,
                )
                counts = found.layouts, found.wins, found.undecided, int(not found.finished), found.positions
                row = Bounded(deal, row.verdict, *counts, round(1e6 * (clock() - start)))
        rows.append(signed(row, method.signature()))
    return rows


def _summary(views: Sequence[Bounded], deals: int) -> dict[str, Any]:
    """Return the totals. A deal with no layouts, such as an undecided one, counts as a certain win."""
    if not views:
        raise InputError(f"none of the {deals:,} deals can be won, so there is no share to bound")
    losses = np.array([1 - view.wins / view.layouts if view.layouts else 0.0 for view in views])
    return {
        "deals": deals,
        "views": len(views),
        "share_of_winnable": float(1 - losses.mean()),
        "upper95": 1 - _lower_limit(losses),
        "standard_error": float(losses.std(ddof=1) / math.sqrt(len(views))) if len(views) > 1 else None,
        "undecided_deals": sum(view.verdict == "unknown" for view in views),
        "undecided_layouts": sum(view.undecided for view in views),
        "cut_short": sum(view.cut_short for view in views),
        "positions": sum(view.positions for view in views),
        "cpu_seconds": sum(view.microseconds for view in views) / 1e6,
    }


def _lower_limit(losses: Array) -> float:
    """Return a lower confidence limit for the mean of independent non-negative numbers.

    The limit is valid however few or skewed the numbers are. At the true mean, each factor below has
    expectation 1, and so does the weighted mean of their products. By Markov's inequality, that mean reaches
    `_ODDS` with probability at most `1 / _ODDS`. At any lower candidate mean, it is larger still.
    """
    stakes = np.minimum(math.sqrt(2 * math.log(_ODDS) / len(losses)) / _SPREADS, 0.5)

    def evidence(mean: float) -> float:
        products = np.log1p(np.outer(stakes, losses / mean - 1)).sum(1)
        return float(np.logaddexp.reduce(products + np.log(_WEIGHTS)) - math.log(_ODDS))

    least = 1e-9
    return float(scipy.optimize.brentq(evidence, least, 1)) if evidence(least) > 0 else 0.0
