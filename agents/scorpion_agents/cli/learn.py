"""`scorpion train` and `scorpion demo`."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from scorpion_agents.cli import options
from scorpion_agents.cli.benchmark import print_summaries
from scorpion_agents.cli.output import print_json, progress

_STEPS = Option(metavar="N", help="Frames to train for, rounded up to a whole rollout.")


def train(
    config: Annotated[str, Argument(help="A TOML file, or a bundled name such as ppo.")],
    out: Annotated[Path, Option(metavar="DIR", help="The run's folder. The same command resumes it.")],
    steps: Annotated[int | None, _STEPS] = None,
    seed: Annotated[int | None, options.SEED] = None,
    rules: Annotated[str | None, options.RULES] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Train an agent with MaskablePPO."""
    history = _train(config, out, steps=steps, seed=seed, rules=rules)
    best = max(reversed(history), key=lambda row: row["wins"])
    if as_json:
        print_json({"out": str(out), "steps": history[-1]["steps"], "best": best, "validation": history})
        return
    print(f"Trained for {history[-1]['steps']:,} frames.")
    print(
        f"The best weights, from frame {best['steps']:,}, win {best['win_rate']:.2%} "
        f"of {best['deals']:,} validation deals."
    )
    print(f"Next: scorpion bench {out if len(out.parts) > 1 else f'./{out}'} heuristic --suite validation")


def demo(
    steps: Annotated[int, _STEPS] = 500_000,
    seed: options.SeedOption = 0,
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep the training run here.")] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Train briefly, then play the validation suite beside the baselines."""
    from scorpion_agents import bench, builtin_agents

    agents: dict[str, Any] = {name: builtin_agents()[name] for name in ("random", "heuristic")}
    with tempfile.TemporaryDirectory() as scratch:
        folder = (out or Path(scratch)).resolve()
        # Validated at the end alone, so the weights in the table were not picked for doing well in it.
        _train("ppo", folder, resumable=out is not None, steps=steps, seed=seed, validate_every=steps)
        with progress() as on_progress:
            agents["just trained"] = folder
            summaries = bench(agents, suite="validation", seed=seed, on_progress=on_progress)
    print_summaries(summaries, as_json)


def _train(config: str, folder: Path, *, resumable: bool = True, **changes: Any) -> list[dict[str, Any]]:
    import scorpion_agents

    try:
        with progress() as on_progress:
            return scorpion_agents.train(config, folder, on_progress=on_progress, **changes)
    except KeyboardInterrupt:
        print(
            "Stopped." + resumable * f" The same command goes on from the checkpoint in {folder}.",
            file=sys.stderr,
        )
        raise Exit(130) from None
