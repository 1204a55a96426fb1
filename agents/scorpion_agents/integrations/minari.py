"""Export of games as a Minari data set. Requires the `datasets` extra."""

import itertools
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import minari
import numpy as np
from gymnasium.envs.registration import EnvSpec
from minari.data_collector import EpisodeBuffer
from minari.namespace import NAMESPACE_METADATA_FILENAME

from scorpion_agents.integrations.minari_writer import write_episodes
from scorpion_env import STEP_LIMIT, Replay, Rules
from scorpion_env._util.files import write_atomic
from scorpion_env.errors import InputError, brief
from scorpion_env.kernels import Array


def write_dataset(
    games: Iterator[tuple[Replay, dict[str, Array]]], root: Path, name: str, reward: str, played_by: str
) -> dict[str, Any]:
    """Write games as a data set in `root/name`. The folder appears only once it is complete.

    Args:
        games: Pairs of a replay and the extra arrays to add to that episode's `infos`.
        root: The folder that holds Minari's data sets.
        name: The data set's id, such as `scorpion/heuristic-v0`.
        reward: The env's `reward` argument.
        played_by: The agent's name, for the data set's metadata.

    Returns:
        The data set's id, its path, and its numbers of episodes and steps.
    """
    if not re.fullmatch(r"([\w-]{2,60}/){0,3}[\w-]{1,60}-v[0-9]{1,6}", name, re.ASCII):
        raise InputError(f"a data set's name must look like scorpion/heuristic-v0, not {brief(name)}")
    if (root / name).exists():
        raise InputError(f"{root / name} already exists; choose another --name")
    first = next(games, None)
    if first is None:
        raise InputError("there is nothing to export: no game has a move")
    rules = first[0].rules
    env = gym.make("Scorpion-v0", rules=str(rules), reward=reward, max_episode_steps=STEP_LIMIT)
    episodes = (_episode(env, rules, *game) for game in itertools.chain([first], games))
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root, prefix=".export-") as draft:
        metadata = {
            "dataset_id": name,
            "env": _description(env),
            "algorithm_name": played_by,
            "description": f"Games of {rules} played by {played_by}. "
            "infos['action_mask'] holds the legal actions.",
        }
        totals = write_episodes(episodes, Path(draft), metadata, root / name)
        # Minari lists a namespace only if the namespace has a metadata file.
        for namespace in Path(name).parents[:-1]:
            if not (root / namespace / NAMESPACE_METADATA_FILENAME).exists():
                write_atomic(root / namespace / NAMESPACE_METADATA_FILENAME, "{}")
        Path(draft, name).rename(root / name)
    return {"dataset": name, "path": str(root / name), **totals}


def default_root() -> Path:
    """Return the folder in which Minari looks for data sets."""
    return Path(minari.storage.get_dataset_path())


def _description(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    """Return an env with only the spec and the spaces, so that the writer process need not import Numba."""
    bare: gym.Env[Any, Any] = gym.Env()
    assert env.spec is not None
    bare.spec = EnvSpec.from_json(env.spec.to_json())  # The env's own spec is of a subclass from the game.
    bare.observation_space, bare.action_space = env.observation_space, env.action_space
    return bare


def _episode(env: gym.Env[Any, Any], rules: Rules, replay: Replay, labels: dict[str, Array]) -> EpisodeBuffer:
    if replay.rules != rules:
        raise InputError(f"a data set has one set of rules, but these games mix {rules} and {replay.rules}")
    start: dict[str, Any] = {"position": replay.position} if replay.deal is None else {"deal": replay.deal}
    observation, info = env.reset(options=start)
    steps = [env.step(action) for action in replay.actions]
    observations, rewards, terminations, _, infos = (list(column) for column in zip(*steps, strict=True))
    return EpisodeBuffer(
        options=start,
        observations=_stacked([observation, *observations]),
        actions=np.array(replay.actions),
        rewards=rewards,
        terminations=terminations,
        truncations=[False] * (len(steps) - 1) + [not terminations[-1]],
        infos=_stacked([info, *infos]) | labels,
    )


def _stacked(rows: list[dict[str, Any]]) -> dict[str, Any]:
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}
