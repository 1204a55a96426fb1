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
from scorpion_agents.policies.registry.user_policy import find_target
from scorpion_agents.policies.resolved import resolve_policy
from scorpion_agents.policies.runs.config import REWARD_KEYS, FunctionConfig, TrainConfig
from scorpion_agents.policies.runs.folder import RUN_FOLDER, read_config, read_outcome, trained_frames
from scorpion_agents.policies.runs.learner import Learner, find_learner
from scorpion_agents.training.budget import check_frames, check_planned_frames
from scorpion_agents.training.run_folder import Run
from scorpion_agents.training.train import plan_run, plan_seeds
from scorpion_env import FIRST_TRAINING_DEAL, InputError, Rules
from scorpion_env.suites import Deals, deal_array

# A protocol scores a run's last weights, which these keys do not affect.
_VALIDATION_KEYS = {"validate_every", "validation_deals"}


class DealSet(NamedTuple):
    """Deals that a cell's runs are scored on, with their subfolder and the keys that mark their records."""

    deals: Deals
    rules: Rules
    folder: str
    keys: dict[str, str]


class Cell(NamedTuple):
    """One learner's runs in one cell."""

    agent: str
    name: str
    runs: list[Run]
    deal_sets: list[DealSet]
    results: Path

    @property
    def label(self) -> str:
        return f"{self.agent}/{self.name}"

    @property
    def rules(self) -> str:
        return self.runs[0].config.rules


def checked_frames(run: Run) -> int | None:
    """Check a stored run against the plan, and return its frames, or None if it is not finished."""
    if old := read_old_run(run.folder):
        old.check(run.folder, run.config, run.pool, run.learner.source)
    elif not run.check(same_steps=True):
        return None
    frames = old.frames if old else trained_frames(run.folder)
    check_frames(f"{run.name}, seed {run.config.seed}", run.config, frames)
    return frames


def plan(config: ProtocolConfig, functions: Mapping[str, Any], cells: list[str], folder: Path) -> list[Cell]:
    """Return every learner's runs in the named cells, and refuse a plan that could be mislabelled."""
    learners = {name: find_learner(functions.get(name, text)) for name, text in config.named_learners.items()}
    planned = [_plan_cell(config, *named, cell, folder) for named in learners.items() for cell in cells]
    for baseline in map(find_agent, config.baselines):
        for rules in {scored.rules for cell in planned for scored in cell.deal_sets}:
            resolve_policy(baseline.build(), rules)
    by_name = {name: [cell for cell in planned if cell.name == name] for name in cells}
    for first, *others in by_name.values():
        for other in others:
            _check_same_rules(first, other.agent, other.rules)
    for one, two in itertools.combinations(cells, 2):
        is_same = all(map(_train_alike, by_name[one], by_name[two]))
        if is_same and config.cells[one] != config.cells[two]:
            raise InputError(
                f"the cells {one} and {two} would give the same runs, because the keys in which they "
                "differ do not change the training"
            )
    return planned


def _plan_cell(config: ProtocolConfig, agent: str, learner: Learner, name: str, folder: Path) -> Cell:
    label, shared = f"{agent}/{name}", learner.applicable(config.shared)
    if learner.learn:
        # When cells compare rewards, a function may not choose its own in a cell that sets none.
        compared = {key for cell in config.cells.values() for key in cell if key in REWARD_KEYS}
        shared = TrainConfig().model_dump(include=compared - learner.values.keys()) | shared
    first = plan_run(learner, folder / "runs" / label, merged({}, shared, config.cells[name]))
    first, deal_sets = first._replace(name=label), []
    if not isinstance(first.config, FunctionConfig):
        check_planned_frames(label, first.config)
    for text in config.scored_on or [first.config.rules]:
        deals = choose_deals(config.suite, None, config.first, rules := Rules.from_text(text)).deals
        _check_unseen(first, deals, config.suite)
        keys = {"on": "unseen", "rules": text} if config.scored_on else {"on": "unseen"}
        deal_sets.append(DealSet(deals, rules, "-".join(keys.values()), keys))
    if first.pool is not None:
        deal_sets.append(
            DealSet(first.pool, Rules.from_text(first.config.rules), "trained", {"on": "trained"})
        )
    runs = plan_seeds(first, config.seeds_of.get(label, config.seeds))
    return Cell(agent, name, runs, deal_sets, folder / "results" / label)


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


def _check_same_rules(cell: Cell, other_learner: str, other_rules: str) -> None:
    if other_rules != cell.rules:
        raise InputError(
            f"in the cell {cell.name}, {cell.agent} would be scored under {cell.rules} and "
            f"{other_learner} under {other_rules}. The learners of one cell must have the same rules"
        )


def _train_alike(one: Cell, other: Cell) -> bool:
    """Return whether two cells would train the same weights."""

    def settings(run: Run) -> dict[str, Any]:
        values = run.config.model_dump(exclude=_VALIDATION_KEYS)
        return values if run.pool is None else values | {"deals": run.pool.tobytes()}

    return settings(one.runs[0]) == settings(other.runs[0])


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
    asked = {cell.label: cell for cell in planned}
    for agent, learner in {cell.agent: cell.runs[0].learner for cell in planned}.items():
        published = {record["cell"] for record in records if record["agent"] == agent}
        for name in config.cells:
            label = f"{agent}/{name}"
            if stored := _stored_rules(folder / "runs" / label):
                first = (asked.get(label) or _plan_cell(config, agent, learner, name, folder)).runs[0]
                for seed in stored:
                    checked_frames(first.with_seed(seed, first.folder.with_name(f"seed-{seed}")))
                _check_network_source(first, folder / "results" / label)
            # Neither a function's behaviour nor a deleted run can be checked, so the user must vouch for it.
            is_deleted = name in published and not stored and label not in asked
            if not resume and (is_deleted or (stored and learner.learn)):
                raise InputError(
                    f"{folder} already holds results of {agent}, and cannot tell whether the learner has "
                    "changed. If it has not, pass resume=True (--resume); otherwise choose another folder or "
                    "name"
                )
    for cell in planned:
        for other in folder.glob(f"runs/*/{cell.name}"):
            for rules in _stored_rules(other).values():
                _check_same_rules(cell, other.parent.name, rules)
    for baseline in config.baselines:
        for results in folder.glob(f"results/{baseline}/*/unseen*/*/"):
            key, version = f"the baseline {baseline}", find_agent(baseline).identity.version
            refuse_other_settings(folder, {key: results.name}, {key: version})


def _check_network_source(run: Run, results: Path) -> None:
    """Raise `InputError` if a user's network has been edited since it played a cell's stored games."""
    for games in results.glob("unseen*/*+source-*/"):
        key, (_, source) = "the network's code", find_target(dict(run.config)["network"], str(Path.cwd()))
        refuse_other_settings(results, {key: games.name.partition("+")[2]}, {key: source})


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
