"""The commands that work through many deals: `bench`, `duel`, `census`, `bound` and `endgames`."""

import dataclasses
import sys
import warnings
from typing import Annotated, Any

from typer import Argument, Option

import scorpion_agents
from scorpion_agents import tables
from scorpion_agents._util.text import printable
from scorpion_agents.cli import options
from scorpion_agents.cli.options import option, switch
from scorpion_agents.cli.output import chatter_to_stderr, print_json, print_table, progress


@options.passed_on([*options.DEALS, "winnable_only", *options.WORKERS, *options.CALLS, *options.STORE])
def bench(
    agents: Annotated[list[str] | None, Argument(metavar="AGENT...", help=options.AGENT_HELP)] = None,
    rules: Annotated[str | None, options.RULES] = None,
    seed: Annotated[int | None, options.SEED] = None,
    config: Annotated[
        str | None, Option(metavar="NAME|FILE", help="Read the benchmark from TOML. Options override it.")
    ] = None,
    name: Annotated[str | None, Option(metavar="TEXT", help="The name of the one agent in tables.")] = None,
    train_seed: Annotated[
        int | None,
        Option(metavar="N", help="The one agent's training seed. A report pools the seeds of each name."),
    ] = None,
    as_json: options.JsonOption = False,
    **given: Any,
) -> None:
    """Benchmark one or more agents on the same deals.

    The built-in agents are random, deal-last, heuristic, rollout, ppo, ppo-mlp, ppo-graph, ppo-tableau,
    apprentice, pomcp, planner, champion, optimal and oracle.
    """
    from scorpion_agents._util.settings import find_config, read_toml, validated
    from scorpion_agents.cli.bench_config import BenchConfig
    from scorpion_env import InputError, Rules

    path = None if config is None else find_config(config, "bench")
    if path is None and not agents:
        raise InputError("name at least one agent, as in: scorpion bench random heuristic --suite validation")
    flags: dict[str, Any] = {"agents": agents or None, "rules": rules, "seed": seed}
    flags["winnable_only"] = given["winnable_only"] or None
    overrides = {key: value for key, value in flags.items() if value is not None}
    plan = validated(BenchConfig, (read_toml(path) if path else {}) | overrides, config or "bench")
    given |= {"seed": plan.seed, "winnable_only": plan.winnable_only}
    if plan.rules is not None:
        given["rules"] = Rules.from_text(plan.rules)
    if path and given["suite"] is None and given["deals"] is None:
        deals_file = path.parent / (plan.deals or "")  # A file of deals is relative to the config.
        given |= {"suite": plan.suite, "deals": str(deals_file) if deals_file.is_file() else plan.deals}
        given["first"] = plan.first if given["first"] is None else given["first"]
    with chatter_to_stderr(), progress() as on_progress:
        summaries = _play(plan.agents, name, train_seed, on_progress=on_progress, **given)
    print_summaries(summaries, as_json)


def _play(agents: list[str], name: str | None, train_seed: int | None, **given: Any) -> list[dict[str, Any]]:
    from scorpion_env import InputError

    if name is None and train_seed is None:
        return scorpion_agents.bench(agents, **given)
    if len(agents) > 1:
        raise InputError("--name and --train-seed describe one agent, so benchmark each agent by itself")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=__name__)  # The command prints the faults itself.
        return [scorpion_agents.evaluate(agents[0], name=name, train_seed=train_seed, **given).summary()]


def print_summaries(summaries: list[dict[str, Any]], as_json: bool) -> None:
    """Print a leaderboard, followed by each agent's faults and caveats."""
    if as_json:
        print_json(summaries)
    else:
        print_table(tables.leaderboard(summaries))
    for summary in summaries:
        for line in (*tables.fault_lines(summary), *tables.caveat_lines(summary)):
            print(printable(line), file=sys.stderr if as_json else sys.stdout)


