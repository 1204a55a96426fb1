"""The position of the JAX env. It stores a column and a row for each card, so that no rule needs a loop."""

import dataclasses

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
            finished suit has been lifted off the table or that a smaller deck leaves out.
        row: int8 `(52,)`. The number of cards beneath each card, or the card's index in the reserve. It is 0
            for a card that is lifted or left out.
        height: int8 `(7,)`. The number of cards in each column. It is 0 for a column that does not exist.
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
