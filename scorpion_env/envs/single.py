"""`Scorpion-v0` and its variants as a single Gymnasium environment."""

import copy
import functools
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from scorpion_env._util.records import blank_positions, from_bytes, restored_positions
from scorpion_env.core import calls
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import ACTIONS, COLUMNS, DECK, SUITS
from scorpion_env.core.compiler.jit import specialised
from scorpion_env.core.episode import (
    BEGIN,
    EPISODE,
    FROM_STREAM,
    KEEP_POSITION,
    SETTINGS,
    step_one,
)
from scorpion_env.core.position import POSITION
from scorpion_env.envs.options import RENDER_MODES, env_options, requested_start
from scorpion_env.envs.pools import StartPool, open_pool
from scorpion_env.envs.seeds import LAST_DEAL, checked_seed, drawn_seeds, streams_of
from scorpion_env.envs.spaces import observation_space
from scorpion_env.envs.spec import EnvAttributes
from scorpion_env.game import Game
from scorpion_env.observations.tableau import (
    RESERVE_FLAGS,
    Observation,
    hidden_places,
    legal_masks,
    tableau_dtype,
)
from scorpion_env.render.viewer import Viewer
from scorpion_env.text.notation import checked_action
from scorpion_env.text.refusal import refusal

_INT8 = np.dtype(np.int8)
_INTEGERS = (int, np.int64)
_NO_TABLE, _NO_ROW = np.empty((0, DECK), _INT8), np.empty(0, _INT8)


@functools.cache
def _step_kernel() -> Callable[..., Any]:
    position, episode, settings = (np.zeros(1, kind) for kind in (POSITION, EPISODE, SETTINGS))
    return specialised(step_one, position, episode, settings, BEGIN, _NO_TABLE, _NO_TABLE, _NO_ROW, _NO_ROW)


