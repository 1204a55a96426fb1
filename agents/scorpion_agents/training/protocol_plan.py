"""Planning a protocol's runs, and checking that the runs in one curve or one cell are comparable."""

import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scorpion_agents._util.folders import refuse_other_settings
from scorpion_agents._util.settings import merged
from scorpion_agents.benchmark.deals import choose_deals
from scorpion_agents.benchmark.store.protocol_manifest import ProtocolConfig, read_old_run
from scorpion_agents.policies.registry.lookup import find_agent
from scorpion_agents.policies.resolved import resolve_policy
from scorpion_agents.policies.runs.config import DEFAULT_REWARDS, FunctionConfig
from scorpion_agents.policies.runs.folder import RUN_FOLDER, read_config, read_outcome, trained_frames
from scorpion_agents.policies.runs.learner import Learner, find_learner
from scorpion_agents.training.budget import check_frames, check_planned_frames
from scorpion_agents.training.run_folder import DealSet, Run
from scorpion_agents.training.train import plan_run, plan_seeds
from scorpion_env import FIRST_TRAINING_DEAL, InputError, Rules
from scorpion_env.suites import Deals, deal_array


class Cell(NamedTuple):
    """One learner's runs in one cell. Each run is named LEARNER/CELL."""

    agent: str
    name: str
    runs: list[Run]


def checked_frames(run: Run) -> int | None:
    """Check a stored run against the plan, and return its frames, or None if it is not finished."""
    if old := read_old_run(run.folder):
        old.check(run.folder, run.config, run.pool, run.source)
    elif not run.check(exact=True):
        return None
    frames = old.frames if old else trained_frames(run.folder)
    check_frames(f"{run.name}, seed {run.config.seed}", run.config, frames)
    return frames


def plan(config: ProtocolConfig, functions: Mapping[str, Any], cells: list[str], folder: Path) -> list[Cell]:
    """Return every learner's runs in the named cells, and refuse a plan that could be mislabelled."""
    learners = {name: find_learner(functions.get(name, text)) for name, text in config.named_learners.items()}
    planned = [_plan_cell(config, *named, cell, folder) for named in learners.items() for cell in cells]
    for baseline in map(find_agent, config.baselines):
        for rules in {scored.rules for cell in planned for scored in cell.runs[0].deal_sets}:
            resolve_policy(baseline.build(), rules)
    trained = {name: [_training(cell.runs[0]) for cell in planned if cell.name == name] for name in cells}
    for name in cells:
        _check_same_rules(name, planned, folder)
    for one, two in itertools.combinations(cells, 2):
        if trained[one] == trained[two] and config.cells[one] != config.cells[two]:
            raise InputError(
                f"the cells {one} and {two} would give the same runs, because the keys in which they "
                "differ do not change the training"
            )
    return planned


def _plan_cell(config: ProtocolConfig, agent: str, learner: Learner, name: str, folder: Path) -> Cell:
    label, shared = f"{agent}/{name}", learner.applicable(config.shared)
    if learner.learn:
        # When cells compare rewards, a function may not choose its own in a cell that sets none.
        compared = {key for cell in config.cells.values() for key in cell if key in DEFAULT_REWARDS}
        shared = {key: DEFAULT_REWARDS[key] for key in compared - learner.values.keys()} | shared
    first = plan_run(learner, folder / "runs" / label, merged({}, shared, config.cells[name]))
    first, results, deal_sets = first._replace(name=label), folder / "results" / label, []
    if not isinstance(first.config, FunctionConfig):
        check_planned_frames(label, first.config)
    for text in config.scored_on or [first.config.rules]:
        deals = choose_deals(config.suite, None, config.first, rules := Rules.from_text(text)).deals
        _check_unseen(first, deals, config.suite)
        keys = {"on": "unseen", "rules": text} if config.scored_on else {"on": "unseen"}
        deal_sets.append(DealSet(deals, rules, results / "-".join(keys.values()), keys))
    if first.pool is not None:
        rules = Rules.from_text(first.config.rules)
        deal_sets.append(DealSet(first.pool, rules, results / "trained", {"on": "trained"}))
    seeds = config.seeds_of.get(label, config.seeds)
    return Cell(agent, name, plan_seeds(first._replace(deal_sets=deal_sets), seeds))


