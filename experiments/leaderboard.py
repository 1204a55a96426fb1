"""Make the published leaderboard: write its table into the README and the manual, and draw its pictures.

python experiments/leaderboard.py [WORKERS]

The quick agents play into results/leaderboard. leaderboard/bound holds the bound on honest play, and each
other folder there games that are kept.
"""

import re
import sys
import tomllib
from pathlib import Path
from typing import Any

from scorpion_agents import bench, builtin_agents, evaluate, load_results, report
from scorpion_agents.benchmark.report.formats import markdown_table
from scorpion_agents.benchmark.report.plots import plot_leaderboard, plot_risk_stages
from scorpion_agents.tables import Table, duration, label, share

BOUND = Path("leaderboard/bound")
RISK_DEALS, SAMPLES = 2000, 8
HEADINGS = ["agent", "deals", "wins", "share won", "95% CI", "by risk", "95% CI", "CPU/deal"]


def name_today(summary: dict[str, Any]) -> Any:
    """Games that were stored under a bare name go by their version once that name has moved on."""
    newest = builtin_agents().get(summary["agent"], summary["version"])
    return summary["agent" if newest == summary["version"] else "version"]


def row(summary: dict[str, Any], by_risk: dict[str, Any]) -> list[str]:
    return [
        label(summary),
        f"{summary['deals']:,}",
        f"{summary['wins']:,}",
        *share(summary["share_of_winnable"], summary["share_ci95"]),
        *share(by_risk["share_by_risk"], by_risk["risk_ci95"]),
        duration(summary["cpu_seconds_a_winnable_deal"]),
    ]


if __name__ == "__main__":
    workers = int(sys.argv[1]) if sys.argv[1:] else 1
    quick = tomllib.loads(Path("configs/bench/leaderboard-quick.toml").read_text())
    summaries = bench(quick["agents"], suite=quick["suite"], workers=workers, out="results/leaderboard")
    folders = sorted(set(Path("leaderboard").glob("*/")) - {BOUND})
    kept = [one for folder in folders for one in load_results(folder)]
    summaries = sorted(
        [*summaries, *(one.summary() for one in kept)], key=lambda summary: -summary["win_rate"]
    )
    # The same games again, since every agent repeats its moves.
    starts = [evaluate(agent, suite=quick["suite"], first=RISK_DEALS) for agent in quick["agents"]]
    found = report([*kept, *starts], risk=True, samples=SAMPLES, threads=workers)
    print(found.to_markdown())

    risks = {record["agent"]: record for record in found.to_json()["leaderboard"]}
    named = [one | {"agent": name_today(one)} for one in summaries]
    rows = [row(new, risks[old["agent"]]) for old, new in zip(summaries, named, strict=True)]
    table = Table("leaderboard", "", HEADINGS, rows, named)
    for page in (Path("README.md"), Path("docs/agents.md")):
        page.write_text(
            re.sub(r"\| agent \| deals \|.*\n(\|.*\n)+", markdown_table(table) + "\n", page.read_text())
        )
    plot_leaderboard(table, report(BOUND).to_json()["bounds"]).savefig("docs/images/leaderboard.png", dpi=100)
    (stages,) = (table for table in found.tables if table.name == "risk_stages")
    plot_risk_stages(stages).savefig("docs/images/risk-stages.png", dpi=100)
