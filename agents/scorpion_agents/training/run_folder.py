"""A planned run, and its folder: creating the folder, or checking that an existing one can be resumed."""

import hashlib
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from scorpion_agents._util.extras import package_versions
from scorpion_agents._util.folders import refuse_other_settings
from scorpion_agents.policies.runs import folder as stored_run
from scorpion_agents.policies.runs.config import AnyConfig, FunctionConfig
from scorpion_agents.policies.runs.folder import HISTORY, LATEST, POOL, RUN_FOLDER, History, read_config
from scorpion_agents.policies.runs.learner import Learner
from scorpion_agents.policies.weights import Weights, features_version, load_weights
from scorpion_env import InputError, Rules
from scorpion_env._util.files import write_atomic
from scorpion_env.kernels import Array
from scorpion_env.suites import Deals


class DealSet(NamedTuple):
    """Deals that a protocol scores a run on, the folder for the games, and the keys that mark the record."""

    deals: Deals
    rules: Rules
    folder: Path
    keys: dict[str, str]


class Run(NamedTuple):
    """A planned training run.

    Attributes:
        learner: The config or the function that is trained.
        config: The learner's settings for this run.
        pool: The fixed training deals, if the run has any.
        folder: The run folder.
        name: The run's name in error messages and in a protocol's results.
        source: The name of the user's function or network with a hash of its code, if that is known.
        deal_sets: In a protocol, the deals that the run is scored on.
    """

    learner: Learner
    config: AnyConfig
    pool: Array | None
    folder: Path
    name: str
    source: str | None
    deal_sets: Sequence[DealSet] = ()

    def with_seed(self, seed: int, parent: Path) -> "Run":
        """Return the run with another seed, in the folder `parent/seed-N`."""
        config = self.config.model_copy(update={"seed": seed})
        return self._replace(config=config, folder=parent / f"seed-{seed}")

    def check(self, *, exact: bool = False) -> bool:
        """Check that the folder can hold this run, and return whether the run there is finished.

        A config's run may change `device`. Unless `exact` is true, it may also change its network's code,
        and set `steps` to more frames than it has played. An unfinished run of a function starts afresh, so
        it may change anything. Any other change raises `InputError`.
        """
        folder, steps, is_function = self.folder, self.config.steps, self.learner.learn is not None
        if not RUN_FOLDER.exists(folder):
            return False
        stored, outcome, latest = read_config(folder), stored_run.read_outcome(folder), self.latest()
        if isinstance(stored, FunctionConfig) != is_function:
            raise InputError(f"{folder} would hold runs of both a config and a function; choose another")
        if is_function and outcome.frames is None:
            return False
        can_resume = "history" in latest.notes if latest else is_function or not (folder / HISTORY).exists()
        if not can_resume:
            raise InputError(f"{folder} cannot be resumed without its own {LATEST}; choose another folder")
        if is_function or (exact and latest):
            stored_run.check_source(folder, outcome.source, self.source)
        config, _, digest = self._as_stored()
        free = {"device", "function"} if is_function or exact else {"device", "function", "steps"}
        refuse_other_settings(folder, stored.model_dump(), config.model_dump(exclude=free))
        if RUN_FOLDER.read(folder).get("deals_sha256") != digest:
            raise InputError(f"{folder} was trained on other deals, listed in its {POOL}; choose another")
        played: int = latest.notes["steps"] if latest else 0
        if stored.steps != steps <= played:
            raise InputError(
                f"{folder} has trained for {played:,} frames with steps = {stored.steps:,}, so it cannot "
                f"become a run of {steps:,}; choose another folder"
            )
        return is_function or played >= steps

    def latest(self) -> Weights | None:
        """Return the run's latest checkpoint, if it has one."""
        return load_weights(self.folder / LATEST) if (self.folder / LATEST).exists() else None

    def start(self, played: int, records: dict[str, Any]) -> None:
        """Write the config, and the manifest with these further records, to go on from frame `played`."""
        config, listed, digest = self._as_stored()
        values = config.model_dump(exclude_none=True)
        manifest: dict[str, Any] = {
            "config": values,
            "earlier_budgets": [],
            "deals_sha256": digest,
            "features_version": features_version(values["network"]) if "network" in values else None,
            "packages": package_versions("torch", "stable-baselines3", "sb3-contrib"),
        }
        if self.source:
            manifest["source"] = self.source
        RUN_FOLDER.write(self.folder, manifest | records | (self._past(played) if played else {}))
        write_atomic(self.folder / "config.toml", tomli_w.dumps(values))
        if listed:
            write_atomic(self.folder / POOL, listed)

    def _as_stored(self) -> tuple[AnyConfig, str | None, str | None]:
        """Return the config as the folder stores it, the text of the pool's file, and that text's hash."""
        if self.pool is None:
            return self.config, None, None
        config, listed = self.config, "".join(f"{deal}\n" for deal in self.pool.tolist())
        # The folder refers to its own copy of the deals, since the original file may move.
        if isinstance(config.deals, str):
            config = config.model_copy(update={"deals": POOL})
        return config, listed, hashlib.sha256(listed.encode()).hexdigest()

    def _past(self, played: int) -> dict[str, Any]:
        """Return what the manifest of a resumed run must record about the frames that it has played.

        A run whose code or `steps` has changed differs from one that started with the new values, since the
        learning rate schedule depends on `steps`. A report therefore must not pool the two.
        """
        stored, steps = RUN_FOLDER.read(self.folder), read_config(self.folder).steps
        past: dict[str, Any] = {key: stored[key] for key in ("earlier_budgets", "source") if key in stored}
        if steps != self.config.steps:
            past["earlier_budgets"] = [*past.get("earlier_budgets", []), {"steps": steps, "until": played}]
        if "source" in past and not past["source"].endswith(str(self.source)):
            past["source"] += f" and then {self.source}"
        return past


def set_aside(folder: Path) -> None:
    """Rename an earlier attempt's folder, so that no learner can resume from uncounted frames."""
    if folder.exists() and any(folder.iterdir()):
        candidates = (folder.with_name(f"stopped-{count}-{folder.name}") for count in itertools.count(1))
        folder.rename(next(path for path in candidates if not path.exists()))


def write_history(folder: Path, history: History) -> None:
    """Write the validation rows as a CSV file."""
    rows = [history[0] if history else ["steps"], *(row.values() for row in history)]
    write_atomic(folder / HISTORY, "".join(",".join(map(str, row)) + "\n" for row in rows))
