"""An upper bound on honest play in one game, from a sample. See docs/results/honest-play.md#the-argument."""

import dataclasses
import math

import numpy as np

from scorpion_env.core.arrays import Array
from scorpion_env.core.search.belief.every_layout import MOST_SOLVED
from scorpion_env.errors import InputError, whole_number
from scorpion_env.game import Game
from scorpion_env.solving.belief.search import HonestSearch, every_row, rows_of, unseen_cards
from scorpion_env.solving.layouts import checked_rng

MAX_LAYOUTS = 5_000_000

_DRAWS_A_LAYOUT = 40  # an opening view needs about six
_DRAWS_A_ROUND = 1 << 15
_SOLVER_LIMIT = 1 << 11  # it decides all but about one layout in a hundred, at half the cost of them all
_POSITIONS_A_LAYOUT, _FEWEST_POSITIONS = 2000, 5_000_000


@dataclasses.dataclass(frozen=True)
class GameBound:
    """What `bound_game` returns.

    Attributes:
        layouts: The layouts of the sample that were not proven lost from the start.
        wins: No honest policy wins more of them.
        undecided: Of the wins, the layouts that the solver could not decide at the start.
        finished: False if the search was cut short, which leaves `wins` higher.
        positions: How many positions were searched.
    """

    layouts: int
    wins: int
    undecided: int
    finished: bool
    positions: int

    @property
    def share(self) -> float:
        """`wins` over `layouts`, or 1 if there is no layout."""
        return self.wins / self.layouts if self.layouts else 1.0


def bound_game(
    game: Game,
    rng: np.random.Generator,
    *,
    layouts: int,
    shortlist: int = 0,
    max_positions: int | None = None,
) -> GameBound:
    """Draw winnable layouts of the game's view, and find the most of them that one honest policy can win.

    Averaged over winnable games, `share` is at least the share of them that any honest player wins. With
    `shortlist`, the player is told so many cards for each column, among them the next to turn up. A view with
    no more than `layouts` layouts has each of them taken once, and no shortlist.

    The argument is in docs/results/honest-play.md#the-argument.
    """
    if not isinstance(game, Game):
        raise InputError(f"bound_game takes a Game, not a {type(game).__name__}")
    rng, count = checked_rng(rng), whole_number("layouts", layouts, 1, MAX_LAYOUTS)
    shortlist = whole_number("shortlist", shortlist, 0, 52)
    if max_positions is None:
        max_positions = max(_POSITIONS_A_LAYOUT * count, _FEWEST_POSITIONS)
    limit, view = whole_number("max_positions", max_positions, 1, 2**61), game.view()._position
    cards = unseen_cards(view)
    if takes_all := math.factorial(len(cards)) <= count:
        rows = every_row(cards)
        search = HonestSearch(view, len(rows), _SOLVER_LIMIT if view["any_fills_gap"][0] else MOST_SOLVED)
        search.draw(rows, keep_undecided=False)
    else:
        search, lists = HonestSearch(view, count, _SOLVER_LIMIT), _shortlists(game, shortlist, rng)
        draws = _DRAWS_A_LAYOUT * count  # only counts may end the drawing: work would favour easy layouts
        while draws and search.kept + search.undecided < count:
            rows = _draw(cards, lists, min(2 * count + 16, _DRAWS_A_ROUND), rng)
            draws -= search.draw(rows[:draws], keep_undecided=False)
    wins, finished = search.kept, True
    if wins > 1:
        root = search.add_root(is_whole=takes_all and not search.undecided)
        search.narrow(root, search.positions + limit)
        wins, finished = int(search.bounds(root)[1]), search.is_done(root)
    undecided = search.undecided
    return GameBound(search.kept + undecided, wins + undecided, undecided, finished, search.positions)


def _shortlists(game: Game, length: int, rng: np.random.Generator) -> dict[int, Array]:
    """By its place in a row, each column's next card and some others, drawn uniformly."""
    row, hidden = rows_of(game.view()._position, game._position)[0], game._position["hidden"][0]
    places = (hidden.cumsum() - 1)[hidden > 0].tolist() if 0 < length < len(row) else []
    return {
        place: np.sort([row[place], *rng.choice(np.setdiff1d(row, row[place]), length - 1, replace=False)])
        for place in places
    }


def _draw(cards: Array, lists: dict[int, Array], tries: int, rng: np.random.Generator) -> Array:
    """Rows that are uniform over those that fit the shortlists. A try that names a card twice is dropped."""
    rows = np.empty((tries, len(cards)), np.uint8)
    taken = np.zeros((tries, len(cards)), np.bool_)
    for place, listed in lists.items():
        rows[:, place] = rng.choice(listed, tries)
        taken[np.arange(tries), np.searchsorted(cards, rows[:, place])] = True
    fits = taken.sum(1) == len(lists)
    kept: Array = rows[fits]
    free = np.setdiff1d(np.arange(len(cards)), list(lists))
    others = np.broadcast_to(cards, kept.shape)[~taken[fits]]
    kept[:, free] = rng.permuted(others.reshape(len(kept), len(free)), axis=1)
    return kept
