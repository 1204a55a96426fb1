"""`scorpion report`, `extract` and `export`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from scorpion_agents._util.text import printable
from scorpion_agents.cli import options
from scorpion_agents.cli.output import chatter_to_stderr, print_json, print_table, progress

_FORMATS = ("terminal", "markdown", "csv", "html", "latex")
_SUFFIXES = (".md", ".csv", ".html", ".tex", ".pdf", ".svg")


def report(
    folders: Annotated[
        list[Path],
        Argument(metavar="DIR...", help="Folders made by bench, bound, train or protocol."),
    ],
    style: Annotated[
        str | None, Option("--format", metavar="NAME", help="terminal, markdown, csv, html or latex.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write .md, .csv, .html or .tex, or a figure as .pdf or .svg."),
    ] = None,
    risk: Annotated[
        bool, Option("--risk", help="Add the lower-variance estimate by risk, and where it is taken.")
    ] = False,
    samples: Annotated[
        int | None, Option(metavar="N", help="With --risk, the layouts sampled per move (16 by default).")
    ] = None,
    regret: Annotated[
        bool, Option("--regret", help="Add what the best honest play would gain in each agent's endgames.")
    ] = False,
    unseen: Annotated[
        int | None,
        Option(metavar="N", help="With --regret, the most unseen cards in an endgame (6 by default)."),
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="With --risk, the seed for sampling layouts.")
    ] = None,
    workers: Annotated[int, Option(metavar="N", help="Threads for the solver.")] = 1,
    as_json: options.JsonOption = False,
) -> None:
    """Verify stored results and compare them."""
    import scorpion_agents
    from scorpion_agents._util.folders import refuse_stored
    from scorpion_env.errors import InputError, unknown

    if style is not None and style not in _FORMATS:
        raise unknown("format", style, _FORMATS)
    if as_json and style is not None and out is None:
        raise InputError("--json and --format both choose what is printed; give only one, or add --out")
    if out and (style == "terminal" or (style is None and out.suffix.lower() not in _SUFFIXES)):
        raise InputError(f"--out needs a name that ends in {', '.join(_SUFFIXES)}, or a --format to write")
    if out:
        refuse_stored(out)
    with progress() as on_progress:
        found = scorpion_agents.report(
            folders,
            risk=risk,
            samples=samples,
            regret=regret,
            unseen=unseen,
            seed=seed,
            threads=workers,
            on_progress=on_progress,
        )
    written = found.save(out, format=style) if out else []
    if as_json:
        print_json(found.to_json())
    elif written:
        print("Wrote", ", ".join(map(str, written)))
    elif style in (None, "terminal"):
        for table in found.tables:
            print_table(table)
        print(*map(printable, found.notes), sep="\n")
    else:
        print(
            next(iter(found.to_csv().values())) if style == "csv" else getattr(found, f"to_{style}")(), end=""
        )


def extract(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder made by bench --out.")],
    deal: Annotated[int, Argument(help="The deal's number.")],
    agent: Annotated[
        str | None, Option(metavar="NAME", help="Whose game, if the folder has several.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write here instead of printing.")] = None,
) -> None:
    """Take one stored game out as a replay."""
    from scorpion_agents import load_results
    from scorpion_agents._util.folders import refuse_stored
    from scorpion_env.errors import InputError, unknown

    if out:
        refuse_stored(out)
    stored = load_results(folder)
    names = [results.agent for results in stored]
    # Agents of one name are numbered, as a report does.
    found = {
        name + f" #{names[: index + 1].count(name)}" * (names.count(name) > 1): stored[index]
        for index, name in enumerate(names)
    }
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
        Path | None, Option(metavar="DIR", help="The data sets' root; Minari's own by default.")
    ] = None,
    reward: Annotated[str, Option(help="shaped, sparse or potential.")] = "shaped",
    labels: Annotated[bool, Option("--labels", help="Add each step's move verdicts and move risks.")] = False,
    as_json: options.JsonOption = False,
    **shared: Any,
) -> None:
    """Write games as a Minari data set, with action masks. An agent needs deals to play."""
    from scorpion_agents import export_dataset

    with chatter_to_stderr(), progress() as on_progress:
        made = export_dataset(
            sources, name=name, out=out, reward=reward, labels=labels, on_progress=on_progress, **shared
        )
    if as_json:
        print_json(made)
    else:
        print(f"Wrote {made['episodes']:,} episodes, {made['steps']:,} steps, to {made['path']}")
