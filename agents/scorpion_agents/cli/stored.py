"""The commands that read stored results: `scorpion report`, `extract` and `export`."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from scorpion_agents.cli import options
from scorpion_agents.cli.output import chatter_to_stderr, print_json, print_table, progress
from scorpion_agents.tables import FIGURE_KINDS, repeat_numbers

_PRINTED_FORMATS = ("terminal", "markdown", "csv", "html", "latex")


def report(
    folders: Annotated[
        list[Path],
        Argument(
            metavar="DIR...",
            help="Folders written by bench, duel, bound, train or protocol, or reference:PROTOCOL for the "
            "published curves.",
        ),
    ],
    style: Annotated[
        str | None, Option("--format", metavar="NAME", help="terminal, markdown, csv, html or latex.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Write the tables as .md, .csv, .html or .tex, or a figure as .pdf, .svg or .png.",
        ),
    ] = None,
    figure: Annotated[
        str | None,
        Option(metavar="KIND", help="With --out, the figure to draw: bars, curves, cells or cost."),
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="NAME", help="Compare every agent with this one, in place of all pairs.")
    ] = None,
    labels: Annotated[
        list[str] | None, Option("--label", metavar="OLD=NEW", help="Rename an agent or method. Repeatable.")
    ] = None,
    risk: Annotated[
        bool, Option("--risk", help="Add the estimate by risk, which has less variance than the wins.")
    ] = False,
    samples: Annotated[
        int | None, Option(metavar="N", help="With --risk, the layouts sampled per move (16 by default).")
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="With --risk, the seed for sampling layouts.")
    ] = None,
    regret: Annotated[
        bool, Option("--regret", help="Add what the best honest play would gain in each agent's endgames.")
    ] = False,
    unseen: Annotated[
        int | None,
        Option(metavar="N", help="With --regret, the most unseen cards in an endgame (6 by default)."),
    ] = None,
    workers: Annotated[int, Option(metavar="N", help="The number of threads for the solver.")] = 1,
    as_json: options.JsonOption = False,
) -> None:
    """Verify stored results, and compare them in tables and figures."""
    import scorpion_agents

    _check_output(style, out, figure, as_json)
    with progress() as on_progress:
        found = scorpion_agents.report(
            folders,
            baseline=baseline,
            labels=_parse_labels(labels or []),
            risk=risk,
            samples=samples,
            regret=regret,
            unseen=unseen,
            seed=seed,
            threads=workers,
            on_progress=on_progress,
        )
    written = found.save(out, format=style, figure=figure) if out else []
    if as_json:
        print_json(found.to_json())
    elif written:
        print("Wrote", ", ".join(map(str, written)))
    elif style in (None, "terminal"):
        for table in found.tables:
            print_table(table)
        print(*found.notes, sep="\n")
    elif style == "csv":
        print(next(iter(found.to_csv().values()), ""), end="")
    else:
        print(getattr(found, f"to_{style}")(), end="")


def _check_output(style: str | None, out: Path | None, figure: str | None, as_json: bool) -> None:
    """Refuse flags that cannot work together, before the slow work of verifying the games."""
    from scorpion_agents.benchmark.report.formats import file_format
    from scorpion_env.errors import InputError, unknown

    if style is not None and style not in _PRINTED_FORMATS:
        raise unknown("format", style, _PRINTED_FORMATS)
    if figure is not None and figure not in FIGURE_KINDS:
        raise unknown("kind of figure", figure, FIGURE_KINDS)
    if out is not None:
        file_format(out, style, figure)
    elif figure is not None:
        raise InputError("--figure needs --out with a name that ends in .pdf, .svg or .png")
    elif as_json and style is not None:
        raise InputError("--json and --format both choose what is printed; give only one, or add --out")


def _parse_labels(texts: list[str]) -> dict[str, str]:
    from scorpion_env.errors import InputError

    labels = {}
    for text in texts:
        # An `=` that follows a comma belongs to one of the agent's settings, as in `planner,samples=10=Fast`.
        match = re.fullmatch(r"([^=,]+(?:,[^=,]+=[^=,]+)*)=(.+)", text)
        if match is None:
            raise InputError(f"--label takes OLD=NEW, such as ppo=PPO, not {text!r}")
        if match[1] in labels:
            raise InputError(f"--label renames {match[1]!r} twice")
        labels[match[1]] = match[2]
    return labels


def extract(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder written by bench --out.")],
    deal: Annotated[int, Argument(help="The deal's number.")],
    agent: Annotated[
        str | None, Option(metavar="NAME", help="The agent whose game to take, if the folder has several.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the replay to this file instead of printing it.")
    ] = None,
) -> None:
    """Extract one stored game as a replay."""
    from scorpion_agents import load_results
    from scorpion_agents._util.folders import refuse_stored
    from scorpion_env.errors import InputError, unknown

    if out:
        refuse_stored(out)
    stored = load_results(folder)
    numbers = repeat_numbers([one.agent for one in stored])
    found = {one.agent + number: one for one, number in zip(stored, numbers, strict=True)}
    # An agent whose name now means a newer version is listed under its own version, as in a report.
    found |= {one.version: one for one in stored if one.summary()["agent"] == agent == one.version}
    if agent is None and len(found) > 1:
        raise InputError(f"say whose game with --agent: {', '.join(found)}")
    if agent is not None and agent not in found:
        raise unknown("agent", agent, found)
    replay = found[agent or next(iter(found))].replay(deal)
    if out is None:
        print(replay.to_json(), end="")
    else:
        replay.save(out)


@options.shared(*options.DEALS, "rules", "seed", "winnable_only", "workers")
def export(
    sources: Annotated[
        list[str], Argument(metavar="SOURCE...", help="Agents, replay files or results folders.")
    ],
    name: Annotated[str, Option(help="The data set's Minari id.")] = "scorpion/games-v0",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The root folder of data sets. The default is Minari's own.")
    ] = None,
    reward: Annotated[str, Option(help="shaped, sparse or potential.")] = "shaped",
    labels: Annotated[bool, Option("--labels", help="Add each step's move verdicts and move risks.")] = False,
    as_json: options.JsonOption = False,
    **shared: Any,
) -> None:
    """Write games as a Minari data set, with action masks. To export an agent, also give it deals to play."""
    from scorpion_agents import export_dataset

    with chatter_to_stderr(), progress() as on_progress:
        made = export_dataset(
            sources, name=name, out=out, reward=reward, labels=labels, on_progress=on_progress, **shared
        )
    if as_json:
        print_json(made)
    else:
        print(f"Wrote {made['episodes']:,} episodes, {made['steps']:,} steps, to {made['path']}")
