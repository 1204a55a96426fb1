"""A report's baselines, labels, scores, figures and tables for a paper."""

import copy
import csv
import json
import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.collections import PolyCollection

from scorpion_agents import evaluate, load_results, optimality_gap, report
from scorpion_env import InputError, Rules, UndecidedError
from tests.support import ROOT, SAMPLES, last_legal

DEALS = {"suite": "validation-winnable", "first": 40}


def play(name, seed=0, **more):
    return evaluate("random", name=name, seed=seed, **DEALS | more)


@pytest.fixture(scope="module")
def seeds():
    return [play("mine", seed, train_seed=seed) for seed in (2, 0, 1)]


@pytest.fixture(scope="module")
def heuristic():
    return evaluate("heuristic", **DEALS)


@pytest.fixture(scope="module")
def twelve():
    return [play(f"agent-{seed}", seed) for seed in range(12)]


@pytest.fixture
def ablation(tmp_path, heuristic):
    """A protocol's folder with two unordered cells, two seeds and a baseline."""
    records = []
    for place, cell in enumerate(["shaped", "sparse"]):
        runs = [play(f"mine/{cell}", 2 * place + seed, train_seed=seed) for seed in range(2)]
        for agent, games in [("mine", runs), ("heuristic", [heuristic])]:
            for seed, one in enumerate(games):
                one.save(tmp_path / "out/results" / agent / cell / "unseen" / str(seed))
            counts = {"deals": 40, "winnable": 40, "shares": [one.win_rate for one in games]}
            records.append({"agent": agent, "cell": cell, "on": "unseen", **counts})
    config = {"axis": "reward", **DEALS, "learners": {"mine": "mine:learn"}, "baselines": ["heuristic"]}
    config["cells"] = {"shaped": {}, "sparse": {"reward": "sparse"}}
    stored = {"format_version": 1, "config": config, "records": records}
    (tmp_path / "out/protocol.json").write_text(json.dumps(stored))
    return tmp_path / "out"


def table(found, name):
    (one,) = (one for one in found.tables if one.name == name)
    return one


def legend(figure):
    return [text.get_text() for area in figure.subfigs for one in area.legends for text in one.get_texts()]


def bands(axes):
    return [one for one in axes.collections if isinstance(one, PolyCollection)]


def test_a_method_has_one_mean_and_one_interval_and_shows_its_seeds(seeds, heuristic):
    found = report([*seeds, heuristic])
    assert [one.name for one in found.tables] == ["method_scores", "methods", "losses", "costs"]
    assert table(found, "method_scores").cells[1][:2] == ["mine", "0-2"]
    assert sorted(row[0] for row in table(found, "costs").cells)[1:] == [f"mine [seed {n}]" for n in range(3)]
    assert [len(found.to_json()[name]) for name in ("leaderboard", "pairs", "seeds")] == [4, 6, 1]


def test_a_pooled_method_has_an_estimate_by_risk(seeds):
    found = report(seeds, risk=True, samples=1)
    (method,), runs = found.to_json()["method_scores"], [1 - one.risks(1).mean() for one in seeds]
    assert method["share_by_risk"] == pytest.approx(np.mean(runs))
    assert "by risk" in table(found, "method_scores").headings


def test_many_agents_print_only_neighbours_and_export_every_pair(twelve):
    found = report(twelve)
    ranked = [row[0] for row in table(found, "leaderboard").cells]
    assert [row[:2] for row in table(found, "pairs").cells] == [ranked[at : at + 2] for at in range(11)]
    assert len(found.to_json()["pairs"]) == 66


def test_a_baseline_replaces_all_pairs(seeds, heuristic, twelve):
    found = report([*seeds, heuristic, *twelve[3:]], baseline="mine")
    assert [row[1] for row in table(found, "methods").cells] == ["mine"] * 10
    best = found.to_json()["methods"][0]
    assert best["difference"] == pytest.approx(heuristic.win_rate - np.mean([one.win_rate for one in seeds]))
    assert len(found.to_json()["pairs"]) == 30


def test_a_baseline_that_cannot_be_used_is_refused(heuristic):
    for sources, baseline, cause in [
        ([heuristic, play("a")], "heuristik", "did you mean 'heuristic'"),
        ([play("a", 0), play("a", 1)], "a", "could be"),
        ([heuristic, play("a", suite="test-winnable")], "a", "same deals"),
    ]:
        with pytest.raises(InputError, match=cause):
            report(sources, baseline=baseline)


