"""The public Numba API: functions that your own `numba.njit` code can call on positions.

```python
positions = kernels.to_positions(games)  # in Python: an array of opaque records, yours to change


@numba.njit
def first_move(position):
    actions = np.empty(kernels.MAX_MOVES, np.int16)
    if kernels.list_moves(position, actions):
        kernels.play(position, actions[0])
```

**The kernels check nothing.** An illegal action, an array that is too short or a view in place of a game
gives a wrong answer or a crash. Only the Python functions `to_positions`, `to_games`, `to_views`,
`new_stream` and `new_solver` check their input. Take a spare position from `local(POSITION)`. A row does not
keep its array alive in Numba, so `np.empty(1, POSITION)[0]` is freed at once.

A kernel gives the same answers in every release; a stronger test or solver takes a new name or version.

Attributes:
    POSITION: The dtype of an opaque record that is a game or a view.
    MAX_MOVES: The length of the int16 array that `list_moves` needs, 313.
    ACTIONS: The number of actions, 365.
    COLUMNS: The number of columns, 7.
    DECK: The number of cards, 52.
    SUITS: The number of suits, 4.
    FACE_DOWN: Stands for a card that the player cannot see, 52.
    NO_CARD: Stands for an empty place, 53.
    FACTS: The dtype for `write_facts`: version 1 of the move features, unscaled, as fields with their names.
        `write_features` writes the same features scaled.
    OUTLOOK_SIZE: How many unscaled counts `write_outlook` gives: docs/reference/observations.md#version-2.
    EFFECTS_SIZE: How many counts `write_effects` gives per action. Its `cycles` needs `1 + 2 * count` rows.
    CYCLE_TRAITS: The name of each trait of a cycle: docs/reference/observations.md#cycles. A row of `cycles`
        gets the traits of as many cycles as are sure to fit, and then -1.
    CYCLE_SHAPES: A trait below this number closes a cycle.
    MAX_TRAITS: The length that the apprentice gives a row of `cycles`.
    Array: The annotation for a NumPy array.
    Record: The annotation for one element of an array of `POSITION`, or of a dtype from `record`.
    Solver: The annotation for what `new_solver` returns.
"""

from typing import TypeAlias

import numpy as np

from scorpion_env._util import records
from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import ACTIONS, COLUMNS, DECK, FACE_DOWN, MAX_MOVES, NO_CARD, SUITS
from scorpion_env.core.compiler.intrinsics import copy_record, count_bits, local, record, wide
from scorpion_env.core.compiler.jit import kernel, shared, unrolled
from scorpion_env.core.deal import STREAM, mix, next_below
from scorpion_env.core.features.cycles_v2 import MAX_TRAITS
from scorpion_env.core.features.outlook_v2 import OUTLOOK_SIZE
from scorpion_env.core.features.traits_v2 import CYCLE_SHAPES, CYCLE_TRAITS
from scorpion_env.core.features.v1 import FACTS, write_facts, write_features
from scorpion_env.core.features.v2 import EFFECTS_SIZE, write_effects, write_outlook
from scorpion_env.core.moves import breaks_pair, is_reversible, is_shift, play
from scorpion_env.core.moves import write_moves as list_moves
from scorpion_env.core.observe import write_observation
from scorpion_env.core.position import POSITION, hidden_count, is_won, shows, unseen_cards
from scorpion_env.core.position import hide_cards as hide
from scorpion_env.core.search import depth_first, line
from scorpion_env.core.search.deadlock import is_deadlocked
from scorpion_env.core.search.layouts import nth_layout, sample_layout
from scorpion_env.errors import InputError, brief, whole_number
from scorpion_env.game import Game
from scorpion_env.games import Games
from scorpion_env.rules import SCORPION, Rules
from scorpion_env.view import View
from scorpion_env.views import Views

__all__ = [
    "ACTIONS",
    "COLUMNS",
    "CYCLE_SHAPES",
    "CYCLE_TRAITS",
    "DECK",
    "EFFECTS_SIZE",
    "FACE_DOWN",
    "FACTS",
    "MAX_MOVES",
    "MAX_TRAITS",
    "NO_CARD",
    "OUTLOOK_SIZE",
    "POSITION",
    "SUITS",
    "Array",
    "Record",
    "Solver",
    "breaks_pair",
    "copy",
    "follow_line",
    "hash_position",
    "hidden_count",
    "hide",
    "is_deadlocked",
    "is_reversible",
    "is_shift",
    "is_won",
    "kernel",
    "list_moves",
    "local",
    "mend_line",
    "new_solver",
    "new_stream",
    "nth_layout",
    "observe",
    "play",
    "random_below",
    "record",
    "sample",
    "search_key",
    "shared",
    "shows",
    "solve",
    "to_games",
    "to_positions",
    "to_views",
    "unrolled",
    "unseen_count",
    "winning_line",
    "write_effects",
    "write_facts",
    "write_features",
    "write_outlook",
]

# Opaque. A plain tuple, because Numba takes several times as long to receive a named one.
Solver: TypeAlias = tuple[Array, Array, Array, int, int]

_MAX_SOLVER_POSITIONS = 50_000_000


