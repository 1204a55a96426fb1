"""A report's figures, drawn with Matplotlib at the size and in the fonts that a paper needs."""

import io
import itertools
import math
import re
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from scorpion_agents._util.text import printable
from scorpion_agents.benchmark.report.charts import Ranking
from scorpion_agents.benchmark.report.curves import Curve, LearningCurves
from scorpion_agents.tables import duration

Panel = LearningCurves | Ranking

# Names are never parsed as mathematics, and text is saved in fonts that publishers accept.
_STYLE: Any = {
    "text.parse_math": False,
    "font.size": 8,
    "axes.titlesize": 8,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
}
_WIDTH = 5.5  # In inches, this is the text width of NeurIPS and ICLR papers.
_TITLE_CHARACTERS, _LEGEND_CHARACTERS = 74, 84
# Okabe and Ito's colours are distinct to colour-blind readers, and the markers are distinct in greyscale.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
_MARKERS = "os^DvPX*<>"
_MAGNITUDES = {"k": "e3", "M": "e6", "G": "e9"}


def make_figure(panels: Sequence[Panel]) -> Figure:
    """Return a figure with the panels one above the other."""
    heights = list(map(_height, panels))
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(_WIDTH, sum(heights)), layout="constrained")
        areas: Any = figure.subfigures(len(panels), squeeze=False, height_ratios=heights, hspace=0.02)
        for area, panel in zip(areas[:, 0], panels, strict=True):
            axes = area.subplots()
            axes.tick_params(labelsize=_STYLE["font.size"])  # Ticks are made later, outside this style.
            if isinstance(panel, Ranking):
                _draw_bars(axes, panel)
            else:
                _draw_curves(axes, panel)
    return figure


def draw(panels: Sequence[Panel], format: str) -> bytes:
    """Return the figure of the panels as the contents of a `pdf`, `svg` or `png` file."""
    picture = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # An SVG file keeps the text, so the viewer's fonts can supply a missing glyph.
        warnings.filterwarnings("ignore" if format == "svg" else "once", "Glyph .* missing")
        make_figure(panels).savefig(picture, format=format, dpi=200)
    return picture.getvalue()


def _height(panel: Panel) -> float:
    if isinstance(panel, Ranking):
        lines = max(_bar_name(bar).count("\n") + 1 for bar in panel.bars)
        return 1.15 + max(0.24, 0.13 * lines) * len(panel.bars)
    names, columns = _legend(panel)
    return 2.8 + 0.18 * math.ceil(sum(name.count("\n") + 1 for name in names) / columns)


def _wrapped(text: str, width: int = 36) -> str:
    if len(text) > width:
        text = re.sub(r",(?=[a-z])", ", ", text)  # This lets a line break between an agent's settings.
    return textwrap.fill(printable(text), width)


def _bar_name(bar: dict[str, Any]) -> str:
    return _wrapped(f"{bar['name']} ({bar['runs']} seeds)" if bar.get("runs", 1) > 1 else bar["name"])


def _draw_bars(axes: Any, panel: Ranking) -> None:
    places, shares = range(len(panel.bars)), 100 * np.array([bar["value"] for bar in panel.bars])
    errors = np.abs(100 * np.array([bar["interval"] for bar in panel.bars]).T - shares)
    colours = ["#b4bac2" if bar["sees_hidden_cards"] else "#7fb0e3" for bar in panel.bars]
    axes.barh(places, shares, xerr=errors, color=colours, height=0.65, error_kw={"lw": 1, "capsize": 2})
    axes.set_yticks(places, list(map(_bar_name, panel.bars)))
    axes.set(xlim=(0, 100), ylim=(len(places) - 0.4, -0.6))
    axes.set_xlabel(f"{panel.axis.title} (%), with 95% intervals")
    axes.grid(axis="x")
    # The values stand in a column of their own, where they cannot be mistaken for positions on the scale.
    values = axes.secondary_yaxis("right")
    values.set_ticks(places, [f"{share:.1f}" for share in shares])
    values.tick_params(length=0)
    values.spines["right"].set_visible(False)
    for ceiling in panel.ceilings:
        style, name = "--" if ceiling.is_honest else "-", f"{ceiling.name}: {ceiling.text}"
        axes.axvline(100 * ceiling.share, color="k", linestyle=style, linewidth=0.8, label=name)
    if panel.ceilings:
        axes.figure.legend(loc="outside lower center", ncols=2)
    axes.figure.suptitle(_wrapped(panel.title, _TITLE_CHARACTERS), fontsize=_STYLE["font.size"])


