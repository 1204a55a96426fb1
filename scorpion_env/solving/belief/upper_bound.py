"""An upper bound on the win rate of any honest player, computed from a sample of layouts.

docs/results/honest-play.md gives the statistical argument. The computation takes these shortcuts, and none of
them can lower the bound:

- A layout is dropped after a move only if the deadlock test or the solver proves it lost there.
- A drawn layout that the solver cannot decide in 2,048 positions counts as won. If it is winnable, one win is
  the most that it could add. If it is not, adding both a win and a layout raises the share.
- A layout that the reveals have separated from all the others counts as won unless it is proven lost. This
  amounts to showing the player all of its cards.
- A search that reaches `max_positions` counts only the losses that it has proven.
- Drawing ends after 40 tries per layout. That depends on how many layouts were kept, and not on which ones.
  If none was kept, the deal counts as won. So does a deal that the solver cannot decide.
- The step limit of an episode is ignored, because it can only take wins away.
- The search leaves out dominated lines, which are listed in `core.search.belief.edges`.
"""

import dataclasses
import math

import numpy as np

from scorpion_env.core.arrays import Array
from scorpion_env.core.search.belief.every_layout import MAX_SOLVER_LIMIT
from scorpion_env.errors import InputError, whole_number
from scorpion_env.game import Game
from scorpion_env.solving.belief.search import HonestSearch, every_row, is_wasp, rows_of, unseen_cards
from scorpion_env.solving.layouts import checked_rng

MAX_LAYOUTS = 5_000_000

_DRAWS_PER_LAYOUT = 40  # An opening view needs about six draws for each winnable layout.
_DRAWS_PER_ROUND = 1 << 15
_SOLVER_LIMIT = 1 << 11  # This decides about 99% of the layouts, at half the cost of deciding them all.
_POSITIONS_PER_LAYOUT, _MIN_POSITIONS = 2000, 5_000_000


@dataclasses.dataclass(frozen=True)
class GameBound:
    """The result of `bound_game`.

    Attributes:
        layouts: The number of layouts in the sample, none of which is proven lost at the start. It is smaller
            than requested if winnable layouts are rare.
        wins: An upper bound on the number of those layouts that one honest policy can win.
        undecided: The number of layouts that the solver could not decide at the start. They count as wins.
        finished: False if the search ran out of positions or memory. `wins` is then still an upper bound, but
            a looser one. True does not mean that a policy achieves `wins`, because any position that the
            search cannot decide counts as won.
        positions: The number of positions searched.
    """

    layouts: int
    wins: int
    undecided: int
    finished: bool
    positions: int

    @property
    def share(self) -> float:
        """`wins` divided by `layouts`, or 1 if the sample is empty."""
        return self.wins / self.layouts if self.layouts else 1.0


def bound_game(
    game: Game,
    rng: np.random.Generator,
    *,
    layouts: int,
    shortlist: int = 0,
    max_positions: int | None = None,
) -> GameBound:
    """Draw winnable layouts of a game's view, and bound how many of them one honest policy can win.

    Averaged over winnable games, the result's `share` is at least the share of those games that any honest
    player wins. The figure for a single game is a random estimate, and not a bound.

    If the view has at most `layouts` layouts, each of them is used once and no shortlist is needed, so the
    result has no sampling error. Outside Wasp the solver then gets a million positions per layout, so a hard
    game can take minutes. For the exact value of such a view, use `solve_view`.

    Args:
        game: The game. Its hidden cards are used only to make the shortlists.
        rng: The source of randomness.
        layouts: The number of winnable layouts to draw, up to 5 million. More layouts give a tighter bound.
            Each takes about 150 bytes before the search starts.
        shortlist: If this is positive, the player is told a list of this many cards for each column with
            hidden cards, one of which is the next card that the column reveals. The sampled layouts then
            share more reveals, which usually tightens the bound.
        max_positions: The most positions to search after the layouts have been drawn. The default is 2,000
            per layout, and at least 5 million.

    Returns:
        The size of the sample, and an upper bound on the number of wins in it.

    Raises:
        InputError: If `game` is not a `Game`, `rng` is not a NumPy `Generator`, or a number is out of range.
    """
    if not isinstance(game, Game):
        raise InputError(f"bound_game takes a Game, not a {type(game).__name__}")
    rng, count = checked_rng(rng), whole_number("layouts", layouts, 1, MAX_LAYOUTS)
    shortlist = whole_number("shortlist", shortlist, 0, 52)
    if max_positions is None:
        max_positions = max(_POSITIONS_PER_LAYOUT * count, _MIN_POSITIONS)
    limit, view = whole_number("max_positions", max_positions, 1, 2**61), game.view()._position
    cards = unseen_cards(view)
    if takes_all := math.factorial(len(cards)) <= count:
        rows = every_row(cards)
        search = HonestSearch(view, len(rows), _SOLVER_LIMIT if is_wasp(view) else MAX_SOLVER_LIMIT)
        search.draw(rows, keep_undecided=False)
    else:
        search, lists = HonestSearch(view, count, _SOLVER_LIMIT), _shortlists(game, shortlist, rng)
        # Only counts may end the drawing. A limit on work would bias the sample towards easy layouts.
        draws = _DRAWS_PER_LAYOUT * count
        while draws and search.kept + search.undecided < count:
            rows = _draw(cards, lists, min(2 * count + 16, _DRAWS_PER_ROUND), rng)
            draws -= search.draw(rows[:draws], keep_undecided=False)
    wins, finished = search.kept, True
    if wins > 1:
        root = search.add_root(has_every_layout=takes_all and not search.undecided)
        search.narrow(root, search.positions + limit)
        wins, finished = int(search.bounds(root)[1]), search.is_done(root)
    undecided = search.undecided
    return GameBound(search.kept + undecided, wins + undecided, undecided, finished, search.positions)


def _shortlists(game: Game, length: int, rng: np.random.Generator) -> dict[int, Array]:
    """Return each column's shortlist: its next hidden card, and others drawn uniformly from the unseen.

    The keys are the indices of those hidden cards in a row.
    """
    row, hidden = rows_of(game.view()._position, game._position)[0], game._position["hidden"][0]
    places = (hidden.cumsum() - 1)[hidden > 0].tolist() if 0 < length < len(row) else []
    return {
        place: np.sort([row[place], *rng.choice(np.setdiff1d(row, row[place]), length - 1, replace=False)])
        for place in places
    }


def _draw(cards: Array, lists: dict[int, Array], tries: int, rng: np.random.Generator) -> Array:
    """Draw rows uniformly from those that fit the shortlists.

    A try is rejected if it picks the same card for two columns, so there may be fewer than `tries` rows.
    """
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
