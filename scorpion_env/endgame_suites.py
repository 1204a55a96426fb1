"""The fixed sets of endgames, with the exact value of every move. experiments/make_endgames.py makes them."""

import dataclasses
import functools
import math
from pathlib import Path

import numpy as np

from scorpion_env._util.files import parse_stored
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import ACTIONS
from scorpion_env.errors import unknown
from scorpion_env.text.notation import action_from_text
from scorpion_env.view import View
from scorpion_env.views import Views

ENDGAMES = Path(__file__).with_name("endgames.json")
FORMAT_VERSION = 1
NAMES = ("validation", "test")


@dataclasses.dataclass(frozen=True, eq=False)
class Endgames:
    """What `endgames` returns. Its arrays are yours to change.

    Attributes:
        views: The 1,000 positions, in random order.
        values: float64, `(1000, 365)`: the exact chance of winning after each move with the best honest play,
            over all the view's layouts; NaN at an illegal move.
        deals: int64, `(1000,)`: the deal that each position comes from.
    """

    views: Views
    values: Array
    deals: Array


def endgames(name: str) -> Endgames:
    """The suite `"validation"` or `"test"`: views of plain Scorpion in which one move is clearly the best.

    docs/results/honest-play.md#graded-endgames says how they were chosen.
    """
    if not isinstance(name, str) or name not in NAMES:
        raise unknown("endgame suite", name, NAMES)
    found = _read(name)
    return Endgames(found.views, found.values.copy(), found.deals.copy())


@functools.cache
def _read(name: str) -> Endgames:
    """A stored row has a deal, a view with `|` between its lines, and the layouts won after each move."""
    rows = parse_stored(ENDGAMES.read_text(), ENDGAMES.name, FORMAT_VERSION)[name]
    values = np.full((len(rows), ACTIONS), np.nan)
    for row, (_, text, wins) in enumerate(rows):
        for move, count in wins.items():
            values[row, action_from_text(move)] = count / math.factorial(text.count("??"))
    views = Views.of(View.from_text(text.replace("|", "\n")) for _, text, _ in rows)
    return Endgames(views, values, np.array([deal for deal, _, _ in rows], np.int64))
