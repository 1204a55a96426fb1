"""Write the leaderboard's tables into the README and the manual, and draw its pictures.

    python experiments/leaderboard.py [--workers N] [--only [AGENT ...]] [--trial DEALS]

The agents that do not search play into results/leaderboard, where an interrupted run resumes. The games of
the search agents are read from the folders in leaderboard/, and the upper bound from leaderboard/bound.

With --only, the script measures the named agents and any pair of neighbours that the page lacks, and keeps
the other published rows. With --trial, it plays a few deals with the agents that do not search, prints the
tables and changes no file.
"""

import argparse
import functools
import io
import itertools
import tomllib
from typing import Any

from measuring import cells
from plots import plot_leaderboard, plot_risk_stages
from publishing import ROOT, publish, published

from scorpion_agents import Results, compare, evaluate, load_results, report
from scorpion_agents.benchmark.statistics.intervals import wilson
from scorpion_agents.tables import Table, duration, label, share
from scorpion_env import Rules

QUICK, BOUND, IMAGES = ROOT / "results/leaderboard", ROOT / "leaderboard/bound", ROOT / "docs/images"
CONFIG = tomllib.loads((ROOT / "configs/bench/leaderboard-quick.toml").read_text())
RISK_DEALS, SAMPLES, STAGE_LINES = 2000, 8, 5
HEADINGS = ["agent", "deals", "wins", "share won", "95% CI", "by risk", "95% CI", "CPU/deal"]
PAIR_HEADINGS = ["first minus second", "deals", "points", f"by risk, on {RISK_DEALS:,}"]
IN_README = {"oracle", "champion-v3", "apprentice", "ppo", "heuristic", "random"}


def row(summary: dict[str, Any], by_risk: dict[str, Any]) -> list[str]:
    return [
        label(summary),
        f"{summary['deals']:,}",
        f"{summary['wins']:,}",
        *share(summary["share_of_winnable"], summary["share_ci95"]),
        *share(by_risk["share_by_risk"], by_risk["risk_ci95"]),
        duration(summary["cpu_seconds_a_winnable_deal"]),
    ]


def summary_of(row: list[str]) -> dict[str, Any]:
    """Rebuild the summary that the ranking and its picture need from the counts in a published row."""
    name, _, note = row[0].partition(" ")
    deals, wins = (int(cell.replace(",", "")) for cell in row[1:3])
    counts = {"deals": deals, "winnable": deals, "unknown": 0}
    shares = {"share_of_winnable": wins / deals, "share_ci95": wilson(wins, deals)}
    return {"agent": name, "sees_hidden_cards": bool(note), "rules": str(Rules())} | counts | shares


def pair_row(first: Results, second: Results, by_risk: list[dict[str, Any]]) -> list[str]:
    paired, names = compare(first, second), [one.summary()["agent"] for one in (first, second)]
    (risk,) = (pair for pair in by_risk if {pair["first"], pair["second"]} == set(names))
    sign = 1 if risk["first"] == names[0] else -1
    low, high = sorted(sign * end for end in risk["ci95"])
    return [
        ", ".join(names),
        f"{paired.deals:,}",
        cells(paired.difference, paired.ci95, "+.1f"),
        cells(sign * risk["difference"], (low, high), "+.1f"),
    ]


def make(only: list[str] | None, workers: int, trial: int | None) -> None:
    folders = [] if trial else sorted(set(ROOT.glob("leaderboard/*/")) - {BOUND})
    stored = {one.summary()["agent"]: one for folder in folders for one in load_results(folder)}
    agents = [*CONFIG["agents"], *stored]
    if unknown := set(only or []) - set(agents):
        raise SystemExit(f"not on the leaderboard: {', '.join(sorted(unknown))}. It has {', '.join(agents)}")

    @functools.cache
    def first_games(name: str) -> Results:
        """Return the games that risk is estimated from. An agent plays the same moves each time."""
        return stored.get(name) or evaluate(name, suite=CONFIG["suite"], first=trial or RISK_DEALS)

    @functools.cache
    def all_games(name: str) -> Results:
        if trial or name in stored:
            return first_games(name)
        return evaluate(name, suite=CONFIG["suite"], workers=workers, out=QUICK / name)

    measured = agents if only is None else only
    rows = {} if only is None else {summary_of(old)["agent"]: old for old in published("leaderboard")}
    pairs = {tuple(old[0].split(", ")): old for old in published("leaderboard-pairs")}
    summaries = {name: summary_of(old) for name, old in rows.items()}
    summaries |= {name: all_games(name).summary() for name in measured}
    ranked = sorted(summaries, key=lambda name: -summaries[name]["share_of_winnable"])
    honest = [name for name in ranked if not summaries[name]["sees_hidden_cards"]]
    neighbours = list(itertools.pairwise(honest))
    new_pairs = [pair for pair in neighbours if pair not in pairs or set(pair) & set(measured)]
    needed = {*measured, *honest[:STAGE_LINES], *itertools.chain(*new_pairs)}
    judged = [first_games(name) for name in ranked if name in needed]
    found = report(judged, risk=True, samples=SAMPLES, threads=workers)
    print(found.to_markdown())

    figures = found.to_json()
    risks = {record["agent"]: record for record in figures["leaderboard"]}
    rows |= {name: row(summaries[name], risks[name]) for name in measured}
    for first, second in new_pairs:
        games = first_games if first in stored or second in stored else all_games
        pairs[first, second] = pair_row(games(first), games(second), figures["risk_pairs"])
    table = Table("", "", HEADINGS, [rows[name] for name in ranked], [summaries[name] for name in ranked])
    short = [rows[name] for name in ranked if name in IN_README]
    publish("leaderboard", HEADINGS, table.cells, trial=bool(trial))
    publish("leaderboard-short", HEADINGS, short, trial=bool(trial))
    publish("leaderboard-pairs", PAIR_HEADINGS, [pairs[pair] for pair in neighbours], trial=bool(trial))

    (stages,) = (table for table in found.tables if table.name == "risk_stages")
    shown = stages._replace(cells=stages.cells[:STAGE_LINES], records=stages.records[:STAGE_LINES])
    pictures = {
        "leaderboard.png": plot_leaderboard(table, report(BOUND).to_json()["bounds"]),
        "risk-stages.png": plot_risk_stages(shown),
    }
    for name, figure in pictures.items():
        figure.savefig(io.BytesIO() if trial else IMAGES / name, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--only", nargs="*", metavar="AGENT")
    scope.add_argument("--trial", type=int, metavar="DEALS")
    make(**vars(parser.parse_args()))
