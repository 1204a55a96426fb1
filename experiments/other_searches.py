"""Compare other libraries' search algorithms with the built-in planners.

    pip install mctx open-spiel
    python experiments/other_searches.py [DEALS] [--only WORD]

The published table uses the first 200 deals of `test-winnable`. With another number of deals, the script only
prints the table. With --only, it measures the rows whose names contain the word, and keeps the others.
"""

import argparse
import runpy
from typing import Any

from publishing import ROOT, publish, published

from scorpion_agents import avoid_repeats, evaluate
from scorpion_agents.tables import share

SUITE, DEALS = "test-winnable", 200


def agents() -> dict[str, Any]:
    """Map each row's label to an agent's name, or to a function that imports and builds the agent."""

    def mctx() -> Any:
        return avoid_repeats(runpy.run_path(str(ROOT / "examples" / "mctx_search.py"))["Search"]())

    def mcts() -> Any:
        from scorpion_agents.openspiel import MCTS

        return MCTS()

    return {
        "[the mctx example](../guides/jax.md#examples), with random playouts": mctx,
        "`planner`": "planner",
        "`rollout`": "rollout",
        "[OpenSpiel's MCTS](../guides/libraries.md#openspiel), untuned, with random playouts": mcts,
    }


def row(name: str, agent: Any, deals: int) -> list[str]:
    agent = agent() if callable(agent) else agent
    evaluate(agent, suite="validation-winnable", first=1)  # Compile before timing.
    one = evaluate(agent, suite=SUITE, first=deals).summary()
    return [
        name,
        *share(one["share_of_winnable"], one["share_ci95"]),
        f"{one['cpu_seconds_a_winnable_deal']:.1f}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("deals", type=int, nargs="?", default=DEALS)
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    rows = [old for old in published("other-searches") if arguments.only not in old[0]]
    rows += [row(name, agent, arguments.deals) for name, agent in agents().items() if arguments.only in name]
    rows.sort(key=lambda cells: -float(cells[1].rstrip("%")))
    headings = ["agent", "share won", "95% CI", "CPU s per deal"]
    publish("other-searches", headings, rows, trial=arguments.deals != DEALS)
