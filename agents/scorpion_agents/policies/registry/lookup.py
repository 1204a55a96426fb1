"""An agent's identity, and how to build it, from its name or from the policy itself."""

import dataclasses
import functools
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from scorpion_agents._util.settings import Settings, read_toml, validated
from scorpion_agents.policies.agent import UNVERSIONED, Agent, Identity, traits_of
from scorpion_agents.policies.caller import RepeatAvoider
from scorpion_agents.policies.networks import network_player
from scorpion_agents.policies.registry.builtin import NEWEST, RETIRED, VERSIONS, NetworkSettings
from scorpion_agents.policies.registry.user_policy import AVOID_REPEATS, build_user_policy, find_target
from scorpion_agents.policies.runs.folder import provenance, run_weights, unfinished_frames
from scorpion_agents.policies.sb3_models import adapted
from scorpion_agents.policies.text_policy import TextPolicy
from scorpion_env.errors import InputError, brief, unknown, whole_number
from scorpion_env.rules import read_settings


class _RunSettings(NetworkSettings):
    latest: bool = False


class _OwnNetwork(Settings):
    network: str
    latest: bool = False


@dataclasses.dataclass(frozen=True)
class Recipe:
    """An agent's identity, and a picklable function that builds it on any worker."""

    identity: Identity
    build: Callable[[], Any]
    is_known_by_content: bool = False  # its identity fixes every move, so stored games are surely its own

    def renamed(
        self, name: str | None, version: str | None = None, train_seed: int | None = None
    ) -> "Recipe":
        identity = self.identity
        if version is not None and (not isinstance(version, str) or not version.strip()):
            raise InputError(f"a version is a text such as 'lstm-2', not {brief(version)}")
        if (
            version is not None
            and version != identity.version
            and VERSIONS.keys() & {version, identity.version}
        ):
            raise InputError(f"the built-in agents keep their own versions, so {version!r} cannot be given")
        renamed = dataclasses.replace(
            identity,
            agent=identity.agent if name is None else str(name),
            version=version or identity.version,
            train_seed=None if train_seed is None else whole_number("train_seed", train_seed, 0),
        )
        return Recipe(renamed, self.build, self.is_known_by_content and renamed.version == identity.version)


def load_agent(agent: str | os.PathLike[str]) -> Any:
    """The policy named by a built-in name, a run folder, a TOML file or `module:attribute`.

    Settings follow commas: `planner,samples=200`. If you play it yourself, call its `reset(seed=...,
    rules=...)` before each deal. `oracle` works only in the benchmark's functions.

    `heuristic` and every network also take a batch, and answer -1 for a game that is over. Their
    `scores(views)` is float64 `(n, 365)`, with `-inf` at illegal moves. An apprentice's `values(views)` is
    float64 `(n,)`: its chance of winning, given that the deal can still be won.
    """
    recipe = find_agent(agent)
    policy = recipe.build()
    if recipe.is_known_by_content:
        policy.identity = recipe.identity  # for `evaluate` to record
    return policy


def recipe_for(policy: Any, begun_with: str = "") -> Recipe:
    """For an agent's name, a callable, a class to instantiate or a Stable-Baselines3 model.

    A bare name stands for the version `begun_with`, if that is one of its own, so that old results resume.
    """
    if isinstance(policy, Recipe):
        return policy
    if isinstance(policy, str | os.PathLike):
        return find_agent(policy, begun_with)
    policy = adapted(policy)
    if isinstance(policy, Agent) and policy.identity is not None:
        if policy.identity.version in VERSIONS and begun_with in VERSIONS.keys() - NEWEST.values():
            return find_agent(policy.identity.agent, begun_with)
        return Recipe(policy.identity, lambda: policy, is_known_by_content=True)
    if not callable(policy):
        raise InputError(f"a policy is callable as policy(observation, action_mask); {brief(policy)} is not")
    is_guarded = isinstance(policy, RepeatAvoider)
    identity = Identity(
        getattr(policy, "__name__", type(policy).__name__),
        UNVERSIONED,
        ({AVOID_REPEATS: True} if is_guarded else {}) | _text_settings(policy),
        traits_of(policy).sees_hidden_cards,
    )
    return Recipe(identity, policy if isinstance(policy, type) else lambda: policy)