def _draw_curves(axes: Any, panel: LearningCurves) -> None:
    places, is_ordered = _set_x_axis(axes, panel)
    agents = list(dict.fromkeys(curve.name for curve in panel.curves))
    cells = list(dict.fromkeys(curve.cell for curve in panel.curves))
    varying = [curve for curve in panel.curves if not curve.is_constant]
    # Unordered cells are never joined by a line. Their points stand side by side instead.
    offsets = itertools.count(-(len(varying) - 1) / 2)
    spacing = 0 if is_ordered else min(0.12, 0.7 / max(len(varying), 1))
    handles = []
    for curve in panel.curves:
        index = agents.index(curve.name)
        colour, marker = _COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)]
        if any(cells):  # The colour shows the learner, and the marker shows what it was trained on.
            marker = _MARKERS[cells.index(curve.cell) % len(_MARKERS)]
        x, mean, low, high = _points(curve, places)
        style = {"color": colour, "marker": marker, "markersize": 4 if len(x) < 15 else 2, "linewidth": 1.2}
        if curve.is_on_training_deals:
            style |= {"markerfacecolor": "white", "linestyle": "--"}
        if curve.is_constant and len(mean):
            handles.append(axes.axhline(mean[0], color=colour, linestyle=":", linewidth=1.2))
            axes.axhspan(low[0], high[0], color=colour, alpha=0.1, linewidth=0)
        elif is_ordered and len(x) > 1:
            handles += axes.plot(x, mean, **style)
            axes.fill_between(x, low, high, color=colour, alpha=0.13, linewidth=0)
        else:
            x, errors = x + spacing * next(offsets), np.abs([low - mean, high - mean])
            handles.append(axes.errorbar(x, mean, errors, capsize=2, **style | {"linestyle": "none"}))
    scale = "Winnable deals won" if panel.of_winnable else "Deals won"
    axes.set(title=_caption(panel), xlabel=printable(panel.axis))
    axes.set_ylabel(f"{scale}, by risk (%)" if panel.by_risk else f"{scale} (%)")
    axes.set_ylim(max(axes.get_ylim()[0], -2), min(axes.get_ylim()[1], 102))
    axes.grid(axis="y")
    if handles:
        names, columns = _legend(panel)
        legend = axes.figure.legend(handles, ["name"] * len(names), loc="outside lower center", ncols=columns)
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(name)  # Older Matplotlib releases drop a label that starts with an underscore.


def _points(curve: Curve, places: dict[Any, float]) -> Any:
    """Return the curve's x, and its mean and interval in percent, as float64 `(4, points)` sorted by x."""
    means = {at: np.mean(shares) for at, shares in curve.shares.items() if shares}
    # The curves of a report that release 0.2.0 pickled have no intervals.
    intervals = {at: details["ci95"] for at, details in curve.details.items()}
    points = [(places[at], mean, *intervals.get(at, (np.nan, np.nan))) for at, mean in means.items()]
    return (np.array(sorted(points)).reshape(-1, 4) * [1, 100, 100, 100]).T


def _set_x_axis(axes: Any, panel: LearningCurves) -> tuple[dict[Any, float], bool]:
    """Set up the x axis, and return each point's place on it and whether the points have an order."""
    points = list(dict.fromkeys(point for curve in panel.curves for point in curve.shares))
    if panel.kind == "cost":
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(lambda seconds, _: duration(seconds))
        axes.xaxis.set_minor_formatter(ticker.NullFormatter())
        axes.set_xlim(min(points) / 2, max(points) * 2)
        if max(points) < 30 * min(points):
            axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    elif panel.kind == "curves":
        ends = [max(curve.shares) for curve in panel.curves]
        if max(ends) > 10 * min(ends):  # A linear scale would squeeze the shortest run into a corner.
            axes.set_xscale("symlog", linthresh=min(filter(None, points)))
        axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
    if panel.kind != "cells":
        return {point: point for point in points}, True
    numbers = _as_numbers(points)
    if numbers is None:
        axes.set_xlim(-0.5, len(points) - 0.5)
    elif 0 < 20 * min(numbers) < max(numbers):
        axes.set_xscale("log")
        axes.minorticks_off()
    places: list[float] = numbers or list(range(len(points)))
    axes.set_xticks(places, [_wrapped(point, max(_TITLE_CHARACTERS // len(points), 8)) for point in points])
    return dict(zip(points, places, strict=True)), numbers is not None


def _as_numbers(cells: list[str]) -> list[float] | None:
    """Return the values of cells named like `4`, `3e-4` or `100k`, or None if any is not a number."""
    try:
        numbers = [float(cell[:-1] + _MAGNITUDES.get(cell[-1], cell[-1])) for cell in cells]
    except ValueError:
        return None
    return numbers if len(set(numbers)) == len(numbers) > 1 and np.isfinite(numbers).all() else None


def _legend(panel: LearningCurves) -> tuple[list[str], int]:
    """Return the legend's names, and the number of columns that fit."""
    names = [_wrapped(curve.legend) for curve in panel.curves]
    widest = max((len(line) for name in names for line in name.splitlines()), default=0)
    return names, max(1, min(_LEGEND_CHARACTERS // (widest + 8), 5))


def _caption(panel: LearningCurves) -> str:
    """Return two lines that give the panel's sample sizes, and say what its bands or error bars show."""
    unseen, trained, seeds = list[int](), list[int](), list[int]()
    for curve in panel.curves:
        sizes = trained if curve.is_on_training_deals else unseen
        sizes += [point["deals"] for point in curve.details.values() if point["ci95"]]
        seeds += [len(shares) for shares in curve.shares.values() if shares and not curve.is_baseline]
    if not unseen:
        return printable(f"Scores on {panel.deals}")
    deals = f"{_range(unseen)} {'winnable deals' if panel.of_winnable else 'deals'} of {panel.deals}"
    if trained:
        deals += f", and {_range(trained)} training deals"
    intervals = "95% intervals over the deals"
    if max(seeds, default=1) > 1:
        intervals = f"Means of {_range(seeds)} training seeds, with 95% intervals over seeds and deals"
    return f"{_wrapped(deals, _TITLE_CHARACTERS)}\n{intervals}"


def _range(counts: list[int]) -> str:
    return f"{min(counts):,}" if min(counts) == max(counts) else f"{min(counts):,} to {max(counts):,}"