@options.passed_on(
    [*options.DEALS, "rules", "seed", *options.WORKERS, *options.CALLS, *options.STORE],
    margin=option(float, 1.0, "POINTS", "Stop once the difference is shown to be below this many points."),
    risk=switch("--risk", "Also use each move's risk of losing, so that fewer games are needed."),
)
def duel(
    one: Annotated[str, Argument(metavar="A", help=options.AGENT_HELP)],
    other: Annotated[str, Argument(metavar="B", help="The other agent.")],
    as_json: options.JsonOption = False,
    **given: Any,
) -> None:
    """Compare two agents with a sequential test.

    Both agents play the same winnable deals until one is shown to be better, or until their difference is
    shown to be within the margin, which is in percentage points. The deals come from validation-winnable
    unless you choose others.
    """
    with chatter_to_stderr(), progress() as on_progress:
        given["max_deals"] = given.pop("first")
        found = scorpion_agents.duel(one, other, on_progress=on_progress, **given)
    if as_json:
        print_json(dataclasses.asdict(found))
        return
    if found.winner is not None:
        verdict = f"{found.winner} is better."
    elif found.within_margin:
        verdict = f"The difference is within the margin of {given['margin']:g}."
    else:
        verdict = "The deals ran out before the test could decide."
    deals = "deals that are not proven lost" if found.undecided else "winnable deals"
    difference = "The difference by wins and risk" if given["risk"] else "The difference"
    low, high = (100 * end for end in found.ci95)
    lines = [
        verdict,
        f"Of {found.deals:,} {deals}, "
        f"{found.first} won {found.first_wins:,} and {found.second} won {found.second_wins:,}.",
        f"{difference} is {100 * found.difference:+.1f} points "
        f"(95% confidence sequence {low:+.2f} to {high:+.2f}).",
    ]
    print(*map(printable, [*lines, *found.notes]), sep="\n")


@options.passed_on([*options.DEALS, "rules", "max_positions", *options.WORKERS, "out"])
def census(as_json: options.JsonOption = False, **given: Any) -> None:
    """Solve many deals and count the winnable ones."""
    with progress() as on_progress:
        found = scorpion_agents.census(on_progress=on_progress, **given)
    done, limit = found["deals"], found["max_positions"]
    if as_json:
        print_json(found)
        return
    share = f"{found['winnable'] / done:.3%} (95% CI {tables.span(found['ci95'], 3)})"
    print(f"{done:,} deals of {found['rules']}")
    print(f"winnable    {found['winnable']:>11,}  {share}")
    print(f"unwinnable  {found['unwinnable']:>11,}")
    gave_up = f"  after {limit:,} positions" if found["unknown"] else ""
    print(f"unknown     {found['unknown']:>11,}{gave_up}")
    print(f"positions searched: mean {found['mean_positions']:,.1f}, most {found['most_positions']:,}")


@options.passed_on(
    [*options.DEALS, "rules", "seed", "max_positions", *options.WORKERS, "out"],
    layouts=option(int, ..., "N", "The winnable layouts to sample for each deal. More give a tighter bound."),
    shortlist=option(int | None, None, "N", "The length of each shortlist. 0 turns shortlists off."),
)
def bound(as_json: options.JsonOption = False, **given: Any) -> None:
    """Compute an upper bound on the strength of any honest player.

    The bound is on the share of winnable deals that a player can win without seeing hidden cards. A layout is
    one assignment of the hidden cards. A shortlist tells the player a few candidates for each column's
    next hidden card, one of which is the true card.
    """
    with progress() as on_progress:
        found = scorpion_agents.bound(on_progress=on_progress, **given)
    if as_json:
        print_json(found)
        return
    layouts, limit = tables.counted(given["layouts"], "winnable layout"), tables.upper_limit(found["upper95"])
    print(f"{tables.counted(found['views'], 'opening view')} of {found['rules']}, up to {layouts} each")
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


@options.passed_on(
    ["seed", *options.WORKERS, *options.CALLS],
    suite=option(str, "validation", "NAME", "The suite of endgames: validation or test."),
    first=option(int | None, None, "N", "Use only the first N of the suite's 1,000 positions."),
)
def endgames(
    agents: Annotated[list[str], Argument(metavar="AGENT...", help=options.AGENT_HELP)],
    as_json: options.JsonOption = False,
    **given: Any,
) -> None:
    """Grade agents' moves in exactly solved endgames.

    Each agent chooses one move in each position, and the move is compared with the best one.
    """
    scores = []
    try:
        with chatter_to_stderr(), progress() as on_progress:
            for agent in agents:  # A mistyped name is reported before any agent plays.
                scorpion_agents.load_agent(agent)
            for agent in agents:
                scores.append(scorpion_agents.score_endgames(agent, on_progress=on_progress, **given))
    finally:  # The scores are not stored, so they are printed even if a later agent fails.
        if scores and as_json:
            print_json(scores)
        elif scores:
            print_table(tables.endgame_table(scores))