@pytest.mark.parametrize("baseline", ["heuristic", "Rules"])
def test_labels_rename_everything(ablation, baseline):
    found = report(ablation, labels={"mine": "Ours", "heuristic": "Rules"}, baseline=baseline)
    shown = [found.to_markdown().replace("heuristic-v1", ""), found.to_latex(), str(found.scores())]
    shown += [str(legend(found.figure(kind))) for kind in ("cells", "cost")]
    shown.append(str([text.get_text() for text in found.figure("bars").axes[0].get_yticklabels()]))
    shown.append(str([found.to_json()[name] for name in ("pairs", "methods", "curves", "losses")]))
    for text in shown:
        assert "Ours" in text and "Rules" in text and not re.search("mine|heuristic", text)


@pytest.mark.parametrize("labels", [{"nobody": "x"}, {"mine": "heuristic"}, {"mine": ""}, ["mine"]])
def test_a_label_that_is_unused_or_ambiguous_is_refused(seeds, heuristic, labels):
    with pytest.raises(InputError, match="label"):
        report([*seeds, heuristic], labels=labels)


def test_the_command_takes_labels_a_baseline_and_a_kind_of_figure(scorpion, heuristic):
    heuristic.save("out/a")
    play("planner,samples=10").save("out/b")
    shown = scorpion(
        "report", "out", "--label", "planner,samples=10=λ=0.9", "--baseline", "heuristic", "--json"
    )
    assert [(pair["first"], pair["second"]) for pair in shown.json["pairs"]] == [("λ=0.9", "heuristic")]
    assert scorpion("report", "out", "--figure", "cost", "--out", "cost.png").code == 0
    assert Path("cost.png").read_bytes().startswith(b"\x89PNG")
    for flags, cause in [
        (["--figure", "cost"], "--out"),
        (["--figure", "cost", "--out", "x.tex"], ".pdf"),
        (["--figure", "pie", "--out", "x.pdf"], "pie"),
        (["--figure", "curves", "--out", "x.pdf"], "training runs"),
        (["--label", "heuristic"], "OLD=NEW"),
        (["--json", "--format", "latex"], "only one"),
    ]:
        assert scorpion("report", "out", *flags).refuses(cause)


@pytest.mark.filterwarnings("ignore:.*step limit")
def test_names_leave_out_the_loop_guard_unless_it_tells_two_agents_apart():
    guarded, plain = (evaluate(last_legal, name=name, **DEALS) for name in ("m:p,avoid_repeats=true", "m:p"))
    assert list(report(guarded).scores()) == ["m:p"]
    assert set(report([guarded, plain]).scores()) == {"m:p", "m:p,avoid_repeats=true"}


def test_scores_are_runs_by_tasks(seeds, heuristic):
    others = [play("mine", seed, train_seed=seed, suite="test-winnable") for seed in range(3)]
    second = evaluate("heuristic", suite="test-winnable", first=40)
    scores = report([*seeds, heuristic, *others, second]).scores()
    in_order = sorted(seeds, key=lambda one: one.seed)
    assert scores["mine"].tolist() == [
        [a.win_rate, b.win_rate] for a, b in zip(in_order, others, strict=True)
    ]
    assert scores["heuristic"].tolist() == [[heuristic.win_rate, second.win_rate]]
    with pytest.raises(InputError, match=r"mine needs .* \[3, 2\]"):
        report([*seeds, *others[:2]]).scores()


def test_a_learner_has_one_name_on_every_task_of_a_protocol(tmp_path):
    shutil.copy(SAMPLES / "protocol-v1.json", tmp_path / "protocol.json")
    runs = [play("tiny/few"), play("tiny/other", suite="test-winnable")]
    scores = report([tmp_path, *runs]).scores()
    assert list(scores) == ["tiny"] and scores["tiny"].tolist() == [[one.win_rate for one in runs]]


def test_a_protocols_baseline_is_listed_once_and_never_against_itself(ablation):
    found = report(ablation)
    assert [one.name for one in found.tables] == ["curves", "methods", "losses", "costs"]
    for name in ("curves", "costs"):
        assert [row[0] for row in table(found, name).cells].count("heuristic") == 1
    assert len(table(found, "methods").cells) == 3
    methods = {one["method"]: one["share_ci95"] for one in found.to_json()["method_scores"]}
    assert found.to_json()["curves"][0]["ci95"] == methods["mine/shaped"]


