"""The position of the JAX env. It stores a column and a row for each card, so that no rule needs a loop."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from scorpion_env.core.cards import COLUMNS, DECK, KING, NO_CARD, RANKS
from scorpion_env.core.position import IN_RESERVE
from scorpion_env.rules import Rules

CARD = np.arange(DECK, dtype=np.int8)
COLUMN = np.arange(COLUMNS, dtype=np.int8)
RANK = CARD % RANKS
IS_KING = RANK == KING


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Position:
    """The place of every card, as an immutable pytree.

    A position includes the hidden cards, so do not pass it to a policy. A batch of positions, such as a pool,
    adds a leading axis to every shape below.

    Attributes:
        column: int8 `(52,)`. Each card's column. It is 7 for a card in the reserve, and 8 for a card whose
            finished suit has been lifted off the table.
        row: int8 `(52,)`. The number of cards beneath each card, or the card's index in the reserve. It is 0
            for a lifted card.
        height: int8 `(7,)`. The number of cards in each column.
        hidden: int8 `(7,)`. The number of face-down cards in each column.
        completed: bool `(4,)`. Whether each suit is finished.
        undealt: bool. Whether the reserve has yet to be dealt.
        rules: The variant of the game. This field is static under `jit`.
    """

    column: Array
    row: Array
    height: Array
    hidden: Array
    completed: Array
    undealt: Array
    rules: Rules = dataclasses.field(metadata={"static": True})


@functools.partial(jax.jit, static_argnames="rules")
def deal(key: Array, rules: Rules) -> Position:
    """Shuffle the deck uniformly into seven columns of seven cards and a reserve of three."""
    # Each card's place is the rank of its random number. Counting is faster than XLA's sort on a CPU.
    draws = jax.random.bits(key, (DECK,), jnp.uint32)
    is_ahead = (draws[:, None] < draws) | ((draws[:, None] == draws) & (CARD[:, None] < CARD))
    column, row = jnp.divmod(is_ahead.sum(0, dtype=jnp.int8), 7)
    height, hidden = jnp.full(COLUMNS, 7, jnp.int8), jnp.int8(3) * (rules.hidden_columns > COLUMN)
    return Position(column, row, height, hidden, jnp.zeros(4, bool), jnp.bool_(True), rules)


def at_column(values: Array, column: Array) -> Array:
    """Return `values[column]`, or 0 where `column` is not one of the seven columns."""
    # XLA vectorises these selects on a CPU, whereas it does not vectorise a gather.
    found = jnp.zeros_like(column)
    for index in range(COLUMNS):
        found = jnp.where(column == index, values[index], found)
    return found


def face_up(position: Position) -> Array:
    return (position.column < IN_RESERVE) & (position.row >= at_column(position.hidden, position.column))


def of_target(values: Array) -> Array:
    """Return, for each card, the entry of `values` for its target. A King's result is meaningless."""
    return jnp.roll(values, -1)


def cards_by_place(position: Position) -> Array:
    """Return the card at each column and row, hidden or not, or NO_CARD. The result is int8 `(7, 52)`."""
    places = DECK * position.column.astype(int) + position.row
    cards = jnp.full(COLUMNS * DECK, NO_CARD, jnp.int8).at[places].set(CARD, mode="drop")
    return cards.reshape(COLUMNS, DECK)
