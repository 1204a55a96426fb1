"""The fixed suites of endgames, with the exact value of every move, from experiments/make_endgames.py."""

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
    """A suite of endgames, as returned by `endgames`. The arrays are copies, so you may modify them.

    Attributes:
        views: The 1,000 positions, in random order.
        values: A float64 array of shape `(1000, 365)`. It holds the exact probability of winning after each
            action with the best honest play, over all the view's layouts. Illegal actions are NaN.
        deals: An int64 array of shape `(1000,)` with the deal that each position comes from.
    """

    views: Views
    values: Array
    deals: Array


def endgames(name: str) -> Endgames:
    """Load a suite of 1,000 endgames of plain Scorpion, with the exact value of every move.

    Each view has five to eight unseen cards, and one move that is at least 2 percentage points better than
    every other. To use the endgames as an env's `starts=`, pass `views.sample(rng)`. The optimal win rate is
    then the mean of each view's best value.

    Args:
        name: `"validation"` or `"test"`.

    Returns:
        The views, the values of their moves, and the deals that they come from.

    Raises:
        InputError: If there is no suite with that name.
    """
    if not isinstance(name, str) or name not in NAMES:
        raise unknown("endgame suite", name, NAMES)
    found = _read(name)
    return Endgames(found.views, found.values.copy(), found.deals.copy())


@functools.cache
def _read(name: str) -> Endgames:
    """Parse a suite from the shipped file.

    A stored row has a deal, the view's text with `|` for each newline, and the layouts won after each move.
    """
    rows = parse_stored(ENDGAMES.read_text(), ENDGAMES.name, FORMAT_VERSION)[name]
    values = np.full((len(rows), ACTIONS), np.nan)
    for row, (_, text, wins) in enumerate(rows):
        for move, count in wins.items():
            values[row, action_from_text(move)] = count / math.factorial(text.count("??"))
    views = Views.of(View.from_text(text.replace("|", "\n")) for _, text, _ in rows)
    return Endgames(views, values, np.array([deal for deal, _, _ in rows], np.int64))
