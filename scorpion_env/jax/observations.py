"""The observations of `Scorpion-v0` and `ScorpionCards-v0` for one position. Neither shows a hidden card."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from scorpion_env.core.cards import COLUMNS, DECK, FACE_DOWN, RESERVE
from scorpion_env.core.position import LIFTED
from scorpion_env.jax.position import (
    CARD,
    IS_KING,
    RANK,
    Position,
    at_column,
    cards_by_place,
    face_up,
    of_target,
)
from scorpion_env.observations.graph import CARD_FACT_NAMES

_ROW = np.arange(DECK, dtype=np.int8)


@jax.jit
def tableau(position: Position) -> dict[str, Array]:
    face_down = position.hidden[:, None] > _ROW
    return {
        "tableau": jnp.where(face_down, FACE_DOWN, cards_by_place(position)),
        "face_down": face_down.astype(jnp.int8),
        "reserve": position.undealt.astype(jnp.int32),
        "completed": position.completed.astype(jnp.int8),
    }


@jax.jit
def card_graph(position: Position, action_mask: Array) -> dict[str, Array]:
    column, row, shown, rules = position.column, position.row, face_up(position), position.rules
    hidden, covered_by = at_column(position.hidden, column), at_column(position.height, column) - 1 - row
    with_target = ~IS_KING & of_target(shown) & (of_target(column) == column)
    if_face_up = {
        "column_hidden": hidden,
        "takes_reserve": position.undealt & (column < RESERVE),
        "row": row,
        "covered_by": covered_by,
        "ends_column": covered_by == 0,
        "on_target": with_target & (of_target(row) == row - 1),
        "on_hidden": (row == hidden) & (row > 0),
        "on_table": row == 0,
        "target_above": with_target & (of_target(row) > row),
        "target_below": with_target & (of_target(row) < row),
    }
    facts = {name: fact * shown for name, fact in if_face_up.items()} | {
        "rank": jnp.asarray(RANK),
        "unseen": ~shown & (column != LIFTED),
        "lifted": column == LIFTED,
        "undealt": jnp.full(DECK, position.undealt),
        "gaps": jnp.full(DECK, (position.height[: rules.columns] == 0).sum()),
        "face_up": shown,
    }
    cards = cards_by_place(position)
    under = jnp.where(shown & (row > hidden), cards[column, row - 1], DECK)
    over = jnp.where(shown & (covered_by > 0), cards[column, row + 1], DECK)
    target = np.where(IS_KING | (rules.lowest_rank > RANK), DECK, CARD + 1)
    follower = np.where(rules.lowest_rank < RANK, CARD - 1, DECK)
    return {
        "action_mask": action_mask,
        "cards": _stack_int8([facts[name] for name in CARD_FACT_NAMES]),
        "column": jnp.where(shown, column, COLUMNS),
        "neighbours": _stack_int8([under, over, target, follower]),
    }


def _stack_int8(columns: list[ArrayLike]) -> Array:
    """Return `jnp.stack(columns, 1)` as int8. The number of columns must be a multiple of four.

    Packing four columns into each int32 and writing the words with a scatter takes half the time on a CPU.
    """
    shifted = [jnp.int32(column) << 8 * (index % 4) for index, column in enumerate(columns)]
    words = jnp.stack([sum(shifted[start : start + 4]) for start in range(0, len(columns), 4)], 1)
    return jnp.zeros_like(words).at[:, np.arange(words.shape[1])].set(words).view(jnp.int8)
