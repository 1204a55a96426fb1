"""Change one thing at a time in the `ppo` config, over three seeds, and plot the validation curves.

Runs go to runs/curves, and finished ones are not trained again.
"""

import csv
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from matplotlib.figure import Figure
from publishing import publish

from scorpion_agents.policies.runs.config import load_config

RUNS, IMAGES = Path("runs/curves"), Path("docs/images")
SEEDS = (0, 1, 2)
BUDGET = {"steps": 1_000_000, "validate_every": 125_000}
VARIANTS: dict[str, dict[str, Any]] = {
    "shaped": {},
    "sparse": {"reward": "sparse"},
    "potential": {"reward": "potential"},
    "all-deals": {"deals": "all"},
    "stock-mlp": {"network": "mlp", "learning_rate": 3e-4},
}
CHANGES = {
    "shaped": "none: shaped reward, winnable deals, move network",
    "sparse": "sparse reward",
    "potential": "potential reward",
    "all-deals": "all deals",
    "stock-mlp": "stock MLP on the raw observation",
}
PLOTS = {
    "rewards": {"shaped": "shaped", "sparse": "sparse", "potential": "potential"},
    "deals": {"shaped": "winnable deals only", "all-deals": "all deals"},
    "networks": {"shaped": "move network", "stock-mlp": "stock MLP on the raw observation"},
}


def curve(variant: str, seed: int) -> list[tuple[int, float]]:
    config, folder = RUNS / f"{variant}.toml", RUNS / f"{variant}-{seed}"
    config.write_text(tomli_w.dumps(load_config("ppo", **BUDGET, **VARIANTS[variant]).model_dump()))
    train = [sys.executable, "-m", "scorpion_agents", "train", str(config), "--out", str(folder)]
    subprocess.run([*train, "--seed", str(seed)], check=True, stdout=subprocess.DEVNULL)
    with (folder / "validation.csv").open() as file:
        return [(int(row["steps"]), 100 * float(row["share_of_winnable"])) for row in csv.DictReader(file)]


def plot(name: str, curves: dict[str, Any]) -> None:
    figure = Figure(figsize=(6.4, 3.2), layout="constrained")
    axes = figure.subplots()
    for variant, label in PLOTS[name].items():
        steps, shares = curves[variant][0, :, 0] / 1e6, curves[variant][:, :, 1]
        axes.plot(steps, shares.mean(0), marker=".", label=label)
        axes.fill_between(steps, shares.min(0), shares.max(0), alpha=0.2)
    axes.set(xlabel="million frames", ylabel="% of winnable validation deals won")
    axes.set_title("Mean and range of three seeds", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(IMAGES / f"curves-{name}.png", dpi=110)


if __name__ == "__main__":
    RUNS.mkdir(parents=True, exist_ok=True)
    found, rows = {}, []
    for variant in VARIANTS:
        found[variant] = np.array([curve(variant, seed) for seed in SEEDS])
        finals = found[variant][:, -1, 1]
        rows.append([CHANGES[variant], f"{finals.mean():.1f}%", ", ".join(f"{one:.1f}" for one in finals)])
    publish("what-matters", ["change", "share of winnable `validation` deals at the end", "by seed"], rows)
    for name in PLOTS:
        plot(name, found)
