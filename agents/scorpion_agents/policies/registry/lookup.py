"""Finding an agent's identity, and how to build it, from its name or from the policy itself."""

import dataclasses
import functools
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from scorpion_agents._util.extras import require
from scorpion_agents._util.settings import Settings, read_toml, validated
from scorpion_agents.policies.agent import UNVERSIONED, Agent, Identity
from scorpion_agents.policies.networks import network_player
from scorpion_agents.policies.registry.builtin import (
    NEWEST,
    RETIRED,
    VERSIONS,
    NetworkSettings,
    shipped_weights,
)
from scorpion_agents.policies.registry.model_file import find_model
from scorpion_agents.policies.registry.user_policy import build_user_policy, find_target, unchanged_target
from scorpion_agents.policies.runs.config import FunctionConfig
from scorpion_agents.policies.runs.folder import (
    provenance,
    read_config,
    read_outcome,
    run_weights,
    unfinished_frames,
)
from scorpion_agents.policies.runs.returned_policy import build_policy, stored_module
from scorpion_agents.policies.sb3_models import adapted
from scorpion_agents.policies.weights import Weights, is_users_module
from scorpion_env.errors import InputError, brief, unknown, whole_number
from scorpion_env.rules import read_settings


class _RunSettings(NetworkSettings):
    latest: bool = False


class _OwnNetwork(Settings):
    network: str
    latest: bool = False


@dataclasses.dataclass(frozen=True)
class Recipe:
    """An agent that has not been built yet.

    Attributes:
        identity: What results record about the agent.
        build: A picklable function that builds the policy, here or on a worker.
        is_known_by_content: Whether the identity determines every move, as it does for a built-in agent or
            a run's weights. Stored games under such an identity can be resumed without a check.
        weights: A function that returns the agent's weights, if the agent is a trained network.
    """

    identity: Identity
    build: Callable[[], Any]
    is_known_by_content: bool = False
    weights: Callable[[], Weights] | None = None

    def renamed(
        self, name: str | None, version: str | None = None, train_seed: int | None = None
    ) -> "Recipe":
        """Return the agent under the name, the version and the training seed that the user gave."""
        identity = self.identity
        if version is not None and (not isinstance(version, str) or not version.strip()):
            raise InputError(f"a version is a text such as 'lstm-2', not {brief(version)}")
        if version not in (None, identity.version) and {*VERSIONS, *RETIRED} & {version, identity.version}:
            raise InputError(f"the built-in agents keep their own versions, so {version!r} cannot be given")
        renamed = dataclasses.replace(
            identity,
            agent=identity.agent if name is None else str(name),
            version=version or identity.version,
            train_seed=None if train_seed is None else whole_number("train_seed", train_seed, 0),
        )
        return Recipe(renamed, self.build, self.is_known_by_content and renamed.version == identity.version)


def load_agent(agent: str | os.PathLike[str]) -> Any:
    """Load a policy by its name.

    To play the policy in a loop of your own, call its `reset(seed=..., rules=...)` before each deal. The
    agent `oracle` needs the hidden cards, so it works only in the benchmark's functions.

    `heuristic` and the trained networks also accept a batch, and answer -1 for a game that is over. Their
    method `scores(views)` returns float64 `(n, 365)`, with `-inf` at illegal moves. An apprentice's method
    `values(views)` returns float64 `(n,)`: its chance of winning, given that the deal can still be won.

    Args:
        agent: A built-in agent's name, a run folder, a TOML file, `module:attribute`, or a saved
            Stable-Baselines3 model's `.zip` file, which is unpickled and so must be one that you trust.
            Settings follow the name after commas, as in `planner,samples=200`.

    Returns:
        A callable `policy(observation, action_mask)` that returns an action.

    Raises:
        InputError: If there is no such agent, or a setting is unknown or out of range.
    """
    recipe = find_agent(agent)
    policy = recipe.build()
    if recipe.is_known_by_content:
        policy.identity = recipe.identity  # `evaluate` records this.
    return policy


