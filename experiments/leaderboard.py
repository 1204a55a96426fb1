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
import itertools
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from measuring import cells
from publishing import ROOT, publish, published

from scorpion_agents import Results, compare, evaluate, load_results, report
from scorpion_agents.tables import duration, label, share

QUICK, BOUND, IMAGES = ROOT / "results/leaderboard", ROOT / "leaderboard/bound", ROOT / "docs/images"
CONFIG = tomllib.loads((ROOT / "configs/bench/leaderboard-quick.toml").read_text())
RISK_DEALS, SAMPLES = 2000, 8
HEADINGS = ["agent", "deals", "wins", "share won", "95% CI", "by risk", "95% CI", "CPU/deal"]
PAIR_HEADINGS = ["first minus second", "deals", "points", f"by risk, on {RISK_DEALS:,}"]
IN_README = {"oracle", "champion-v3", "apprentice", "ppo", "ppo-tableau", "heuristic", "random"}


def row(summary: dict[str, Any], by_risk: dict[str, Any]) -> list[str]:
    return [
        label(summary),
        f"{summary['deals']:,}",
        f"{summary['wins']:,}",
        *share(summary["share_of_winnable"], summary["share_ci95"]),
        *share(by_risk["share_by_risk"], by_risk["risk_ci95"]),
        duration(summary["cpu_seconds_a_winnable_deal"]),
    ]


def share_won(row: list[str]) -> float:
    deals, wins = (int(cell.replace(",", "")) for cell in row[1:3])
    return wins / deals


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
    rows = {} if only is None else {old[0].split()[0]: old for old in published("leaderboard")}
    pairs = {tuple(old[0].split(", ")): old for old in published("leaderboard-pairs")}
    shares = {name: share_won(old) for name, old in rows.items()}
    shares |= {name: all_games(name).win_rate for name in measured}
    ranked = sorted(shares, key=lambda name: -shares[name])
    honest = [name for name in ranked if not first_games(name).summary()["sees_hidden_cards"]]
    neighbours = list(itertools.pairwise(honest))
    new_pairs = [pair for pair in neighbours if pair not in pairs or set(pair) & set(measured)]
    if needed := {*measured, *itertools.chain(*new_pairs)}:
        judged = [first_games(name) for name in ranked if name in needed]
        figures = report(judged, risk=True, samples=SAMPLES, threads=workers).to_json()
        risks = {record["agent"]: record for record in figures["leaderboard"]}
        rows |= {name: row(all_games(name).summary(), risks[name]) for name in measured}
        for first, second in new_pairs:
            games = first_games if first in stored or second in stored else all_games
            pairs[first, second] = pair_row(games(first), games(second), figures["risk_pairs"])
    short = [rows[name] for name in ranked if name in IN_README]
    publish("leaderboard", HEADINGS, [rows[name] for name in ranked], trial=bool(trial))
    publish("leaderboard-short", HEADINGS, short, trial=bool(trial))
    publish("leaderboard-pairs", PAIR_HEADINGS, [pairs[pair] for pair in neighbours], trial=bool(trial))

    folder = Path(tempfile.mkdtemp()) if trial else IMAGES
    report([*map(first_games, ranked), BOUND]).save(folder / "leaderboard.png", figure="bars")
    report([*map(first_games, honest)]).save(folder / "leaderboard-cost.png", figure="cost")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--only", nargs="*", metavar="AGENT")
    scope.add_argument("--trial", type=int, metavar="DEALS")
    make(**vars(parser.parse_args()))
