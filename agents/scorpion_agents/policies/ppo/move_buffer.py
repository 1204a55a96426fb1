"""`MoveBuffer`, the rollout buffer for `MovePolicy`. Saved models name this module, so it must not move."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sb3_contrib.common.maskable.buffers import MaskableDictRolloutBufferSamples, MaskableRolloutBuffer
from stable_baselines3.common.buffers import RolloutBuffer
from torch import Tensor

from scorpion_agents.policies.ppo.move_packing import pack_moves
from scorpion_env import InputError
from scorpion_env.kernels import ACTIONS, Array


class MoveBuffer(MaskableRolloutBuffer):
    """A rollout buffer for `MovePolicy` that drops the empty move slots, which are five in six.

    Pass it to MaskablePPO as `rollout_buffer_class`. Training is then faster than with the default buffer,
    and takes less memory. Its samples hold the features in a packed form, which other policies cannot read.

    Args:
        buffer_size: The number of steps of each env in a rollout.
        observation_space: The observation space of `ScorpionVecEnv(features=True)`.
        *args: The other arguments of Stable-Baselines3's `RolloutBuffer`, which MaskablePPO supplies.
        **kwargs: The same arguments, by keyword.

    Raises:
        InputError: If the observations are not move features.
    """

    def __init__(self, buffer_size: int, observation_space: Any, *args: Any, **kwargs: Any) -> None:
        if set(getattr(observation_space, "spaces", ())) != {"actions", "features"}:
            raise InputError("MoveBuffer stores only the observations of ScorpionVecEnv(features=True)")
        super().__init__(buffer_size, observation_space["actions"], *args, **kwargs)
        # There is room for every slot, but the operating system commits only the pages that are written.
        space = observation_space["features"]
        self._moves = np.empty((self.observations.size, space.shape[-1]), np.float32)
        self._means = np.empty((buffer_size, self.n_envs, space.shape[-1]), np.float32)

    def reset(self) -> None:
        self._move_count, self._has_masks = 0, False
        self.action_masks = np.empty((self.buffer_size, self.n_envs, ACTIONS), np.bool_)
        RolloutBuffer.reset(self)

    def add(  # type: ignore[override]
        self,
        obs: Any,
        action: Array,
        reward: Array,
        episode_start: Array,
        value: Tensor,
        log_prob: Tensor,
        action_masks: Array | None = None,
    ) -> None:
        step, listed = self.pos, np.ascontiguousarray(obs["actions"], np.int16)
        rows, self._means[step] = pack_moves(listed, obs["features"], self._moves[self._move_count :])
        self._move_count += len(rows)
        if action_masks is not None:
            self.action_masks[step], self._has_masks = action_masks.reshape(-1, ACTIONS), True
        # `RolloutBuffer.add` stores the same values, but copies each of them twice.
        self.observations[step], self.actions[step] = listed, action
        self.rewards[step], self.episode_starts[step] = reward, episode_start
        self.values[step], self.log_probs[step] = value.cpu().numpy().ravel(), log_prob.cpu().numpy()
        self.pos, self.full = step + 1, step + 1 == self.buffer_size

    def get(self, batch_size: int | None = None) -> Iterator[Any]:  # type: ignore[override]
        listed, masks = self.observations.reshape(-1, *self.obs_shape), self.action_masks.reshape(-1, ACTIONS)
        counts, means = (listed >= 0).sum(1), self._means.reshape(len(listed), -1)
        counts[counts == 1] = 0  # A forced move has no row.
        ends, order = counts.cumsum(), np.random.permutation(len(listed))
        columns = (self.actions, self.values, self.log_probs, self.advantages, self.returns)
        step = batch_size or len(order)
        for batch in np.split(order, range(step, len(order), step)):
            sizes = counts[batch]
            # These are the rows of `_moves` that belong to the batch's frames, in the batch's order.
            rows = np.arange(sizes.sum()) + np.repeat(ends[batch] - sizes.cumsum(), sizes)
            observations = {
                "actions": self.to_torch(listed.take(batch, 0), copy=False),
                "features": self.to_torch(self._moves.take(rows, 0), copy=False),
                "means": self.to_torch(means.take(batch, 0), copy=False),
            }
            fields = [self.to_torch(column.take(batch), copy=False) for column in columns]
            batch_masks = self.to_torch(masks.take(batch, 0), copy=False) if self._has_masks else None
            yield MaskableDictRolloutBufferSamples._make([observations, *fields, batch_masks])