def recipe_for(policy: Any) -> Recipe:
    """Return the recipe for an agent's name, a callable, a class or a Stable-Baselines3 model."""
    if isinstance(policy, Recipe):
        return policy
    if isinstance(policy, str | os.PathLike):
        return find_agent(policy)
    policy = adapted(policy)
    if isinstance(policy, Agent) and policy.identity is not None:
        return Recipe(policy.identity, lambda: policy, is_known_by_content=True)
    if not callable(policy):
        raise InputError(f"a policy is callable as policy(observation, action_mask); {brief(policy)} is not")
    identity = Identity(getattr(policy, "__name__", type(policy).__name__), UNVERSIONED)
    return Recipe(identity, policy if isinstance(policy, type) else lambda: policy)


def latest_of_run(folder: Path, *, any_rules: bool) -> Recipe:
    """Return the recipe for `FOLDER,latest=true`, even if the path holds a comma."""
    return _run_recipe(folder, _RunSettings(latest=True, any_rules=any_rules), str(folder))


def find_agent(agent: str | os.PathLike[str]) -> Recipe:
    """Return the recipe for any name that `load_agent` accepts."""
    if not isinstance(agent, str | os.PathLike):
        raise InputError(f"an agent is named by text or a path, not {brief(agent)}")
    typed = os.fspath(agent)
    if not isinstance(agent, str) or (_is_folder(typed) and "," in typed):
        name, settings = typed, {}
    else:
        name, *parts = (part.strip() for part in typed.split(","))
        settings = read_settings(parts)
    if name.endswith(".toml"):
        stored = read_toml(Path(name))
        if not isinstance(stored.get("agent"), str):
            raise InputError(f'{name} needs a line such as agent = "planner", then the agent\'s settings')
        name, settings = stored.pop("agent"), stored | settings
    if name in RETIRED and not _is_folder(name):
        raise InputError(f"{name} has been removed; use {NEWEST[name.rpartition('-v')[0]]} instead")
    if isinstance(agent, str) and (name in NEWEST or name in VERSIONS):
        if _is_folder(name):
            raise InputError(
                f"{name} is both a built-in agent and a folder here; write ./{name} for the folder"
                + (f", or {NEWEST[name]} for the agent" if name in NEWEST else "")
            )
        if "network" in settings:
            return _search_recipe(NEWEST.get(name, name), settings, typed)
        return builtin_recipe(name, settings, typed)
    if _is_folder(name) and isinstance(read_config(Path(name)), FunctionConfig):
        return _function_recipe(Path(name), settings, typed)
    if _is_folder(name):
        return _run_recipe(Path(name), validated(_RunSettings, settings, name), typed)
    if name.endswith(".zip"):
        version, load = find_model(name, settings)
        return Recipe(Identity(typed, version, settings), load)
    if re.fullmatch(r"[\w.]+:[\w.]+", name):
        try:
            json.dumps(settings, allow_nan=False)
        except (TypeError, ValueError):
            raise InputError(f"the settings of {name} must be text, bools or finite numbers") from None
        _, version = find_target(name, str(Path.cwd()))
        build = functools.partial(build_user_policy, name, str(Path.cwd()), version, settings)
        return Recipe(Identity(typed, version, settings), build)
    if "/" in name or os.sep in name:
        raise InputError(f"there is no run folder {name}")
    raise InputError(
        f"{unknown('agent', name, NEWEST)} (a run folder, model.zip or module:attribute also works)"
    )


def _run_recipe(folder: Path, chosen: _RunSettings, typed: str) -> Recipe:
    weights = run_weights(folder, latest=chosen.latest)
    # Older results do not record `latest`, and results resume only if their settings are equal.
    recorded = chosen.model_dump(exclude=None if chosen.latest else {"latest"})
    recorded |= provenance(folder, latest=chosen.latest)
    if "init" in weights.notes:
        recorded["init"] = weights.notes["init"]
    version, build = _versioned(weights, functools.partial(network_player, any_rules=chosen.any_rules))
    identity = Identity(typed, version, recorded, unfinished=unfinished_frames(folder))
    return Recipe(identity, build, is_known_by_content=True, weights=lambda: weights)


