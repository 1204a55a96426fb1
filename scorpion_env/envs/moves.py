"""`ScorpionMoves-v0`: the same game, in which an action chooses from the list of legal moves."""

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
        self._lists = MoveLists(1, self._slots)

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._deal is None:
            raise gym.error.ResetNeeded("call reset before step")
        slot = whole_number("an action", action, 0, self._slots - 1)
        if self._raises and not (mask := self.action_masks())[slot]:
            raise IllegalMoveError(_empty_slot_message(slot, mask))
        return super().step(int(_actions_in(self._position, np.array([slot], np.int64))[0]))

    def _step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        _, reward, terminated, truncated, info = super()._step(action)
        features, actions = self._lists.features(self._position)[0], self._lists.last_actions()[0]
        info |= {"action_mask": (actions >= 0).view(np.int8), "actions": actions}
        return features, reward, terminated, truncated, info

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
        slots = actions.astype(np.int64, order="C")
        refused = (slots < 0) | (slots >= self._slots)
        if self._raises:
            refused |= slots >= self.action_masks().sum(1)
        if (refused := refused & ~episodes["ended"]).any():
            index = int(refused.argmax())
            slot = whole_number(f"the action of env {index}", actions[index], 0, self._slots - 1)
            raise IllegalMoveError(f"env {index}: {_empty_slot_message(slot, self.action_masks()[index])}")
        return _actions_in(self._positions, slots)

    def _observation(self, out: _Outputs) -> Any:
        return self._lists.features(self._positions)

    def _observation_at(self, observations: Any, index: int) -> Any:
        return observations[index].copy()

    def _extend_info(self, info: dict[str, Any]) -> dict[str, Any]:
        actions, present = self._lists.last_actions(), info["_deal"]
        masks = (actions >= 0).view(np.int8)
        actions[~present] = masks[~present] = 0  # Gymnasium fills the rows of absent envs with zeros.
        return super()._extend_info(info) | {"action_mask": masks, "actions": actions, "_actions": present}


def _actions_in(positions: Array, slots: Array) -> Array:
    actions = np.empty_like(slots)
    write_slot_actions(positions, slots, actions)
    return actions


def _slot_masks(masks: Array, slots: int) -> Array:
    filled: Array = np.arange(slots) < masks.sum(-1, keepdims=True, dtype=np.int16)
    return filled


def _empty_slot_message(slot: int, mask: Array) -> str:
    return f"slot {slot} is empty: the legal moves fill the first {mask.sum()}"