def test_only_numbered_cells_are_joined_by_lines(ablation):
    (axes,) = report(ablation).figure().axes
    assert not bands(axes) and "2 training seeds, with 95% intervals" in axes.get_title()
    assert all(line.get_linestyle() == "None" or len(set(line.get_ydata())) == 1 for line in axes.lines)
    (axes,) = report("reference:sample-efficiency").figure("cells").axes
    assert len(bands(axes)) == 2 and list(axes.lines[0].get_xdata()) == [1e5, 1e6, 1e7]


def test_a_band_is_the_tables_interval_and_covers_the_luck_of_the_deals():
    found = report("reference:ladder")
    last = next(row for row in found.to_json()["curves"] if (row["agent"], row["at"]) == ("ppo-graph", "7"))
    corners = bands(found.figure().axes[0])[1].get_paths()[0].vertices
    ends = corners[corners[:, 0] == 7, 1] / 100
    assert (ends.min(), ends.max()) == pytest.approx(last["ci95"])
    assert ends.max() - ends.min() > 2 * 1.9 * np.sqrt(last["mean"] * (1 - last["mean"]) / last["deals"])


def test_reference_curves_share_a_panel_only_with_the_same_experiment(tmp_path):
    stored = json.loads(next(ROOT.glob("agents/**/reference_curves/curriculum/protocol.json")).read_text())
    shorter = copy.deepcopy(stored)
    shorter["config"]["shared"]["steps"] //= 2
    for config, panels in [(stored, 1), (shorter, 2)]:
        (tmp_path / "protocol.json").write_text(json.dumps(config))
        figure = report([tmp_path, "reference:curriculum"]).figure("cells")
        assert len(figure.axes) == panels
        assert legend(figure) == ["ppo", "ppo-graph", "ppo (reference)", "ppo-graph (reference)"]
    with pytest.raises(InputError, match="did you mean 'ladder'"):
        report("reference:lader")


def test_a_protocols_folder_gives_its_curves_by_frame_under_the_methods_name(ablation):
    shutil.copytree(SAMPLES / "run-v2", ablation / "runs/mine/shaped/seed-0")
    found = report(ablation)
    assert legend(found.figure("curves"))[0].startswith("mine/shaped")
    assert found.to_json()["run_curves"][0]["deals"] > 0


def test_the_cost_figure_has_a_line_for_each_agent_across_its_settings(heuristic):
    budgets = [play(f"planner,samples={budget}", budget) for budget in (1, 2, 3)]
    figure = report([*budgets, heuristic]).figure("cost")
    (axes,) = figure.axes
    expected = sorted((one.summary()["cpu_seconds_a_winnable_deal"], 100 * one.win_rate) for one in budgets)
    assert legend(figure) == ["heuristic", "planner"] and axes.get_xscale() == "log"
    np.testing.assert_allclose(axes.lines[-1].get_xydata(), expected)


def test_no_ceiling_is_drawn_at_the_edge_and_a_bound_names_its_deals(heuristic):
    assert "Ceiling" not in report(heuristic).to_html() and not legend(report(heuristic).figure())
    found = report([heuristic, ROOT / "leaderboard/bound"])
    assert [name.split(":")[0] for name in legend(found.figure())] == ["Ceiling of honest play"]
    bound = table(found, "bounds")
    row = dict(zip(bound.headings, bound.cells[0], strict=True))
    assert (row["deals from"], row["deals"], row["seed"]) == ("test-winnable", "500", "0")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*step limit")
def test_with_an_undecided_deal_methods_are_scored_over_all_deals():
    deals = {"deals": range(30), "rules": Rules.from_text("wasp,reserve=when_stuck,lift_suits=false")}
    runs = [evaluate("deal-last", seed=seed, train_seed=seed, **deals) for seed in range(2)]
    found = report([*runs, other := evaluate("random", **deals)])
    mean = np.mean([one.win_rate for one in runs])
    assert other.summary()["unknown"] and table(found, "method_scores").cells[0][2] == f"{mean:.2%}"
    assert table(found, "methods").records[0]["difference"] == pytest.approx(mean - other.win_rate)
    with pytest.raises(UndecidedError):
        found.scores()