def _function_recipe(folder: Path, settings: dict[str, Any], typed: str) -> Recipe:
    """Return the recipe for what a run's function returned: a built-in agent's name, or a torch module."""
    if settings:
        raise InputError(f"{folder} is a run of a function, so it takes no setting such as {min(settings)}")
    name, *parts = (part.strip() for part in (read_outcome(folder).policy or "").split(","))
    if name in VERSIONS.keys() | NEWEST.keys() and "network" not in (settings := read_settings(parts)):
        return builtin_recipe(name, settings, typed)
    version, build = _versioned(stored_module(folder), build_policy)
    return Recipe(Identity(typed, version, provenance(folder)), build)


def _versioned(weights: Weights, build: Callable[[Weights], Any]) -> tuple[str, Callable[[], Any]]:
    """Return the version of a run's weights, and a function that builds exactly that version."""
    version, directory = f"weights-{weights.fingerprint()}", str(Path.cwd())
    if not is_users_module(weights.network):
        return version, lambda: build(weights)
    require("train", f"playing the network {weights.network}")
    _, source = find_target(weights.network, directory)  # The code determines the moves as the weights do.

    def build_unchanged() -> Any:
        unchanged_target(weights.network, directory, source)  # A worker may have another copy of the code.
        return build(weights)

    return f"{version}+{source}", build_unchanged


def find_weights(agent: str) -> Weights:
    """Return the weights of a run folder or of a built-in network."""
    name = agent.partition(",")[0].strip()
    # The name comes from a config, so it must not be able to import a module or to unpickle a model.
    if not (_is_folder(agent) or _is_folder(name) or name in NEWEST or name in VERSIONS):
        raise InputError(f"{name} is neither a run folder nor a built-in agent")
    if (weights := find_agent(agent).weights) is None:
        raise InputError(f"{name} is not a trained network")
    return weights()


def _search_recipe(version: str, settings: dict[str, Any], typed: str) -> Recipe:
    """Return the recipe for a built-in search that uses the network of a user's run."""
    if (build := VERSIONS[version].with_weights) is None:
        raise InputError(f"{version} takes no network; only champion does")
    given = {key: settings.pop(key) for key in _OwnNetwork.model_fields if key in settings}
    own, chosen = validated(_OwnNetwork, given, typed), validated(VERSIONS[version].settings, settings, typed)
    weights = run_weights(Path(own.network), latest=own.latest)
    version, unfinished = f"{version}+weights-{weights.fingerprint()}", unfinished_frames(Path(own.network))
    identity = Identity(typed, version, chosen.model_dump(), unfinished=unfinished)
    return Recipe(identity, functools.partial(build, weights, chosen), is_known_by_content=True)


def builtin_recipe(name: str, settings: dict[str, Any], typed: str) -> Recipe:
    """Return the recipe for a built-in agent. A file or a module of the same name is never opened."""
    version = NEWEST.get(name, name)
    if version not in VERSIONS:
        raise unknown("agent", name, NEWEST)
    chosen = validated(VERSIONS[version].settings, settings, name)
    identity = Identity(
        typed, version, chosen.model_dump(), sees_hidden_cards=VERSIONS[version].sees_hidden_cards
    )
    weights = functools.partial(shipped_weights, version) if isinstance(chosen, NetworkSettings) else None
    build = functools.partial(_build_builtin, version, chosen)
    return Recipe(identity, build, is_known_by_content=True, weights=weights)


def is_retired(identity: Identity) -> bool:
    """Return whether stored results were played by a built-in version that has since been removed."""
    return identity.version.partition("+")[0] in RETIRED


def display_name(identity: Identity) -> str:
    """Return the agent's name, or its version if the bare name that was stored now means another version."""
    name, comma, settings = identity.agent.partition(",")
    version = identity.version.partition("+")[0]
    is_outdated = is_retired(identity) and version.rpartition("-v")[0] == name.strip()
    return version + comma + settings if is_outdated else identity.agent


def _build_builtin(version: str, settings: Any) -> Any:
    return VERSIONS[version].build(settings)


def _is_folder(name: str) -> bool:
    try:
        return bool(name) and Path(name).is_dir()
    except OSError:  # The name is too long to be a path.
        return False