class ScorpionEnv(EnvAttributes, gym.Env[Observation, int]):
    """Scorpion solitaire, in which an episode is one game. Create it with `gymnasium.make`.

    The observation is a dict:

    - `tableau` (int8, `(7, 52)`) lists the cards of each column from the table upward. A card is `13 * suit +
      rank`, a face-down card is 52, and an empty place is 53.
    - `face_down` (int8, `(7, 52)`) is 1 at each face-down card.
    - `reserve` (`Discrete(2)`) is 1 until the reserve is dealt.
    - `completed` (int8, `(4,)`) is 1 for each finished suit.

    The action space is `Discrete(365)`. Action `7 * card + column` moves that card, and the cards on it, to
    that column. Action 364 deals the reserve. `info["action_mask"]` marks the legal actions.

    The default reward is 0.05 for each card revealed in a column, 0.25 for each finished suit and 1 for a
    win. An illegal action changes nothing and earns -0.01.

    An episode terminates when the game is won or no legal move is left. `gymnasium.make` adds a limit of 200
    steps. `reset(seed=s)` starts deal `s`, unless the env has a pool of deals.

    Args:
        **options: The fields of `EnvOptions`.
    """

    metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 2}  # noqa: RUF012
    _tells_hidden = False  # An env pickled by 0.1.0 lacks this attribute.

    def __init__(self, **options: Any) -> None:
        config = env_options(options)
        vars(self)["rules"] = config.rules
        self._tableau_dtype = tableau_dtype(config.rules)
        self.render_mode = config.render_mode
        self.observation_space = observation_space(config.rules, config.open_cards)
        self.action_space = gym.spaces.Discrete(ACTIONS)  # type: ignore[assignment]
        self._is_open, self._tells_hidden = config.open_cards, config.hidden_info
        self._viewer = Viewer(show_hidden=config.open_cards)
        self._raises = config.illegal == "raise"
        self._settings = config.settings()
        self._pool = open_pool(config)
        self._position = blank_positions(self.rules)
        self._episode = np.zeros(1, EPISODE)
        self._deal: int | None = None
        self._seed(self.np_random_seed)

    def _seed(self, seed: int) -> None:
        self._episode["stream"] = streams_of(np.array([seed], object))
        if self._pool is not None:
            self._pool.restart(seed)

    @property
    def np_random(self) -> np.random.Generator:
        """The env's generator. Assigning to it seeds later deals, but drawing from it changes none."""
        return super().np_random

    @np_random.setter
    def np_random(self, rng: np.random.Generator) -> None:
        self._seed(int(drawn_seeds(rng, 1)[0]))
        self._np_random, self._np_random_seed = rng, -1  # Gymnasium uses -1 for an unknown seed.

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        start = requested_start(options, self.rules)
        if seed is not None:
            super().reset(seed=(seed := checked_seed(seed)))
            self._seed(seed)
        if start is None and isinstance(self._pool, StartPool):
            start = self._pool.take(1)
        if isinstance(start, np.ndarray):
            self._position, start = start, KEEP_POSITION
        elif start is None and self._pool is not None:
            start = int(self._pool.take(1)[0])
        elif start is None:
            start = FROM_STREAM if seed is None or seed > LAST_DEAL else seed
        self._episode["next_deal"] = start
        observation, _, _, _, info = self._step(BEGIN)
        self._deal = info["deal"] = int(self._episode["deal"][0])
        if self.render_mode == "human":
            self.render()
        return observation, info

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._deal is None:
            raise gym.error.ResetNeeded("call reset before step")
        step = self._step(self._checked(int(action) if type(action) in _INTEGERS else action))
        if self.render_mode == "human":
            self.render()
        return step

    def _checked(self, given: Any) -> int:
        """Return the action for the kernel, after checking what the caller gave."""
        action = checked_action(given)
        if self._raises and calls.judge(self._position, action):
            raise refusal(self._position, action)
        return action

    def _step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        tableau, face_down = np.empty((COLUMNS, DECK), self._tableau_dtype), np.empty((COLUMNS, DECK), _INT8)
        completed = np.empty(SUITS, _INT8)
        reward, terminated, undealt, info = self._play(action, tableau, face_down, completed)
        reserve = RESERVE_FLAGS[undealt]
        observation = {"tableau": tableau, "face_down": face_down, "reserve": reserve, "completed": completed}
        if self._is_open:
            observation["reserve_cards"] = self._position["reserve"][0].astype(_INT8)
        return observation, reward, terminated, False, info

    def _play(
        self,
        action: int,
        tableau: Array = _NO_TABLE,
        face_down: Array = _NO_TABLE,
        completed: Array = _NO_ROW,
    ) -> tuple[float, bool, bool, dict[str, Any]]:
        """Play the action, and fill the given arrays. Return the reward, two flags and the info."""
        mask = np.empty(ACTIONS, _INT8)
        reward, terminated, illegal, won, undealt, revealed, suits = _step_kernel()(
            self._position, self._episode, self._settings, action, tableau, face_down, completed, mask
        )
        info = {
            "action_mask": mask,
            "deal": self._deal,
            "revealed": revealed,
            "suits": suits,
            "is_success": won,
            "illegal_action": illegal,
        }
        if self._tells_hidden:
            info["hidden_cards"] = hidden_places(self._position)[0]
        return reward, terminated, undealt, info

    @property
    def game(self) -> Game:
        """A copy of the position with its hidden cards, which `reset(options={"game": game})` restores."""
        if self._deal is None:
            raise gym.error.ResetNeeded("call reset before asking for the game")
        return Game._at(from_bytes(self._position.tobytes()), self.rules)

    def action_masks(self) -> Array:
        """Return the legal actions as a bool array. MaskablePPO calls this method."""
        if self._deal is None:
            raise gym.error.ResetNeeded("call reset before action_masks")
        mask: Array = legal_masks(self._position)[0]
        return mask

    def render(self) -> Any:
        if self._deal is None:
            raise gym.error.ResetNeeded("call reset before render")
        if self.render_mode is None:
            gym.logger.warn("render() does nothing without gym.make(..., render_mode=...)")
            return None
        fps = self.metadata["render_fps"]
        frames = self._viewer.render(self.render_mode, self._position, self._episode, fps)
        return None if frames is None else frames[0]

    def close(self) -> None:
        self._viewer.close()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._tableau_dtype = tableau_dtype(self.rules)
        self._position = restored_positions(self._position, self.rules)

    def __copy__(self) -> "ScorpionEnv":
        return copy.deepcopy(self)  # A shallow copy would share the game.
