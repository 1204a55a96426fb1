"""Strength against search budget, on `validation`. Results go to results/budget, and resume."""

import json
import subprocess
import sys

from matplotlib.figure import Figure

SAMPLES = {"rollout": (2, 8, 32), "planner": (2, 8, 32, 128), "champion-v1": (2, 8, 32, 128)}

if __name__ == "__main__":
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, budgets in SAMPLES.items():
        agents = [f"{name},samples={samples}" for samples in budgets]
        options = ["--suite", "validation", "--winnable-only", "--out", f"results/budget/{name}", "--json"]
        command = [sys.executable, "-m", "scorpion_agents", "bench", *agents, *options, *sys.argv[1:]]
        rows = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        seconds = [row["cpu_seconds_a_winnable_deal"] for row in rows]
        shares = [100 * row["share_of_winnable"] for row in rows]
        axes.plot(seconds, shares, marker="o", label=name)
        low, high = ([100 * row["share_ci95"][end] for row in rows] for end in (0, 1))
        axes.fill_between(seconds, low, high, alpha=0.12)
        for agent, samples, cost, share in zip(agents, budgets, seconds, shares, strict=True):
            axes.annotate(
                str(samples), (cost, share), (0, 5), textcoords="offset points", ha="center", fontsize=8
            )
            print(f"{agent:24} {share:.1f}%  {cost:.3f} s", flush=True)
    axes.set(xscale="log", xlabel="CPU seconds a winnable deal", ylabel="% of winnable validation deals won")
    axes.set_title("Points are labelled with samples; bands are 95% intervals", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig("docs/images/search-budget.png", dpi=110)