def test_latex_has_unique_labels_real_letters_and_tables_that_fit_a_page():
    agents = [play(f"{seed} Größe ø ±", seed, first=2) for seed in range(40)]
    text = report(agents, baseline=agents[0].agent).to_latex("mine")
    labels = re.findall(r"\\label\{(.*?)\}", text)
    assert labels == [f"tab:mine-{name}" for name in ("leaderboard", "leaderboard-2", "pairs", "pairs-2")]
    assert r"Gr\"{o}\ss{}e \o{} $\pm$" in text and "U+" not in text


@pytest.mark.filterwarnings("ignore:.*illegal move")
def test_a_direction_override_in_a_name_reaches_no_text():
    found = report(evaluate(lambda *_: 0, name="a\u202eb", **DEALS))
    assert "a?b played an illegal move" in found.notes[1]
    assert "\u202e" not in found.to_html() + found.to_markdown()


def test_a_report_and_a_comparison_that_release_0_2_0_pickled_still_work(tmp_path):
    old, comparison = pickle.loads((SAMPLES / "report-0.2.0.pickle").read_bytes())
    assert comparison.p_value is not None and not comparison.sequential
    assert old.to_json()["leaderboard"][0]["wins"] in [
        one.wins for one in load_results(SAMPLES / "results-v3")
    ]
    for suffix in ("md", "html", "tex", "csv"):
        assert old.save(tmp_path / f"old.{suffix}")[0].stat().st_size
    assert all(old.figure(kind).axes for kind in ("bars", "curves", "cells"))


@pytest.mark.parametrize(
    ("folders", "name"),
    [
        (["out/runs/ppo/shaped/seed-0", "out/runs/ppo/shaped/seed-1"], "ppo/shaped"),
        (["runs/seed-0", "runs/seed-1"], "runs"),
        (["runs/wide-0", "runs/wide-1"], "wide"),
        (["big", "bad"], "bad, big"),
    ],
)
def test_run_folders_are_named_after_their_method(folders, name, scorpion):
    for seed, folder in enumerate(folders):
        shutil.copytree(SAMPLES / "run-v1", folder)
        manifest = json.loads(Path(folder, "run.json").read_text())
        manifest["config"] |= {"seed": seed, "steps": 1}
        Path(folder, "run.json").write_text(json.dumps(manifest))
    found = report([*sorted(folders), *(evaluate(folder, **DEALS) for folder in folders)])
    assert legend(found.figure("curves")) == list(found.scores()) == [name]


def test_a_protocols_table_shows_faults_and_cells_without_a_score(ablation):
    stored = json.loads((ablation / "protocol.json").read_text())
    stored["records"][0] |= {"faults": {"step_limit": 3}}
    stored["records"][2] |= {"shares": [], "winnable": 0}
    (ablation / "protocol.json").write_text(json.dumps(stored))
    found = report(ablation)
    shaped, sparse, _ = table(found, "curves").cells
    assert (shaped[-1], sparse[-3:]) == ("step limit: 3", ["-"] * 3)
    assert found.figure("cells").axes
    rows = list(csv.DictReader(found.to_csv()["curves"].splitlines()))
    assert [row["faults"] for row in rows] == ['{"step_limit": 3}', "", ""]


def test_the_gap_is_given_for_each_agent_and_method_that_sees_no_hidden_card(scorpion):
    tiny = DEALS | {"rules": Rules.named("scorpion-tiny")}
    runs = [play("mine", seed, train_seed=seed, **tiny) for seed in range(3)]
    for place, results in enumerate([*runs, evaluate("optimal", **tiny), evaluate("oracle", **tiny)]):
        results.save(f"out/{place}")
    found = scorpion("report", "out", "--gap", "--json").json
    best, method, *of_runs = found["gaps"]
    gaps = list(map(optimality_gap, runs))
    assert [(row["gap"], tuple(row["ci95"])) for row in of_runs] == [(gap.gap, gap.ci95) for gap in gaps]
    assert (best["agent"], best["gap"], best["deals"]) == ("optimal", 0, 40)
    assert (method["agent"], method["runs"]) == ("mine", 3)
    assert method["ci95"][0] < method["gap"] == pytest.approx(np.mean([gap.gap for gap in gaps]))
    assert any(note.startswith("oracle") and "sees hidden cards" in note for note in found["notes"])
    assert "gaps" not in report("out").to_json()


def test_the_gap_is_refused_on_the_full_deck(heuristic):
    with pytest.raises(UndecidedError, match="small deck"):
        report(heuristic, gap=True)
