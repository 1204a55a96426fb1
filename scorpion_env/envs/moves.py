"""`ScorpionMoves-v0`: the same game, as a choice from the list of legal moves."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space

from scorpion_env.core.arrays import Array
from scorpion_env.core.slots import write_slot_actions
from scorpion_env.envs.features import feature_space
from scorpion_env.envs.move_lists import MoveLists
from scorpion_env.envs.options import refuse_open_cards
from scorpion_env.envs.single import ScorpionEnv
from scorpion_env.envs.vector import ScorpionVectorEnv, _Outputs
from scorpion_env.errors import IllegalMoveError, whole_number
from scorpion_env.observations.features import move_slots
from scorpion_env.observations.tableau import legal_masks


class ScorpionMovesEnv(ScorpionEnv):
    """`ScorpionEnv`, where an action is a slot of the list of legal moves, and an empty slot is illegal.

    The observation is `move_features(observation)["features"]`, and `info["actions"]` is its `"actions"`.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        refuse_open_cards(options, "ScorpionMoves-v0")
        self._slots = move_slots(self.rules)
        self.observation_space = feature_space(self.rules, 1)["features"]
        self.action_space = gym.spaces.Discrete(self._slots)  # type: ignore[assignment]
        self._lists = MoveLists(1, self._slots)

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._deal is None:
            raise gym.error.ResetNeeded("call reset before step")
        slot = whole_number("an action", action, 0, self._slots - 1)
        if self._raises and not (mask := self.action_masks())[slot]:
            raise IllegalMoveError(_empty(slot, mask))
        return super().step(int(_actions_in(self._position, np.array([slot], np.int64))[0]))

    def _step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        _, reward, terminated, truncated, info = super()._step(action)
        features, actions = self._lists.features(self._position)[0], self._lists.last_actions()[0]
        info |= {"action_mask": (actions >= 0).view(np.int8), "actions": actions}
        return features, reward, terminated, truncated, info

    def action_masks(self) -> Array:
        """The slots that hold a move, as bool. MaskablePPO looks for this method."""
        return _slot_masks(super().action_masks(), self._slots)


class ScorpionMovesVectorEnv(ScorpionVectorEnv):
    """`ScorpionVectorEnv`, with the actions and observations of `ScorpionMovesEnv`."""

    _never_shown = ("tableau", "face_down", "completed", "masks")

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

    def _playable(self, actions: Array, episodes: Array) -> Array:
        slots = actions.astype(np.int64, order="C")
        refused = (slots < 0) | (slots >= self._slots)
        if self._raises:
            refused |= slots >= self.action_masks().sum(1)
        for index in np.flatnonzero(refused & ~episodes["ended"])[:1].tolist():
            slot = whole_number(f"the action of env {index}", actions[index], 0, self._slots - 1)
            raise IllegalMoveError(f"env {index}: {_empty(slot, self.action_masks()[index])}")
        return _actions_in(self._positions, slots)

    def _observation(self, out: _Outputs) -> Any:
        return self._lists.features(self._positions)

    def _one_of(self, observations: Any, index: int) -> Any:
        return observations[index].copy()

    def _with_extras(self, info: dict[str, Any]) -> dict[str, Any]:
        actions, present = self._lists.last_actions(), info["_deal"]
        masks = (actions >= 0).view(np.int8)
        actions[~present] = masks[~present] = 0  # Gymnasium's filler
        return super()._with_extras(info) | {"action_mask": masks, "actions": actions, "_actions": present}


def _actions_in(positions: Array, slots: Array) -> Array:
    actions = np.empty_like(slots)
    write_slot_actions(positions, slots, actions)
    return actions


def _slot_masks(masks: Array, slots: int) -> Array:
    filled: Array = np.arange(slots) < masks.sum(-1, keepdims=True, dtype=np.int16)
    return filled


def _empty(slot: int, mask: Array) -> str:
    return f"slot {slot} is empty: the legal moves fill the first {mask.sum()}"
