"""The command `endgames`."""

from typing import Annotated, Any

from typer import Argument, Option

from scorpion_agents.cli import options
from scorpion_agents.cli.output import chatter_to_stderr, print_json, print_table, progress
from scorpion_agents.tables import endgame_table


@options.shared("seed", *options.WORKERS, *options.CALLS)
def endgames(
    agents: Annotated[list[str], Argument(metavar="AGENT...", help=options.AGENT_HELP)],
    suite: Annotated[
        str, Option(metavar="NAME", help="The suite of endgames: validation or test.")
    ] = "validation",
    first: Annotated[
        int | None, Option(metavar="N", help="Use only the first N of the suite's 1,000 positions.")
    ] = None,
    as_json: options.JsonOption = False,
    **shared: Any,
) -> None:
    """Grade agents' moves in exactly solved endgames.

    Each agent chooses one move in each position, and the move is compared with the best one.
    """
    import scorpion_agents

    scores = []
    try:
        with chatter_to_stderr(), progress() as on_progress:
            for agent in agents:  # A mistyped name is reported before any agent plays.
                scorpion_agents.load_agent(agent)
            for agent in agents:
                given: dict[str, Any] = {"suite": suite, "first": first, "on_progress": on_progress} | shared
                scores.append(scorpion_agents.score_endgames(agent, **given))
    finally:  # The scores are not stored, so they are printed even if a later agent fails.
        if scores and as_json:
            print_json(scores)
        elif scores:
            print_table(endgame_table(scores))
