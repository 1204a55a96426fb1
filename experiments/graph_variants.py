"""Variants of the graph network and of its rewards, each trained for the same CPU time.

python experiments/graph_variants.py [SECONDS SEED [VARIANT ...]]

Each changes one thing in the `ppo-graph` config, anneals by the clock, and then plays the start of
`validation-winnable`. The two subclasses show how to change the network. Only a run of every
variant, for 120 seconds with seed 0, is published.
"""

import sys
import time
from typing import Any

import torch
from publishing import publish
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import ConstantSchedule
from torch import Tensor, nn

from scorpion_agents import avoid_repeats, evaluate
from scorpion_agents.policies.runs.config import load_config
from scorpion_agents.sb3 import CardGraphNetwork, CardGraphPolicy, GraphBatch, ScorpionVecEnv
from scorpion_agents.tables import share
from scorpion_agents.training.ppo.model import ppo_settings
from scorpion_env import card_graph

DEALS, SECONDS, SEED = 4000, 120, 0


class Recurrent(CardGraphNetwork):
    """One layer, applied again and again."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__(widths)
        self.layers = nn.ModuleList([self.layers[0]] * len(widths))


class Attentive(CardGraphNetwork):
    """Before the last layer, each node attends to all those of its game."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__(widths)
        self.attention = nn.MultiheadAttention(widths[0], 2, batch_first=True)

    def pass_messages(self, states: Tensor, batch: GraphBatch, layer: nn.Module) -> Tensor:
        if layer is self.layers[-1] and len(states):
            counts = batch.members[1].bincount()
            is_node = torch.arange(int(counts.max())) < counts[:, None]
            places = is_node.flatten().nonzero()[:, 0]
            rows = states.new_zeros(is_node.numel(), states.shape[1]).index_copy(0, places, states)
            rows = rows.unflatten(0, is_node.shape)
            found = self.attention(rows, rows, rows, key_padding_mask=~is_node, need_weights=False)[0]
            states = states + found.flatten(0, 1).index_select(0, places)
        return super().pass_messages(states, batch, layer)


VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {  # each with its row's name
    "base": ("none: 8 layers of 32 units, shaped reward", {}),
    "depth-4": ("4 layers", {"layers": [32] * 4}),
    "depth-16": ("16 layers", {"layers": [32] * 16}),
    "width-64": ("64 units", {"layers": [64] * 8}),
    "attention": ("attention over all nodes, before the last layer", {"network_class": Attentive}),
    "recurrence": ("one layer, applied 8 times", {"network_class": Recurrent}),
    "sparse": ("sparse reward", {"reward": "sparse"}),
    "potential": ("potential reward", {"reward": "potential"}),
}


def trained(seconds: float, network_class: Any = CardGraphNetwork, **changes: Any) -> MaskablePPO:
    config = load_config("ppo-graph", **changes)
    model = MaskablePPO(
        CardGraphPolicy,
        ScorpionVecEnv(
            config.envs, env_id="ScorpionCards-v0", deals="winnable", reward=config.reward, gamma=config.gamma
        ),
        **ppo_settings(config),
        policy_kwargs={"net_arch": config.layers, "network_class": network_class},
        seed=config.seed,
        device="cpu",
    )
    model.learn(1)  # loads the kernels
    start = time.process_time()
    while (spent := (time.process_time() - start) / seconds) < 1:
        model.lr_schedule = ConstantSchedule(config.learning_rate * (1 - spent))
        model.learn(1, reset_num_timesteps=False)
    return model


if __name__ == "__main__":
    torch.set_num_threads(1)
    seconds, seed = (float(sys.argv[1]), int(sys.argv[2])) if sys.argv[1:] else (SECONDS, SEED)
    names, rows = sys.argv[3:] or list(VARIANTS), []
    for change, settings in [VARIANTS[name] for name in names]:
        model = trained(seconds, seed=seed, **settings)
        found = evaluate(
            avoid_repeats(model), suite="validation-winnable", first=DEALS, transform=card_graph
        ).summary()
        frames = f"{round(model.num_timesteps, -3):,}"
        rows.append([change, frames, *share(found["share_of_winnable"], found["share_ci95"])])
    trial = (seconds, seed, names) != (SECONDS, SEED, list(VARIANTS))
    publish("graph-variants", ["change", "frames", "share won", "95% CI"], rows, trial=trial)
