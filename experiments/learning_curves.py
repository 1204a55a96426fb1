"""Change one setting at a time in the `ppo` config, and compare the validation scores over three seeds.

python experiments/learning_curves.py [--frames N]

Runs are stored in runs/curves, and the same command resumes them. With `--frames`, the script only prints its
table. `scorpion report runs/curves/1000000 --out curves.pdf` draws the learning curves.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from publishing import publish

from scorpion_agents import train_seeds
from scorpion_env.kernels import Array

FRAMES, SEEDS, VALIDATIONS = 1_000_000, 3, 8
VARIANTS: dict[str, dict[str, Any]] = {
    "shaped": {},
    "sparse": {"reward": "sparse"},
    "potential": {"reward": "potential"},
    "all-deals": {"deals": "all"},
    # The stock MLP also takes Stable-Baselines3's default learning rate.
    "stock-mlp": {"network": "mlp", "learning_rate": 3e-4},
}
CHANGES = {
    "shaped": "none: shaped reward, winnable deals, move network",
    "sparse": "sparse reward",
    "potential": "potential reward",
    "all-deals": "all deals",
    "stock-mlp": "stock MLP on the raw observation",
}


def curves_of(variant: str, frames: int, folder: Path) -> Array:
    """Return the frame count and the percentage won at each validation, as `(seeds, validations, 2)`."""
    budget: dict[str, Any] = {"steps": frames, "validate_every": max(frames // VALIDATIONS, 1)}
    histories = train_seeds("ppo", folder / variant, SEEDS, **budget, **VARIANTS[variant])
    return np.array(
        [[(row["steps"], 100 * row["share_of_winnable"]) for row in rows] for rows in histories.values()]
    )


def main(frames: int) -> None:
    trial, folder = frames != FRAMES, Path("runs/curves", str(frames))
    curves, rows = {variant: curves_of(variant, frames, folder) for variant in VARIANTS}, []
    for variant, change in CHANGES.items():
        finals = curves[variant][:, -1, 1]
        rows.append([change, f"{finals.mean():.1f}%", ", ".join(f"{one:.1f}" for one in finals)])
    headings = ["change", "share of winnable `validation` deals at the end", "by seed"]
    publish("what-matters", headings, rows, trial=trial)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=FRAMES, help="The length of each run.")
    main(parser.parse_args().frames)