@kernel
def copy(target: Record, source: Record) -> None:
    """Copy a position, or any other record, over one of the same type."""
    copy_record(target, source)


@kernel
def unseen_count(view: Record) -> int:
    """How many cards a view does not show, the reserve's included."""
    return count_bits(unseen_cards(view))


@kernel
def hash_position(position: Record) -> int:
    """An int64 that is equal for equal positions, and almost never for others. Not for storage."""
    bits = np.uint64(position.lifted) << np.uint64(1) | np.uint64(position.undealt)
    for column in range(COLUMNS):
        word = np.uint64(position.hidden[column]) << np.uint64(8) | np.uint64(position.height[column])
        for row in range(position.height[column]):
            word = word << np.uint64(8) | np.uint64(position.cards[column, row])
            if row % 8 == 5:  # the word is full
                bits, word = mix(bits ^ word), np.uint64(0)
        bits = mix(bits ^ word) + np.uint64(1)
    for slot in range(len(position.reserve)):
        bits = mix(bits ^ np.uint64(position.reserve[slot]))
    return wide(bits)


@kernel
def observe(position: Record, tableau: Array, face_down: Array, completed: Array) -> bool:
    """Write an observation's three int8 arrays, with no hidden card; say whether the reserve is undealt."""
    write_observation(position, False, tableau, face_down, completed)
    return bool(position.undealt)


@kernel
def search_key(game: Record, root: Record) -> tuple[int, int]:
    """Two words that tell apart exactly the games that can follow `root`, whatever the columns' order."""
    return depth_first.position_key(game, root.reserve)


@kernel
def random_below(stream: Array, bound: int) -> int:
    """A number from 0 to `bound - 1`, for a bound below 2**31."""
    return next_below(stream[0], bound)


@kernel
def sample(game: Record, view: Record, stream: Array) -> None:
    """Fill `game` with `view`, its unseen cards placed uniformly at random."""
    sample_layout(game, view, stream[0])


@kernel
def solve(game: Record, solver: Solver) -> int:
    """1 if the game can be won, 0 if not, and -1 if the solver's limits leave it undecided."""
    search, frames, table, limit, pruning = solver
    depth_first.start_search(search[0], frames, game, pruning)
    return max(depth_first.run_search(search[0], frames, table, limit), depth_first.UNKNOWN)


@kernel
def winning_line(solver: Solver, steps: Array) -> int:
    """After `solve` gave 1: write its line to `steps`, int16 of the solver's `max_moves`; return its length.

    A step is not an action. It names a move so that it still applies when piles lie in other columns.
    """
    search, frames, _, _, _ = solver
    return depth_first.write_line(search[0], frames, steps)


@kernel
def follow_line(game: Record, steps: Array, length: int, played: Array) -> int:
    """Whether the steps that are legal still win a game: -1 if not, else how many went to `played`."""
    return line.follow_line(game, steps, length, -1, played)


@kernel
def mend_line(game: Record, steps: Array, length: int, played: Array) -> int:
    """As `follow_line`, but a step that is not legal in its turn waits until it is. It fails less often."""
    return line.mend_line(game, steps, length, played)


def to_positions(source: Game | View | Games | Views) -> Array:
    """A new array of POSITION with a row for each game or view."""
    if isinstance(source, Game | View):
        return records.from_bytes(source.key())
    if not isinstance(source, Games | Views):
        raise InputError(f"positions come from a Game, a View, Games or Views, not {brief(source)}")
    return records.raw(source._positions).copy().view(POSITION)


def to_games(positions: Array, *, rules: Rules = SCORPION) -> Games:
    """`Games` with a copy of positions in which every card is known."""
    copied = records.checked_positions(positions, rules)
    if not records.all_known(copied):
        raise InputError("some of these positions are views: to_views takes those")
    return Games._at(copied, rules)


def to_views(positions: Array, *, rules: Rules = SCORPION) -> Views:
    """What the player can see of positions. A view in which a card turned up unseen is refused."""
    return Views.from_observation(
        Games._at(records.checked_positions(positions, rules), rules).observation(), rules=rules
    )


def new_stream(seed: int) -> Array:
    """A random generator for `sample` and `random_below`. One thread at a time may use it."""
    return np.array([(whole_number("a seed", seed, 0, 2**64 - 1),)], STREAM)


def new_solver(max_positions: int, *, max_moves: int = 256, version: int = 1) -> Solver:
    """Memory for `solve`, at most 96 bytes per position. One thread at a time may use it.

    Version 2 is quicker on the positions that a planner asks about. It never contradicts version 1.
    See docs/results/solver.md#inside-a-planner.
    """
    limit = whole_number("max_positions", max_positions, 1, _MAX_SOLVER_POSITIONS)
    depth = whole_number("max_moves", max_moves, 1, depth_first.MAX_DEPTH)
    pruning = depth_first.PRUNING[whole_number("the solver's version", version, 1, max(depth_first.PRUNING))]
    table = records.allocate(2 << limit.bit_length(), (), depth_first.ENTRY, np.zeros)
    return np.zeros(1, depth_first.SEARCH), np.zeros(depth, depth_first.FRAME), table, limit, pruning
