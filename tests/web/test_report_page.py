"""The HTML report in a real browser."""

import itertools
import re

import pytest
from playwright.sync_api import expect

from scorpion_agents import bench, evaluate, report
from scorpion_env import Rules
from tests.support import ROOT

pytestmark = pytest.mark.slow

SWEEP = "results/2025-06-01_learning_rate_sweep_batch4096"
ODD_NAMES = ["策略-α", "<b>" + "very_long_" * 8]  # noqa: RUF001


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folders = [tmp_path_factory.getbasetemp() / SWEEP / name / "eval" for name in ("baseline", "tuned")]
    bench(["random", "heuristic", "oracle"], deals=range(60), out=folders[0])
    bench(["random", "heuristic"], deals=range(60), seed=1, out=folders[1])
    others = [evaluate("random", deals=range(60), seed=2, name=name) for name in ODD_NAMES]
    return report([*folders, *others], risk=True, samples=1)


@pytest.fixture
def show(profile):
    def open_report(found, width=1280):
        page = profile(viewport={"width": width, "height": 800}).new_page()
        page.set_content(found.to_html())
        return page

    return open_report


def test_all_of_it_is_text_that_can_be_read_at_any_width(show, sweep):
    page = show(sweep)
    expect(page.locator("img, svg, canvas, script, link, bdi *")).to_have_count(0)
    for width in (320, 390, 821, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        faults = page.eval_on_selector_all(
            "main :is(bdi, b, small, td, li, h2, p, .ticks span)",
            """all => all.filter(one => {
                const { left, right } = one.getBoundingClientRect();
                const isSmall = parseFloat(getComputedStyle(one).fontSize) < 12;
                return one.textContent.trim() && (isSmall || left < 0 || right > innerWidth);
            }).map(one => one.textContent)""",
        )
        assert faults == [] and page.evaluate("document.documentElement.scrollWidth") <= width
        for ticks in page.locator(".ticks").all():
            boxes = ticks.evaluate("one => [...one.children].map(tick => tick.getBoundingClientRect())")
            assert all(one["right"] < other["left"] for one, other in itertools.pairwise(boxes))


def test_the_leaderboard_comes_first_and_its_bars_are_its_figures(show, sweep):
    page, records = show(sweep, 390), sweep.to_json()["leaderboard"]
    rows = page.locator(".leaderboard .row:has(.bar)")
    expect(rows.first).to_be_in_viewport(ratio=1)
    expect(page.locator(".limit")).to_have_count(0)
    for row, record in zip(rows.all(), records, strict=True):
        track, bar, whisker = (row.locator(part).bounding_box() for part in (".track", ".bar", ".whisker"))
        ends = [box["x"] + box["width"] for box in (bar, whisker)] + [whisker["x"]]
        expected = [record["share_of_winnable"], *record["share_ci95"][::-1]]
        assert [(end - track["x"]) / track["width"] for end in ends] == pytest.approx(expected, abs=0.01)
        expect(row.locator("b")).to_have_text(f"{record['share_of_winnable']:.1%}")
    for chart in (".leaderboard", ".losses"):
        names = page.locator(f"{chart} figure bdi").all_inner_texts()
        assert len(set(names)) == len(records) and set(ODD_NAMES) < set(names)


@pytest.mark.parametrize("width", [390, 1280])
def test_the_ceiling_crosses_no_text_and_intervals_say_what_they_are(show, width):
    folders = [ROOT / "leaderboard" / "bound", evaluate("heuristic", suite="test-winnable", first=20)]
    page = show(report(folders), width)
    markers = [row.locator(".ceiling").last for row in page.locator(".limit").all()]
    assert len(markers) == 1
    for marker, words in itertools.product(markers, page.locator(".limit :is(.name, .meaning, b)").all()):
        line, box = marker.bounding_box(), words.bounding_box()
        assert (
            line["x"] >= box["x"] + box["width"]
            or not -line["height"] + 1 < line["y"] - box["y"] < box["height"] - 1
        )
    for interval in page.locator(".leaderboard :is(td, .value) small").all() if width < 800 else ():
        assert "95%" in interval.evaluate("one => getComputedStyle(one, '::before').content")


def test_in_print_the_chart_of_pairs_keeps_its_width_and_nothing_is_folded(show, sweep, chromium_only):
    page = show(sweep, 700)
    page.emulate_media(media="print")
    expect(page.locator("details")).to_have_count(0)
    tracks = page.locator(".pairs .track").all()
    assert len(tracks) == 6 and all(track.bounding_box()["width"] > 120 for track in tracks)
    assert page.evaluate("document.documentElement.scrollWidth") <= 700


def test_folders_are_named_by_what_tells_them_apart(sweep):
    folders = [record["agent"] for record in sweep.to_json()["leaderboard"] if "[" in record["agent"]]
    assert len(folders) == 4 and all(SWEEP in name for name in folders)  # programs get the whole path
    assert {"heuristic [baseline]", "random [tuned]"} <= {row[0] for row in sweep.tables[0].cells}
    assert any(re.fullmatch(rf"\[tuned\] is the folder .*{SWEEP}/tuned/eval\.", note) for note in sweep.notes)


def test_axes_count_whole_deals_and_there_is_no_chart_of_nothing(show):
    ticks = show(report(evaluate("random", deals=range(8)))).locator(".losses .ticks span").all_inner_texts()
    assert ticks == ["0", "1"]
    losses = show(report(evaluate("oracle", deals=range(8)))).locator(".losses")
    expect(losses).to_contain_text("No agent lost a winnable deal")
    expect(losses.locator("figure")).to_have_count(0)


@pytest.mark.filterwarnings("ignore:heuristic hit the step limit")
def test_undecided_deals_raise_the_ceiling(show):
    results = evaluate(
        "heuristic", deals=range(30), rules=Rules.from_text("wasp,reserve=when_stuck,lift_suits=false")
    )
    summary, page = results.summary(), show(report(results))
    assert summary["unknown"]
    expect(page.locator(".limit b")).to_have_text(f"{(summary['winnable'] + summary['unknown']) / 30:.1%}")
    expect(page.locator(".leaderboard figcaption")).to_contain_text("Share of all deals")
