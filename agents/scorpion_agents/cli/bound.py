"""`scorpion bound`."""

from typing import Annotated

from typer import Option

from scorpion_agents.cli import options
from scorpion_agents.cli.output import print_json, progress


def bound(
    layouts: Annotated[
        int,
        Option(metavar="N", help="Winnable layouts for each deal. More cost more, and tighten the bound."),
    ],
    suite: options.SuiteOption = None,
    deals: options.DealsOption = None,
    first: options.FirstOption = None,
    rules: options.RulesOption = "scorpion",
    shortlist: Annotated[
        int | None,
        Option(metavar="N", help="Cards that each column's next one is drawn from; 0 for all of them."),
    ] = None,
    seed: options.SeedOption = 0,
    max_positions: options.MaxPositionsOption = None,
    workers: options.WorkersOption = 1,
    scheduler: options.SchedulerOption = None,
    out: options.StoreOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Find an upper bound on the share of winnable deals that any honest player can win."""
    import scorpion_agents
    from scorpion_agents.tables import upper_limit
    from scorpion_env import Rules

    with progress() as on_progress:
        found = scorpion_agents.bound(
            layouts=layouts,
            suite=suite,
            deals=deals,
            first=first,
            rules=Rules.from_text(rules),
            shortlist=shortlist,
            seed=seed,
            max_positions=max_positions,
            workers=workers,
            scheduler=scheduler,
            out=out,
            on_progress=on_progress,
        )
    if as_json:
        print_json(found)
        return
    limit = upper_limit(found["upper95"])
    print(f"{found['views']:,} opening views of {found['rules']}, up to {layouts:,} winnable layouts each")
    print(f"No honest player wins more than {limit} of the winnable deals (one-sided 95% limit).")
    print(f"The mean of the views' bounds is {found['share_of_winnable']:.1%}.")
    loose = {
        "deals that the solver left undecided count as won": found["undecided_deals"],
        "layouts that the solver left undecided count as won": found["undecided_layouts"],
        "searches were cut short, and keep only the losses that they proved": found["cut_short"],
    }
    for cause, count in loose.items():
        if count:
            print(f"{count:,} {cause}.")
