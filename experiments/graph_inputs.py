"""What the hand-made inputs of `ppo-graph` are worth: ablations at equal frames.

python experiments/graph_inputs.py FOLDER

Each run plays the start of `validation-winnable`. FOLDER keeps the games, so the same command resumes.
"""

import sys
from pathlib import Path

import torch
from publishing import publish
from sb3_contrib import MaskablePPO
from scipy.stats import ttest_ind
from torch import Tensor

from scorpion_agents import Results, avoid_repeats, evaluate, load_results
from scorpion_agents.benchmark.statistics.intervals import over_seeds
from scorpion_agents.policies.graph.batch import BLOCKER, FREED
from scorpion_agents.policies.runs.config import load_config
from scorpion_agents.sb3 import CardGraphNetwork, CardGraphPolicy, GraphBatch, ScorpionVecEnv
from scorpion_agents.tables import share
from scorpion_agents.training.ppo.model import ppo_settings
from scorpion_env import card_graph

FRAMES, SEEDS, DEALS = 253_952, 3, 4000  # 31 whole rollouts
VARIANTS = {
    "all of them": {"links": True, "move_facts": True},
    "no derived links": {"links": False, "move_facts": True},
    "no facts about moves": {"links": True, "move_facts": False},
    "neither": {"links": False, "move_facts": False},
}


class Ablated(CardGraphNetwork):
    """A move always shows whether it deals the reserve, and which nodes it moves, bares and covers."""

    def __init__(self, widths: list[int], *, links: bool, move_facts: bool) -> None:
        super().__init__(widths)
        self.links, self.move_facts = links, move_facts

    def forward(self, batch: GraphBatch, games: int) -> tuple[Tensor, Tensor]:
        if not self.links:
            batch.links[:, [BLOCKER, FREED]] = -1
        if not self.move_facts:
            batch.moves[:, 1:] = 0
            batch = batch._replace(crossings=batch.crossings[:, :0])
        return super().forward(batch, games)


def trained(variant: str, seed: int) -> MaskablePPO:
    config = load_config("ppo-graph")
    return MaskablePPO(
        CardGraphPolicy,
        ScorpionVecEnv(config.envs, env_id="ScorpionCards-v0", deals="winnable"),
        learning_rate=lambda left: config.learning_rate * left,
        **ppo_settings(config),
        policy_kwargs={
            "net_arch": config.layers,
            "network_class": Ablated,
            "network_kwargs": VARIANTS[variant],
        },
        seed=seed,
        device="cpu",
    ).learn(FRAMES)


def scored(variant: str, seed: int, folder: Path) -> Results:
    out = folder / variant.replace(" ", "-") / f"seed-{seed}"
    if not out.exists():
        evaluate(
            avoid_repeats(trained(variant, seed)),
            suite="validation-winnable",
            first=DEALS,
            transform=card_graph,
            name=variant,
            train_seed=seed,
            out=out,
        )
    return load_results(out)[0]


def main(folder: Path) -> None:
    torch.set_num_threads(1)
    wins = {
        variant: [scored(variant, seed, folder).summary()["wins"] for seed in range(SEEDS)]
        for variant in VARIANTS
    }
    base, rows = wins["all of them"], []
    for variant, own in wins.items():
        low, high = ttest_ind(own, base, equal_var=False).confidence_interval()
        change = (sum(own) - sum(base)) / SEEDS
        rows.append(
            [
                variant,
                *share(sum(own) / SEEDS / DEALS, over_seeds(own, DEALS)[2]),
                ", ".join(f"{100 * one / DEALS:.1f}" for one in own),
                ""
                if own is base
                else "{:+.1f} ({:+.1f} to {:+.1f})".format(
                    *(100 * one / DEALS for one in (change, low, high))
                ),
            ]
        )
    publish("graph-inputs", ["hand-made inputs", "share won", "95% CI", "by seed", "change (95% CI)"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
