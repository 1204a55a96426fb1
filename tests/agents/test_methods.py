"""From a learner's seeds to a paper's table and figure."""

import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import special

from scorpion_agents import compare, evaluate, report
from scorpion_agents.benchmark.statistics.intervals import over_seeds_and_sample
from scorpion_agents.benchmark.statistics.methods import over_seeds_and_deals
from scorpion_env import DEAL, Game, Rules
from tests.support import SAMPLES

ODD = ["a_b & 50% #1 {x}", '[*] $x^2$ ~ \\input{x} <|> "q" -- !`', "λ=0.9, é, ñ, ß, 策略 🦂"]
DEALS = {"suite": "validation", "first": 400}


@pytest.fixture(scope="module")
def runs():
    seeds = [
        evaluate(agent, name=agent, seed=seed, train_seed=seed, **DEALS)
        for agent in ("deal-last", "random")
        for seed in range(3)
    ]
    return [*seeds, evaluate("heuristic", **DEALS)]


def texts_of(path):
    return [
        "".join(one.itertext()) for one in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")
    ]


def test_a_report_compares_methods_and_leads_with_them(runs):
    found = report(runs)
    rows = found.to_json()["methods"]
    assert [(row["first"], row["second"]) for row in rows] == [
        ("heuristic", "deal-last"),
        ("heuristic", "random"),
        ("deal-last", "random"),
    ]
    shares = [one.summary()["share_of_winnable"] for one in runs]
    assert rows[2]["difference"] == pytest.approx(np.mean(shares[:3]) - np.mean(shares[3:6]))
    assert all((row["ci95"][0] > 0) == (row["p_value"] < 0.05) for row in rows) and rows[1]["p_value"] < 0.05
    assert [table.name for table in found.tables[:2]] == ["method_scores", "methods"]
    assert "McNemar" not in found.to_markdown() + found.to_html() and len(found.to_json()["pairs"]) == 21


def test_two_single_agents_are_compared_on_their_deals(runs):
    pair, (row,) = compare(runs[6], runs[0]), report([runs[0], runs[6]]).to_json()["methods"]
    assert (row["difference"], row["ci95"], row["p_value"]) == (
        pair.share_difference,
        pair.share_ci95,
        pair.p_value,
    )


@pytest.mark.parametrize("seed_sd", [0, 0.3])
@pytest.mark.parametrize("seeds", [(2, 1), (3, 3), (10, 3)])
def test_the_interval_covers_the_true_difference_and_is_not_idle(seeds, seed_sd):
    rng = np.random.default_rng(0)

    def wins(skill, runs, hardness, sd):
        """A deal is hard for all, and a little harder for one method; a run is lucky on every deal."""
        logits = skill + hardness + rng.normal(0, 1, len(hardness)) + rng.normal(0, sd, (runs, 1))
        return rng.random(logits.shape) < special.expit(logits)

    sds = [seed_sd * (runs > 1) for runs in seeds]
    truth = np.subtract(
        *(
            special.expit(rng.normal(skill, np.sqrt(5 + sd**2), 10**6)).mean()
            for skill, sd in zip((1, 0), sds, strict=True)
        )
    )
    ends = []
    for _ in range(150):
        hardness = rng.normal(0, 2, 500)
        tables = [wins(skill, runs, hardness, sd) for skill, runs, sd in zip((1, 0), seeds, sds, strict=True)]
        ends.append(over_seeds_and_deals(*tables).ci95)
    low, high = np.array(ends).T
    assert ((low <= truth) & (truth <= high)).mean() >= 0.92
    assert (low > 0).mean() > (0.1 if seeds[0] == 2 else 0.5)


@pytest.mark.parametrize("seed_sd", [0, 0.3])
def test_a_curves_interval_covers_the_true_share_when_the_runs_win_the_same_deals(seed_sd):
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        logits = rng.normal(0, 6, 100) + rng.normal(0, seed_sd, (3, 1))  # The true share is one half.
        low, high = over_seeds_and_sample((rng.random(logits.shape) < special.expit(logits)).mean(1), 100)
        covered.append(low <= 0.5 <= high and high - low < 0.5)
    assert np.mean(covered) >= 0.93


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_alone_and_in_a_paper_with_odd_names_as_text(runs, scorpion):
    long = ["my_module:policy,avoid_repeats=true", "runs/sweep/rate-0.0005/seed-0,latest=true"]
    odd = [evaluate("random", name=name, **DEALS) for name in [*ODD, *long]]
    report([*runs, *odd]).save("tables.tex")
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{tables}The end.\end{document}"
    )
    for name in ("tables", "paper"):
        done = subprocess.run(
            ["pdflatex", "-interaction=nonstopmode", name], capture_output=True, text=True, errors="replace"
        )
        assert done.returncode == 0, done.stdout[-2000:]
        assert name == "paper" or "Overfull \\hbox" not in done.stdout, done.stdout[-2000:]
    text = subprocess.run(["pdftotext", "paper.pdf", "-"], capture_output=True, text=True).stdout
    assert all(part in text for part in ("50% #1 {x}", r"\input{x}", "(U+7B56)", "The end."))


@pytest.mark.slow
def test_the_figure_has_a_bar_for_each_method_with_its_name_as_text(runs, scorpion):
    for place, one in enumerate([*runs, evaluate("random", name="$x^$ <b>", **DEALS)]):
        one.save(f"results/{place}")
    for name in ("bars.svg", "bars.pdf", "tables.tex"):
        assert scorpion("report", "results", "--out", name).code == 0
    figures = [
        f"{100 * row['share_of_winnable']:.1f}" for row in report("results").to_json()["method_scores"]
    ]
    assert {"deal-last (3 seeds)", "random (3 seeds)", "heuristic", "$x^$ <b>", *figures} <= set(
        texts_of("bars.svg")
    )
    assert Path("bars.pdf").read_bytes().startswith(b"%PDF") and r"\toprule" in Path("tables.tex").read_text()


@pytest.mark.slow
def test_run_folders_and_a_protocol_give_learning_curves(scorpion, train):
    train("many", "--seeds", 2, steps=512, config="")
    found = scorpion("report", "many", "--out", "runs.svg", "--json").json["curves"]
    assert [(row["agent"], row["at"], row["runs"]) for row in found] == [("many", 512, 2)]
    assert "many" in texts_of("runs.svg")
    Path("out").mkdir()
    shutil.copy(SAMPLES / "protocol-v1.json", "out/protocol.json")
    assert scorpion("report", "out", "--out", "protocol.svg").code == 0
    assert {"tiny", "tiny, on its training deals", "heuristic", "few", "pool"} <= set(
        texts_of("protocol.svg")
    )


@pytest.mark.parametrize("rules", [Rules(), Rules.named("wasp")])
def test_deal_last_deals_only_when_nothing_else_leads_on(rules):
    results, dealt = evaluate("deal-last", deals=range(15), rules=rules), 0
    for deal in range(15):
        game, actions = Game.deal(deal, rules=rules), results.replay(deal).actions
        for action in actions[: actions.index(DEAL)]:
            game.play(action)
        dealt += game.legal_actions() == [DEAL]
        # Any other move that was left is one that the loop guard forbids, into a gap.
        assert all(
            game.observation()["tableau"][action % 7, 0] == 53 or rules != Rules()
            for action in game.legal_actions()[:-1]
        )
    assert dealt > 5 and not results.summary()["faults"]
