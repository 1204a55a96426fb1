"""`ScorpionCards-v0`: the same game, observed as its card graph."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.vector.utils import batch_space

from scorpion_env._util.threads import run_in_parts
from scorpion_env.core.arrays import Array
from scorpion_env.core.compiler.jit import specialised
from scorpion_env.core.features.graph_v1 import write_graphs, write_one_graph
from scorpion_env.core.position import POSITION
from scorpion_env.envs.buffers import ArrayPool
from scorpion_env.envs.options import refuse_open_cards
from scorpion_env.envs.single import ScorpionEnv
from scorpion_env.envs.spaces import graph_space
from scorpion_env.envs.vector import ScorpionVectorEnv, _Outputs
from scorpion_env.observations.graph import SHAPES
from scorpion_env.observations.tableau import Observation

_CARDS, _COLUMN, _NEIGHBOURS = SHAPES.values()
_INT8, _BOOL = np.dtype(np.int8), np.dtype(np.bool_)


@functools.cache
def _graph_kernel() -> Callable[..., None]:
    outputs = (np.empty(shape, _INT8) for shape in SHAPES.values())
    return specialised(write_one_graph, np.zeros(1, POSITION), *outputs)


class ScorpionCardsEnv(ScorpionEnv):
    """Scorpion solitaire, observed as a graph with a row for each card.

    The observation is the dict that `card_graph` returns: `cards` (int8, `(52, 16)`), `column` (int8,
    `(52,)`), `neighbours` (int8, `(52, 4)`) and `action_mask` (bool, `(365,)`).

    The action space is `Discrete(365)`. Action `7 * card + column` moves a card, and 364 deals the reserve.

    The default reward is 0.05 for each revealed card, 0.25 for each finished suit, 1 for a win and -0.01 for
    an illegal action. The arguments and the end of an episode are those of `ScorpionEnv`.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        refuse_open_cards(options, "ScorpionCards-v0")
        self.observation_space = graph_space()

    def _step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        reward, terminated, _, info = self._play(action)
        cards, column, neighbours = (
            np.empty(_CARDS, _INT8),
            np.empty(_COLUMN, _INT8),
            np.empty(_NEIGHBOURS, _INT8),
        )
        _graph_kernel()(self._position, cards, column, neighbours)
        mask = info["action_mask"].astype(_BOOL)
        graph = {"action_mask": mask, "cards": cards, "column": column, "neighbours": neighbours}
        return graph, reward, terminated, False, info


class ScorpionCardsVectorEnv(ScorpionVectorEnv):
    """The vector env with the observations, actions and rewards of `ScorpionCardsEnv`."""

    _unused_outputs = ("tableau", "face_down", "completed")

    def __init__(self, num_envs: int = 1, *, copy: bool = True, **options: Any) -> None:
        super().__init__(num_envs, copy=copy, **options)
        refuse_open_cards(options, "ScorpionCards-v0")
        self.single_observation_space = graph_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self._graph_pools = {
            key: ArrayPool((self.num_envs, *space.shape), space.dtype, fresh=copy)  # type: ignore[misc]
            for key, space in self.single_observation_space.items()
        }

    def _observation(self, out: _Outputs) -> Observation:
        graph = {key: pool.lend() for key, pool in self._graph_pools.items()}
        graph["action_mask"][...] = out.masks.view(np.bool_)

        def write(start: int, stop: int) -> None:
            write_graphs(self._positions[start:stop], *(graph[key][start:stop] for key in SHAPES))

        run_in_parts(write, self.num_envs, self._threads)
        return graph

    def _copy_observations(self, out: _Outputs, rows: Array, copies: Array) -> None:
        parts = {key: part.take(rows, 0) for key, part in self._observation(out).items()}
        for index, row in enumerate(rows.tolist()):
            copies[row] = {key: part[index] for key, part in parts.items()}
