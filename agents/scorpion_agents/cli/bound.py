"""The command `bound`."""

from typing import Annotated, Any

from typer import Option

from scorpion_agents.cli import options
from scorpion_agents.cli.output import print_json, progress


@options.shared(*options.DEALS, "rules", "seed", "max_positions", *options.WORKERS, "out")
def bound(
    layouts: Annotated[
        int,
        Option(
            metavar="N",
            help="Winnable layouts to sample for each deal. More take longer but give a tighter bound.",
        ),
    ],
    shortlist: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Tell the player N candidates for each column's next hidden card. 0 turns this off.",
        ),
    ] = None,
    as_json: options.JsonOption = False,
    **shared: Any,
) -> None:
    """Compute an upper bound on the strength of any honest player.

    The bound is on the share of winnable deals that a player can win without seeing hidden cards. A layout is
    one assignment of the hidden cards.
    """
    import scorpion_agents
    from scorpion_agents.tables import upper_limit

    with progress() as on_progress:
        found = scorpion_agents.bound(layouts=layouts, shortlist=shortlist, on_progress=on_progress, **shared)
    if as_json:
        print_json(found)
        return
    limit = upper_limit(found["upper95"])
    print(f"{found['views']:,} opening views of {found['rules']}, up to {layouts:,} winnable layouts each")
    print(f"No honest player wins more than {limit} of the winnable deals (one-sided 95% limit).")
    print(f"The mean of the views' bounds is {found['share_of_winnable']:.1%}.")
    caveats = {
        "deals that the solver left undecided count as won": found["undecided_deals"],
        "layouts that the solver left undecided count as won": found["undecided_layouts"],
        "searches were stopped early, and count only the losses that they had proved": found["cut_short"],
    }
    for cause, count in caveats.items():
        if count:
            print(f"{count:,} {cause}.")
