"""Play the published leaderboard into results/leaderboard, print it as Markdown and plot it.

Arguments such as `--workers 2` go to `scorpion bench`.
"""

import subprocess
import sys
from pathlib import Path

from scorpion_agents.benchmark.report.build import build_report
from scorpion_agents.benchmark.report.formats import to_markdown
from scorpion_agents.benchmark.report.plots import plot_leaderboard

if __name__ == "__main__":
    out = Path("results/leaderboard")
    command = [sys.executable, "-m", "scorpion_agents", "bench", "--config", "leaderboard", "--out", str(out)]
    subprocess.run([*command, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
    report = build_report([out])
    print(to_markdown(report))
    plot_leaderboard(report.tables[0]).savefig("docs/images/leaderboard.png", dpi=100)
