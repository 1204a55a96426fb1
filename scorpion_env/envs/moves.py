"""`ScorpionMoves-v0`: the same game, in which an action chooses from the list of legal moves."""

import functools
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space

from scorpion_env.core.arrays import Array
from scorpion_env.core.compiler.jit import specialised
from scorpion_env.core.features.v1 import FEATURES
from scorpion_env.core.position import POSITION
from scorpion_env.core.slots import describe_one, replace_slots, slot_action
from scorpion_env.envs.features import feature_space
from scorpion_env.envs.move_lists import MoveLists
from scorpion_env.envs.options import refuse_open_cards
from scorpion_env.envs.single import ScorpionEnv
from scorpion_env.envs.vector import ScorpionVectorEnv, _Outputs
from scorpion_env.errors import IllegalMoveError, whole_number
from scorpion_env.observations.features import move_slots
from scorpion_env.observations.tableau import legal_masks

_INT8, _INT16, _FLOAT32 = np.dtype(np.int8), np.dtype(np.int16), np.dtype(np.float32)


@functools.cache
def _slot_kernel() -> Callable[..., int]:
    return specialised(slot_action, np.zeros(1, POSITION), 0, 0)


@functools.cache
def _describe_kernel() -> Callable[..., None]:
    outputs = np.empty(1, _INT16), np.empty(1, _INT8), np.empty((1, FEATURES), _FLOAT32)
    return specialised(describe_one, np.zeros(1, POSITION), *outputs)


class ScorpionMovesEnv(ScorpionEnv):
    """Scorpion solitaire, in which an action is an index into the list of legal moves.

    The observation (float32, `(slots, 84)`) has a row of `move_features` for each legal move, padded with
    rows of zeros. There are 25 slots, or 313 if an empty column takes any card.

    The action space is `Discrete(slots)`, and choosing an empty slot is an illegal action.
    `info["action_mask"]` marks the filled slots, and `info["actions"]` gives the `Scorpion-v0` action of each
    slot, or -1.

    The default reward is 0.05 for each revealed card, 0.25 for each finished suit, 1 for a win and -0.01 for
    an illegal action. The arguments and the end of an episode are those of `ScorpionEnv`.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        refuse_open_cards(options, "ScorpionMoves-v0")
        self._slots = move_slots(self.rules)
        self.observation_space = feature_space(self.rules, 1)["features"]
        self.action_space = gym.spaces.Discrete(self._slots)  # type: ignore[assignment]

    def _checked(self, given: Any) -> int:
        slot = whole_number("an action", given, 0, self._slots - 1)
        if self._raises and not (mask := self.action_masks())[slot]:
            raise IllegalMoveError(_empty_slot_message(slot, mask))
        return _slot_kernel()(self._position, 0, slot)

    def _step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward, terminated, _, info = self._play(action)
        features = np.zeros((self._slots, FEATURES), _FLOAT32)
        mask = info["action_mask"] = np.empty(self._slots, _INT8)
        actions = info["actions"] = np.empty(self._slots, _INT16)
        _describe_kernel()(self._position, actions, mask, features)
        return features, reward, terminated, False, info

    def action_masks(self) -> Array:
        """Return the slots that hold a move, as a bool array. MaskablePPO calls this method."""
        return _slot_masks(super().action_masks(), self._slots)


class ScorpionMovesVectorEnv(ScorpionVectorEnv):
    """The vector env with the observations, actions and rewards of `ScorpionMovesEnv`."""

    _unused_outputs = ("tableau", "face_down", "completed", "masks")

    def __init__(self, num_envs: int = 1, *, copy: bool = True, **options: Any) -> None:
        super().__init__(num_envs, copy=copy, **options)
        refuse_open_cards(options, "ScorpionMoves-v0")
        self._slots = move_slots(self.rules)
        self.single_observation_space = feature_space(self.rules, 1)["features"]
        self.single_action_space = gym.spaces.Discrete(self._slots)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._lists = MoveLists(self.num_envs, self._slots, copy, self._threads)

    def _masks_of(self, positions: Array) -> Array:
        return _slot_masks(legal_masks(positions), self._slots)

    def _kernel_actions(self, actions: Array, episodes: Array) -> Array:
        checked = actions.astype(np.int64, order="C")
        index = replace_slots(self._positions, episodes, checked, self._slots, self._raises)
        if index >= 0:
            slot = whole_number(f"the action of env {index}", actions[index], 0, self._slots - 1)
            raise IllegalMoveError(f"env {index}: {_empty_slot_message(slot, self.action_masks()[index])}")
        return checked

    def _observation(self, out: _Outputs) -> Any:
        return self._lists.features(self._positions)

    def _copy_observations(self, out: _Outputs, rows: Array, copies: Array) -> None:
        features = self._observation(out)
        for row in rows.tolist():
            copies[row] = features[row].copy()

    def _extend_info(self, info: dict[str, Any]) -> dict[str, Any]:
        actions, present = self._lists.last_actions(), info["_deal"]
        masks = (actions >= 0).view(np.int8)
        if not present.all():
            actions[~present] = masks[~present] = 0  # Gymnasium fills the rows of absent envs with zeros.
        return super()._extend_info(info) | {"action_mask": masks, "actions": actions, "_actions": present}


def _slot_masks(masks: Array, slots: int) -> Array:
    filled: Array = np.arange(slots) < masks.sum(-1, keepdims=True, dtype=np.int16)
    return filled


def _empty_slot_message(slot: int, mask: Array) -> str:
    return f"slot {slot} is empty: the legal moves fill the first {mask.sum()}"
