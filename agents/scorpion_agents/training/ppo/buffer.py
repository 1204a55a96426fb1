"""A rollout buffer that stores the features of legal moves only. Five slots in six are empty."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableDictRolloutBufferSamples, MaskableRolloutBuffer
from stable_baselines3.common.buffers import RolloutBuffer

from scorpion_env.kernels import Array


class MoveBuffer(MaskableRolloutBuffer):
    """Its samples hold `features` as one row for each legal move, and no masks. `MovePolicy` reads them."""

    def __init__(self, buffer_size: int, observation_space: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(buffer_size, observation_space["actions"], *args, **kwargs)

    def reset(self) -> None:
        self._rows: list[Array] = []
        RolloutBuffer.reset(self)

    def add(self, observation: Any, *args: Any, action_masks: Any = None, **kwargs: Any) -> None:  # type: ignore[override]
        self._rows.append(observation["features"][observation["actions"] >= 0])
        RolloutBuffer.add(self, observation["actions"], *args, **kwargs)

    def get(self, batch_size: int | None = None) -> Iterator[Any]:  # type: ignore[override]
        rows, offered = np.concatenate(self._rows), self.observations.reshape(-1, *self.obs_shape)
        counts = (offered >= 0).sum(1)
        ends, order = counts.cumsum(), np.random.permutation(len(offered))
        for batch in np.split(order, len(order) // (batch_size or len(order))):
            sizes = counts[batch]
            picked = np.arange(sizes.sum()) + np.repeat(ends[batch] - sizes.cumsum(), sizes)
            observations = {
                "actions": self._tensor(offered[batch]),
                "features": self._tensor(rows.take(picked, 0)),
            }
            columns = (self.actions, self.values, self.log_probs, self.advantages, self.returns)
            fields: list[Any] = [
                observations,
                *(self._tensor(column.ravel()[batch]) for column in columns),
                None,
            ]
            yield MaskableDictRolloutBufferSamples(*fields)

    def _tensor(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)
