"""Make the published leaderboard: write its tables into the README and the manual, and draw its pictures.

python experiments/leaderboard.py [--workers N] [--only AGENT ...]

The quick agents play into results/leaderboard, and resume. leaderboard/bound holds the bound on honest play,
and each other folder there games that are kept.

With --only, the other rows and pairs stay as the page has them.
A pair is made deal by deal, so the neighbours of a named agent are played and judged too.
So are the best five, for the picture of risk by stage.
"""

import argparse
import functools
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
    """What the ranking and its picture need, from the exact counts of a published row."""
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


def make(only: list[str], workers: int) -> None:
    folders = sorted(set(ROOT.glob("leaderboard/*/")) - {BOUND})
    kept = {one.summary()["agent"]: one for folder in folders for one in load_results(folder)}
    agents = [*CONFIG["agents"], *kept]
    if unknown := set(only) - set(agents):
        raise SystemExit(f"not on the leaderboard: {', '.join(sorted(unknown))}. It has {', '.join(agents)}")

    @functools.cache
    def games(name: str) -> Results:
        return kept.get(name) or evaluate(name, suite=CONFIG["suite"], workers=workers, out=QUICK / name)

    def first_games(name: str) -> Results:
        """The same games again, since every agent repeats its moves."""
        return kept.get(name) or evaluate(name, suite=CONFIG["suite"], first=RISK_DEALS)

    fresh = only or agents
    rows = {summary_of(old)["agent"]: old for old in published("leaderboard") if only}
    pairs = {tuple(old[0].split(", ")): old for old in published("leaderboard-pairs")}
    summaries = {name: summary_of(old) for name, old in rows.items()}
    summaries |= {name: games(name).summary() for name in fresh}
    ranked = sorted(summaries, key=lambda name: -summaries[name]["share_of_winnable"])
    honest = [name for name in ranked if not summaries[name]["sees_hidden_cards"]]
    neighbours = list(itertools.pairwise(honest))
    new_pairs = [pair for pair in neighbours if pair not in pairs or set(pair) & set(fresh)]
    needed = {*fresh, *honest[:STAGE_LINES], *itertools.chain(*new_pairs)}
    judged = [first_games(name) for name in ranked if name in needed]
    found = report(judged, risk=True, samples=SAMPLES, threads=workers)
    print(found.to_markdown())

    figures = found.to_json()
    risks = {record["agent"]: record for record in figures["leaderboard"]}
    rows |= {name: row(summaries[name], risks[name]) for name in fresh}
    pairs |= {pair: pair_row(games(pair[0]), games(pair[1]), figures["risk_pairs"]) for pair in new_pairs}
    table = Table("", "", HEADINGS, [rows[name] for name in ranked], [summaries[name] for name in ranked])
    publish("leaderboard", HEADINGS, table.cells)
    publish("leaderboard-short", HEADINGS, [rows[name] for name in ranked if name in IN_README])
    publish("leaderboard-pairs", PAIR_HEADINGS, [pairs[pair] for pair in neighbours])
    plot_leaderboard(table, report(BOUND).to_json()["bounds"]).savefig(IMAGES / "leaderboard.png", dpi=100)
    (stages,) = (table for table in found.tables if table.name == "risk_stages")
    shown = stages._replace(cells=stages.cells[:STAGE_LINES], records=stages.records[:STAGE_LINES])
    plot_risk_stages(shown).savefig(IMAGES / "risk-stages.png", dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--only", nargs="+", default=[], metavar="AGENT")
    make(**vars(parser.parse_args()))
