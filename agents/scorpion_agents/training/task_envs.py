"""A task's Gymnasium vector env, which counts frames and switches rules between curriculum stages."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from gymnasium.vector import AutoresetMode, VectorWrapper
from gymnasium.vector.utils import iterate

from scorpion_agents.training.budget import Budget
from scorpion_env import Games, InputError
from scorpion_env.kernels import Array


def refuse_starts(options: Mapping[str, Any] | None) -> None:
    """Raise `InputError` if the reset options choose a game, which could be one of the scored deals."""
    for key in ("deal", "position", "game", "games"):
        if key in (options or ()):
            raise InputError(f"the run chooses the deals, so leave out the reset option {key}")


class TaskEnvs(VectorWrapper):
    """Steps the vector env of the current stage. `stages` maps the rules of each stage to a vector env."""

    env: Any

    def __init__(self, stages: dict[str, Any], budget: Budget) -> None:
        super().__init__(stages[budget.rules])
        self._stages, self._budget = stages, budget
        self._ended = np.zeros(self.num_envs, np.bool_)  # The next step only resets these envs.
        self._is_seeded = False
        self._stage_is_over = False  # If this is true, the next step only starts the new stage's games.

    @property
    def unwrapped(self) -> Self:
        """This env itself, because steps of the inner env would not be counted."""
        return self

    @property
    def games(self) -> Games:
        """A copy of the positions. Our adapters recognise a Scorpion vector env by this property."""
        games: Games = self.env.games
        return games

    def __getattr__(self, name: str) -> Any:
        """Forward the rest of the inner env's public API, none of which can step or reset it."""
        if name.startswith("_") or name == "env":
            raise AttributeError(f"a task's vector env has no attribute {name!r}")
        return getattr(self.env, name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env, in every stage, so that it survives a change of stage."""
        for envs in self._stages.values():
            envs.set_attr(name, values)

    def _is_in_current_stage(self) -> bool:
        return self.env is self._stages[self._budget.rules]

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        refuse_starts(options)
        chosen = (options or {}).get("reset_mask", True)
        if self._stage_is_over or (np.all(chosen) and not self._is_in_current_stage()):
            self.env = self._stages[self._budget.rules]
            self._is_seeded = self._stage_is_over = False
            chosen, options = True, None
        if seed is None and not self._is_seeded:
            seed = self._budget.next_seed()
        observation, info = self.env.reset(seed=seed, options=options)
        self._is_seeded = True
        self._ended &= np.logical_not(chosen)
        return observation, info

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        count = self.num_envs
        if self._stage_is_over:
            observation, info = self.reset()
            return observation, np.zeros(count), np.zeros(count, np.bool_), np.zeros(count, np.bool_), info
        sits_out = np.broadcast_to(np.ma.getmask(actions), count)
        frames = int(np.count_nonzero(~(self._ended | sits_out)))
        self._budget.check_room(frames)
        observation, rewards, terminated, truncated, info = self.env.step(actions)
        self._budget.spend(frames, in_current_stage=self._is_in_current_stage())
        resets_at_once = self.env.autoreset_mode is AutoresetMode.SAME_STEP
        if not resets_at_once:
            self._ended = terminated | truncated | (self._ended & sits_out)
        if not self._is_in_current_stage():
            self._stage_is_over, truncated = True, truncated | ~terminated
            if resets_at_once:
                finals = self._final_info(observation, info)
                observation, info = self.reset()
                info |= finals
        return observation, rewards, terminated, truncated, info

    def _final_info(self, observation: Any, info: dict[str, Any]) -> dict[str, Any]:
        """Return same-step autoreset's info for the end of a stage, which ends every game."""
        everywhere = np.ones(self.num_envs, np.bool_)
        finals = np.fromiter(iterate(self.observation_space, observation), object, self.num_envs)
        last = {key: part.copy() for key, part in info.items() if "final_" not in key}
        if (ended := info.get("_final_obs")) is not None:
            finals[ended] = info["final_obs"][ended]
            for key, part in info["final_info"].items():
                last[key][ended] = part[ended]
        return {"final_obs": finals, "_final_obs": everywhere, "final_info": last, "_final_info": everywhere}

    def close(self, **kwargs: Any) -> None:
        for envs in self._stages.values():
            envs.close(**kwargs)