def _text_settings(policy: Any) -> dict[str, Any]:
    own = policy.policy if isinstance(policy, RepeatAvoider) else policy
    return {"legal_moves": own.legal_moves, "attempts": own.attempts} if isinstance(own, TextPolicy) else {}


def latest_of_run(folder: Path) -> Recipe:
    """As `FOLDER,latest=true`, for a path that may hold a comma."""
    return _run_recipe(folder, _RunSettings(latest=True), str(folder))


def find_agent(agent: str | os.PathLike[str], begun_with: str = "") -> Recipe:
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
        if begun_with in VERSIONS and begun_with.rpartition("-v")[0] == name:
            name = begun_with
        if "network" in settings:
            return _search_recipe(NEWEST.get(name, name), settings, typed)
        return builtin_recipe(name, settings, typed)
    if _is_folder(name):
        return _run_recipe(Path(name), validated(_RunSettings, settings, name), typed)
    if re.fullmatch(r"[\w.]+:[\w.]+", name):
        try:
            json.dumps(settings, allow_nan=False)
        except (TypeError, ValueError):
            raise InputError(f"the settings of {name} must be text, bools or finite numbers") from None
        found, version = find_target(name, str(Path.cwd()))
        settings |= {AVOID_REPEATS: True} if isinstance(found, RepeatAvoider) else {}
        build = functools.partial(build_user_policy, name, str(Path.cwd()), version, settings)
        recorded = settings | _text_settings(found)
        return Recipe(Identity(typed, version, recorded, traits_of(found).sees_hidden_cards), build)
    if "/" in name or os.sep in name:
        raise InputError(f"there is no run folder {name}")
    raise InputError(f"{unknown('agent', name, NEWEST)} (a run folder or module:attribute also works)")


def _run_recipe(folder: Path, chosen: _RunSettings, typed: str) -> Recipe:
    weights = run_weights(folder, latest=chosen.latest)
    # Stored results resume only with equal settings, and older ones have no `latest`.
    recorded = chosen.model_dump(exclude=None if chosen.latest else {"latest"})
    recorded |= provenance(folder, weights, latest=chosen.latest)
    identity = Identity(
        typed, f"weights-{weights.fingerprint()}", recorded, unfinished=unfinished_frames(folder)
    )
    build = functools.partial(network_player, weights, any_rules=chosen.any_rules)
    return Recipe(identity, build, is_known_by_content=True)


def _search_recipe(version: str, settings: dict[str, Any], typed: str) -> Recipe:
    """A built-in search around the network of a user's run."""
    if (around := VERSIONS[version].around) is None:
        raise InputError(f"{version} takes no network; the champions do")
    given = {key: settings.pop(key) for key in _OwnNetwork.model_fields if key in settings}
    own, chosen = validated(_OwnNetwork, given, typed), validated(VERSIONS[version].settings, settings, typed)
    weights = run_weights(Path(own.network), latest=own.latest)
    version, unfinished = f"{version}+weights-{weights.fingerprint()}", unfinished_frames(Path(own.network))
    identity = Identity(typed, version, chosen.model_dump(), unfinished=unfinished)
    return Recipe(identity, functools.partial(around, weights, chosen), is_known_by_content=True)


def builtin_recipe(name: str, settings: dict[str, Any], typed: str) -> Recipe:
    """A built-in agent by its bare name or its version. This never looks at a file or a module."""
    version = NEWEST.get(name, name)
    if version not in VERSIONS:
        raise unknown("agent", name, NEWEST)
    chosen = validated(VERSIONS[version].settings, settings, name)
    identity = Identity(
        typed, version, chosen.model_dump(), sees_hidden_cards=VERSIONS[version].sees_hidden_cards
    )
    return Recipe(identity, functools.partial(_build_builtin, version, chosen), is_known_by_content=True)


def name_today(identity: Identity) -> str:
    """An agent that was stored under a bare name goes by its version once that name has moved on."""
    name, comma, settings = identity.agent.partition(",")
    version = identity.version.partition("+")[0]
    has_moved_on = version in RETIRED and version.rpartition("-v")[0] == name.strip()
    return version + comma + settings if has_moved_on else identity.agent


def _build_builtin(version: str, settings: Any) -> Any:
    return VERSIONS[version].build(settings)


def _is_folder(name: str) -> bool:
    try:
        return bool(name) and Path(name).is_dir()
    except OSError:  # too long to be a path
        return False
