"""The commands `train`, `protocol` and `demo`."""

import contextlib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Exit, Option

import scorpion_agents
from scorpion_agents._util.progress import OnProgress
from scorpion_agents.cli import options
from scorpion_agents.cli.benchmark import print_summaries
from scorpion_agents.cli.options import option, switch
from scorpion_agents.cli.output import chatter_to_stderr, print_json, print_table, progress

_STEPS = Option(
    metavar="N", help="The number of frames (env steps) to train for, rounded up to a whole rollout."
)
# The suite `validation` is used to choose the best weights, so the suggested benchmark uses other deals.
_UNSEEN = "--suite validation-winnable --first 10000"


@options.passed_on(
    workers=option(int, 1, "N", "The number of seeds to train at once, or of an apprentice's processes."),
    scheduler=option(str | None, None, "ADDRESS", "Play an apprentice's games on this Dask cluster."),
)
def train(
    config: Annotated[str, Argument(help="A TOML file, a bundled config such as ppo, or a module:function.")],
    out: Annotated[Path, Option(metavar="DIR", help="The run's folder. Repeat the command to resume it.")],
    steps: Annotated[int | None, _STEPS] = None,
    seed: Annotated[int | None, options.SEED] = None,
    rules: Annotated[str | None, options.RULES] = None,
    seeds: Annotated[int | None, Option(metavar="N", help="Train N seeds, in folders DIR/seed-*.")] = None,
    device: Annotated[
        str | None, Option(metavar="NAME", help="The torch device: auto, cpu, cuda, cuda:N or mps.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Set a config key or a function's parameter. Repeatable."),
    ] = None,
    as_json: options.JsonOption = False,
    **given: Any,
) -> None:
    """Train an agent from a config, or with your own function.

    Most configs train with MaskablePPO. The config apprentice learns from the solver's verdicts instead.
    """
    from scorpion_agents.cli.config_keys import changed_keys

    given |= changed_keys(settings or [], {"steps": steps, "seed": seed, "rules": rules, "device": device})
    if seeds is not None and given.pop("scheduler") is not None:
        raise BadParameter("--scheduler applies to a single run, so use --seed instead of --seeds")
    advice = f"The same command resumes from any checkpoint in {out}."
    with _training_progress(advice) as on_progress, chatter_to_stderr():
        if seeds is None:
            histories = {out: scorpion_agents.train(config, out, on_progress=on_progress, **given)}
        else:
            histories = scorpion_agents.train_seeds(config, out, seeds, on_progress=on_progress, **given)
    runs: list[dict[str, Any]] = [
        {
            "out": str(folder),
            "steps": rows[-1]["steps"] if rows else None,
            "best": max(reversed(rows), key=lambda row: row["wins"], default=None),
            "validation": rows,
        }
        for folder, rows in histories.items()
    ]
    if as_json:
        print_json(runs[0] if seeds is None else runs)
        return
    has_weights = Path(runs[0]["out"], "best.safetensors").exists()  # A function's run has no checkpoints.
    for run in (run for run in runs if run["validation"]):
        row = run["best"] if has_weights else run["validation"][-1]
        subject = "the best weights" if has_weights else "the last validated weights"
        print(f"In {run['out']}, {subject}, from frame {row['steps']:,}, win {_describe_score(row)}.")
    if not has_weights:
        print(f"Next: scorpion report {out} reference:sample-efficiency --out curves.pdf")
    elif seeds is None:
        agent = out if len(out.parts) > 1 else f"./{out}"  # A bare word could also name a built-in agent.
        print(f"Next: scorpion bench {agent} heuristic {_UNSEEN}")
    else:
        print("Next, to get the mean over these seeds and its confidence interval:")
        print(f"  scorpion bench {out}/seed-* {_UNSEEN} --out {out}/results")
        print(f"  scorpion report {out}/results")


def _describe_score(row: dict[str, Any]) -> str:
    deals = f"{row['deals']:,} validation deals"
    if row["share_of_winnable"] == "":
        return f"{row['win_rate']:.1%} of all {deals}; their share of the winnable ones is not known"
    return f"{row['share_of_winnable']:.1%} of the winnable ones among {deals}"


@options.passed_on(
    ["workers"],
    learner=option(list[str] | None, None, "NAME", "A training config or a module:function. Repeatable."),
    cell=option(list[str] | None, None, "NAME", "Run only this cell. Repeatable."),
    seeds=option(int | None, None, "N", "The number of seeds in each cell."),
    resume=switch("--resume", "Keep the stored results of your own functions, if they are unchanged."),
)
def protocol(
    name: Annotated[str, Argument(help="A TOML file, or the name of a bundled protocol.")],
    out: Annotated[Path, Option(metavar="DIR", help="The output folder. Repeat the command to resume.")],
    as_json: options.JsonOption = False,
    **given: Any,
) -> None:
    """Train and score learners under an experimental protocol.

    Each learner is trained with several seeds in each of the protocol's cells, which are its conditions. The
    bundled protocols are sample-efficiency, generalisation, ladder, curriculum, transfer and shaping.
    """
    advice = f"The same command, with --resume, continues the protocol in {out}."
    given["learners"], given["cells"] = given.pop("learner") or None, given.pop("cell") or None
    with _training_progress(advice) as on_progress, chatter_to_stderr():
        curves = scorpion_agents.protocol(name, out, on_progress=on_progress, **given)
    if as_json:
        print_json(curves.records)
        return
    print_table(curves.table)
    print(f"The curves are drawn in {out / 'protocol.png'}.")


def demo(
    steps: Annotated[int, _STEPS] = 500_000,
    seed: options.SeedOption = 0,
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep the training run in this folder.")] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Train an agent briefly and compare it with two baselines."""
    from scorpion_agents import bench, builtin_agents, train

    agents: dict[str, Any] = {name: builtin_agents()[name] for name in ("random", "heuristic")}
    with tempfile.TemporaryDirectory() as scratch:
        folder = (out or Path(scratch)).resolve()
        advice = f"The same command resumes from the checkpoint in {out}." if out else "Nothing was saved."
        # The run is validated only once, so that its weights are not selected on the deals in the table.
        changes: dict[str, Any] = {"steps": steps, "seed": seed, "validate_every": steps, "device": "cpu"}
        with _training_progress(advice) as on_progress:
            train("ppo", folder, on_progress=on_progress, **changes)
        with progress() as on_progress:
            agents["just trained"] = folder
            summaries = bench(agents, suite="validation", seed=seed, on_progress=on_progress)
    print_summaries(summaries, as_json)


@contextlib.contextmanager
def _training_progress(advice: str) -> Iterator[OnProgress]:
    """Yield a progress callback. On Ctrl-C, print the advice on resuming and exit with status 130."""
    try:
        with progress() as on_progress:
            yield on_progress
    except KeyboardInterrupt:
        print(f"Stopped. {advice}", file=sys.stderr)
        raise Exit(130) from None