def _check_unseen(run: Run, deals: Deals, suite: str) -> None:
    """Raise `InputError` if a run would be scored on deals that it can train on."""
    scored = deal_array(deals)
    # Without a fixed pool, a run draws its deals from FIRST_TRAINING_DEAL upwards.
    overlap = scored[scored >= FIRST_TRAINING_DEAL] if run.pool is None else np.intersect1d(scored, run.pool)
    if len(overlap):
        raise InputError(
            f"{run.name} would train on {len(overlap):,} of the deals of {suite} that it is scored on, "
            f"such as {overlap[0]}. Choose other training deals or another suite"
        )


def _check_same_rules(name: str, planned: list[Cell], folder: Path) -> None:
    """Raise `InputError` unless all the stored and planned runs of the named cell have the same rules."""
    stored = folder.glob(f"runs/*/{name}")
    learners = {rules: path.parent.name for path in stored for rules in _stored_rules(path).values()}
    learners |= {cell.runs[0].config.rules: cell.agent for cell in planned if cell.name == name}
    if len(learners) > 1:
        listed = " and ".join(f"{agent} under {rules}" for rules, agent in learners.items())
        raise InputError(f"the cell {name} would score {listed}, but its learners must have the same rules")


def _training(run: Run) -> dict[str, Any]:
    """Return the settings that determine a run's last weights."""
    values = run.config.model_dump(exclude={"validate_every", "validation_deals"})
    return values if run.pool is None else values | {"deals": run.pool.tobytes()}


def check_stored(
    planned: Sequence[Cell],
    config: ProtocolConfig,
    records: Sequence[dict[str, Any]],
    folder: Path,
    *,
    resume: bool,
) -> None:
    """Raise `InputError` unless what the folder holds can be published together with the planned runs.

    A learner's runs in all cells form one curve. Each of its stored runs must therefore match the learner
    as it is now, even in a cell or with a seed that this call does not ask for.
    """
    asked = {cell.runs[0].name: cell for cell in planned}
    for agent, learner in {cell.agent: cell.runs[0].learner for cell in planned}.items():
        published = {record["cell"] for record in records if record["agent"] == agent}
        for name in config.cells:
            label = f"{agent}/{name}"
            if stored := _stored_rules(folder / "runs" / label):
                first = (asked.get(label) or _plan_cell(config, agent, learner, name, folder)).runs[0]
                for seed in stored:
                    checked_frames(first.with_seed(seed, first.folder.parent))
            # Neither a function's behaviour nor a deleted run can be checked, so the user must vouch for it.
            is_deleted = name in published and not stored and label not in asked
            if not resume and (is_deleted or (stored and learner.learn)):
                raise InputError(
                    f"{folder} already holds results of {agent}, and cannot tell whether the learner has "
                    "changed. If it has not, pass resume=True (--resume); otherwise choose another folder or "
                    "name"
                )
    for baseline in config.baselines:
        for results in folder.glob(f"results/{baseline}/*/unseen*/*/"):
            key, version = f"the baseline {baseline}", find_agent(baseline).identity.version
            refuse_other_settings(folder, {key: results.name}, {key: version})


def _stored_rules(cell_folder: Path) -> dict[int, str]:
    """Return the rules of each stored run by its seed, without the function runs that will start afresh."""
    found = {}
    for path in sorted(cell_folder.glob("seed-*")):
        if match := re.fullmatch(r"seed-([0-9]+)(\.json)?", path.name):
            if old := read_old_run(folder := path.with_suffix("")):
                found[int(match[1])] = old.task["rules"]
            elif RUN_FOLDER.exists(folder):
                config = read_config(folder)
                if not isinstance(config, FunctionConfig) or read_outcome(folder).frames is not None:
                    found[int(match[1])] = config.rules
    return found
