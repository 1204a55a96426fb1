"""The commands that read stored results: `scorpion report`, `extract` and `export`."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import scorpion_agents
from scorpion_agents.cli import options
from scorpion_agents.cli.options import option, switch
from scorpion_agents.cli.output import chatter_to_stderr, print_json, print_table, progress
from scorpion_agents.tables import FIGURE_KINDS, repeat_numbers

_PRINTED_FORMATS = ("terminal", "markdown", "csv", "html", "latex")


@options.passed_on(
    baseline=option(str | None, None, "NAME", "Compare every agent with this one, in place of all pairs."),
    risk=switch("--risk", "Add the estimate by risk, which has less variance than the wins."),
    samples=option(int | None, None, "N", "With --risk, the layouts sampled per move (default 16)."),
    seed=option(int | None, None, "N", "With --risk, the seed for sampling layouts."),
    regret=switch("--regret", "Add what the best honest play would gain in each agent's endgames."),
    unseen=option(int | None, None, "N", "With --regret, the most unseen cards in an endgame (default 6)."),
    gap=switch("--gap", "Add each agent's and method's exact optimality gap. This needs a small deck."),
    first=option(int | None, None, "N", "With --gap, grade only the first N winnable deals."),
)
def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="The results to report on.")],
    style: Annotated[
        str | None, Option("--format", metavar="NAME", help="terminal, markdown, csv, html or latex.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the tables or a figure here.")] = None,
    figure: Annotated[str | None, Option(metavar="KIND", help="Draw bars, curves, cells or cost.")] = None,
    labels: Annotated[
        list[str] | None, Option("--label", metavar="OLD=NEW", help="Rename an agent or method. Repeatable.")
    ] = None,
    workers: Annotated[int, Option(metavar="N", help="The number of cores for the solver.")] = 1,
    as_json: options.JsonOption = False,
    **given: Any,
) -> None:
    """Verify stored results, and compare them in tables and figures.

    DIR is a folder that bench, duel, bound, train or protocol wrote, or reference:PROTOCOL for the published
    curves. The name after --out ends in .md, .csv, .html or .tex for the tables, and in .pdf, .svg or .png
    for a figure.
    """
    _check_output(style, out, figure, as_json)
    given |= {"labels": _parse_labels(labels or []), "threads": workers}
    with progress() as on_progress:
        found = scorpion_agents.report(folders, on_progress=on_progress, **given)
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
    from scorpion_agents._util.report_files import file_format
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
    from scorpion_agents._util.folders import refuse_stored
    from scorpion_env.errors import InputError, unknown

    if out:
        refuse_stored(out)
    stored = scorpion_agents.load_results(folder)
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


@options.passed_on(
    [*options.DEALS, "rules", "seed", "winnable_only", "workers"],
    name=option(str, "scorpion/games-v0", "ID", "The data set's Minari id."),
    out=option(Path | None, None, "DIR", "The root folder of data sets. The default is Minari's own."),
    reward=option(str, "shaped", "MODE", "The reward: shaped, sparse or potential."),
    labels=switch("--labels", "Add each step's move verdicts and move risks."),
    verdicts=switch("--verdicts", "Add the move verdicts without the slow risks of --labels."),
)
def export(
    sources: Annotated[
        list[str], Argument(metavar="SOURCE...", help="Agents, replay files or results folders.")
    ],
    as_json: options.JsonOption = False,
    **given: Any,
) -> None:
    """Write games as a Minari data set, with action masks. To export an agent, also give it deals to play."""
    from scorpion_env.errors import InputError

    if given.pop("verdicts"):
        if given["labels"]:
            raise InputError("--verdicts leaves out the risks that --labels adds; give only one")
        given["labels"] = "verdicts"
    with chatter_to_stderr(), progress() as on_progress:
        made = scorpion_agents.export_dataset(sources, on_progress=on_progress, **given)
    if as_json:
        print_json(made)
    else:
        print(f"Wrote {made['episodes']:,} episodes, {made['steps']:,} steps, to {made['path']}")
