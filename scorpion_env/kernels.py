"""The public Numba API: functions on positions that your own `numba.njit` code can call.

```python
positions = kernels.to_positions(games)  # This runs in Python, and returns a copy that you may change.


@numba.njit
def first_move(position):
    actions = np.empty(kernels.MAX_MOVES, np.int16)
    if kernels.list_moves(position, actions):
        kernels.play(position, actions[0])
```

**The kernels do not check their input.** An illegal action, an array that is too short or a view in place of
a game gives a wrong answer or a crash. Only the Python functions `to_positions`, `to_games`, `to_views`,
`new_stream` and `new_solver` check their input.

Use `local(POSITION)` for a temporary position. In Numba, a record does not keep its array alive, so the
memory of `np.empty(1, POSITION)[0]` is freed at once.

A kernel gives the same answers in every release. A stronger test or solver gets a new name or version.

Attributes:
    POSITION: The dtype of an opaque record that holds a game or a view.
    MAX_MOVES: The largest possible number of legal actions, 313.
    ACTIONS: The number of actions, 365.
    COLUMNS: The number of columns in an array, 7. Smaller games leave the last ones empty.
    DECK: The number of cards in the full deck, 52.
    SUITS: The number of suits, 4.
    FACE_DOWN: The code for a card that the player cannot see, 52.
    NO_CARD: The code for an empty place, 53.
    FACTS: The dtype that `write_facts` fills. It has a float32 field for each move feature of version 1.
    OUTLOOK_SIZE: The number of counts that `write_outlook` writes.
    EFFECTS_SIZE: The number of counts that `write_effects` writes for each action.
    CYCLE_TRAITS: The name of each trait that a cycle can have. A cycle is a group of cards that cannot all
        reach their targets unless another card moves first.
    CYCLE_SHAPES: The number of traits that describe a cycle's shape. They come first in `CYCLE_TRAITS`, and
        each cycle's list of traits ends with exactly one of them.
    MAX_TRAITS: The length of the array of traits that the apprentice uses for one position.
    Array: The type annotation for a NumPy array.
    Record: The type annotation for one element of an array of `POSITION`, or of a dtype from `record`.
    Solver: The type annotation for the result of `new_solver`.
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

# This opaque type is a plain tuple, because Numba is several times slower to receive a named one.
Solver: TypeAlias = tuple[Array, Array, Array, int, int]

_MAX_SOLVER_POSITIONS = 50_000_000


@kernel
def copy(target: Record, source: Record) -> None:
    """Copy a position, or any other record, over another record of the same dtype.

    Args:
        target: The record to overwrite.
        source: The record to copy.
    """
    copy_record(target, source)


@kernel
def unseen_count(view: Record) -> int:
    """Count the cards that a view does not show.

    Args:
        view: A `POSITION` record that holds a view.

    Returns:
        The number of unseen cards, including those in the reserve. It is 0 for a game.
    """
    return count_bits(unseen_cards(view))


@kernel
def hash_position(position: Record) -> int:
    """Return a hash of a position. It may change between releases, so do not store it.

    Args:
        position: A `POSITION` record that holds a game or a view.

    Returns:
        An int64 that is equal for equal positions, and almost never equal for different ones.
    """
    bits = np.uint64(position.lifted) << np.uint64(1) | np.uint64(position.undealt)
    for column in range(COLUMNS):
        word = np.uint64(position.hidden[column]) << np.uint64(8) | np.uint64(position.height[column])
        for row in range(position.height[column]):
            word = word << np.uint64(8) | np.uint64(position.cards[column, row])
            if row % 8 == 5:  # The word is full.
                bits, word = mix(bits ^ word), np.uint64(0)
        bits = mix(bits ^ word) + np.uint64(1)
    for slot in range(len(position.reserve)):
        bits = mix(bits ^ np.uint64(position.reserve[slot]))
    return wide(bits)


@kernel
def observe(position: Record, tableau: Array, face_down: Array, completed: Array) -> bool:
    """Write the arrays of a `Scorpion-v0` observation, which shows no hidden card.

    Args:
        position: A `POSITION` record that holds a game or a view.
        tableau: A C-contiguous int8 array of shape `(7, 52)`. It receives the cards, by column and row.
        face_down: A C-contiguous int8 array of shape `(7, 52)`. It receives 1 for each face-down card.
        completed: An int8 array of shape `(4,)`. It receives 1 for each finished suit.

    Returns:
        True if the reserve has not been dealt.
    """
    write_observation(position, False, tableau, face_down, completed)
    return bool(position.undealt)


@kernel
def search_key(game: Record, root: Record) -> tuple[int, int]:
    """Return an exact key for a game in a search, which ignores the order of interchangeable columns.

    Args:
        game: A `POSITION` record that holds a game, with every card known.
        root: The game from which the search started. Keys are comparable only if they have the same root.

    Returns:
        Two integers, which distinguish all the games that can follow `root`.
    """
    return depth_first.position_key(game, root.reserve)


@kernel
def random_below(stream: Array, bound: int) -> int:
    """Draw a random integer.

    Args:
        stream: A random number generator from `new_stream`. It is advanced.
        bound: The exclusive upper limit, which must be positive and below `2**31`.

    Returns:
        An integer from 0 to `bound - 1`.
    """
    return next_below(stream[0], bound)


@kernel
def sample(game: Record, view: Record, stream: Array) -> None:
    """Draw a layout (a determinization) of a view, with the unseen cards placed uniformly at random.

    Args:
        game: A `POSITION` record. It receives the layout.
        view: A `POSITION` record that holds a view.
        stream: A random number generator from `new_stream`. It is advanced.
    """
    sample_layout(game, view, stream[0])


@kernel
def solve(game: Record, solver: Solver) -> int:
    """Decide whether a game can be won by a player who sees every card.

    Args:
        game: A `POSITION` record that holds a game, with every card known.
        solver: The working memory from `new_solver`.

    Returns:
        1 if the game is winnable, 0 if it is not, and -1 if the solver reached one of its limits first.
    """
    search, frames, table, limit, pruning = solver
    depth_first.start_search(search[0], frames, game, pruning)
    return max(depth_first.run_search(search[0], frames, table, limit), depth_first.UNKNOWN)


@kernel
def winning_line(solver: Solver, steps: Array) -> int:
    """Write the winning moves that the last call of `solve` found. That call must have returned 1.

    The moves are written as steps, which are not actions. A step identifies a move so that it still
    applies when the piles lie in other columns. `follow_line` and `mend_line` play steps.

    Args:
        solver: The solver that was passed to `solve`.
        steps: An int16 array of the solver's `max_moves` entries. It receives the steps.

    Returns:
        The number of steps.
    """
    search, frames, _, _, _ = solver
    return depth_first.write_line(search[0], frames, steps)


@kernel
def follow_line(game: Record, steps: Array, length: int, played: Array) -> int:
    """Test whether a sequence of steps wins a game, skipping each step that is not legal in its turn.

    Args:
        game: A `POSITION` record that holds a game. It is not changed.
        steps: An int16 array of steps, as from `winning_line`.
        length: The number of steps.
        played: An int16 array of at least `length` entries. It receives the steps that were played.

    Returns:
        The number of steps played if they win the game, and otherwise -1.
    """
    return line.follow_line(game, steps, length, -1, played)


@kernel
def mend_line(game: Record, steps: Array, length: int, played: Array) -> int:
    """Test whether a sequence of steps wins a game, postponing each step until it is legal.

    This finds a win more often than `follow_line` does.

    Args:
        game: A `POSITION` record that holds a game. It is not changed.
        steps: An int16 array of steps, as from `winning_line`.
        length: The number of steps.
        played: An int16 array of at least `length` entries. It receives the steps that were played.

    Returns:
        The number of steps played if they win the game, and otherwise -1.
    """
    return line.mend_line(game, steps, length, played)


def to_positions(source: Game | View | Games | Views) -> Array:
    """Copy games or views into an array that kernels can work on.

    Args:
        source: One game or view, or a batch of them.

    Returns:
        A new array of dtype `POSITION` and shape `(n,)`, where `n` is 1 for a single game or view.

    Raises:
        InputError: If `source` is of any other type.
    """
    if isinstance(source, Game | View):
        return records.from_bytes(source.key())
    if not isinstance(source, Games | Views):
        raise InputError(f"positions come from a Game, a View, Games or Views, not {brief(source)}")
    return records.raw(source._positions).copy().view(POSITION)


def to_games(positions: Array, *, rules: Rules = SCORPION) -> Games:
    """Copy an array of positions into a `Games` batch.

    Args:
        positions: An array of dtype `POSITION` and shape `(n,)`, in which every card is known.
        rules: The rules that the positions were made with.

    Returns:
        A batch of `n` games.

    Raises:
        InputError: If the array does not hold positions under these rules, or if any of them is a view.
    """
    copied = records.checked_positions(positions, rules)
    if not records.all_known(copied):
        raise InputError("some of these positions are views; use to_views for them")
    return Games._at(copied, rules)


def to_views(positions: Array, *, rules: Rules = SCORPION) -> Views:
    """Return what the player can see of an array of positions, as a `Views` batch.

    Args:
        positions: An array of dtype `POSITION` and shape `(n,)`, which may hold games or views.
        rules: The rules that the positions were made with.

    Returns:
        A batch of `n` views.

    Raises:
        InputError: If the array does not hold positions under these rules, or if a view was played past a
            reveal, so that one of its face-up cards is unknown.
    """
    return Views.from_observation(
        Games._at(records.checked_positions(positions, rules), rules).observation(), rules=rules
    )


def new_stream(seed: int) -> Array:
    """Create a random number generator for `sample` and `random_below`.

    Args:
        seed: An integer from 0 to `2**64 - 1`.

    Returns:
        An array that holds the generator's state. Only one thread at a time may use it.

    Raises:
        InputError: If the seed is not an integer in that range.
    """
    return np.array([(whole_number("a seed", seed, 0, 2**64 - 1),)], STREAM)


def new_solver(max_positions: int, *, max_moves: int = 256, version: int = 1) -> Solver:
    """Allocate the working memory for `solve`.

    Args:
        max_positions: The number of positions after which a search gives up, at most 50 million. The solver
            needs at most 96 bytes for each.
        max_moves: The length of the longest sequence of moves that a search may try.
        version: The solver's version, 1 or 2. Version 2 is faster on the positions that a planner asks about,
            and it never contradicts version 1.

    Returns:
        An opaque solver. Only one thread at a time may use it.

    Raises:
        InputError: If an argument is not an integer in its range.
    """
    limit = whole_number("max_positions", max_positions, 1, _MAX_SOLVER_POSITIONS)
    depth = whole_number("max_moves", max_moves, 1, depth_first.MAX_DEPTH)
    pruning = depth_first.PRUNING[whole_number("the solver's version", version, 1, max(depth_first.PRUNING))]
    table = records.allocate(2 << limit.bit_length(), (), depth_first.ENTRY, np.zeros)
    return np.zeros(1, depth_first.SEARCH), np.zeros(depth, depth_first.FRAME), table, limit, pruning
