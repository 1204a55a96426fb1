"""The rules of play for one position. The tests check that they agree with `core/moves.py`."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from scorpion_env.core.cards import ACE, ACTIONS, COLUMNS, DEAL, DECK, KING, RANKS, RESERVE, SUITS
from scorpion_env.core.position import IN_RESERVE, LIFTED
from scorpion_env.jax.position import CARD, COLUMN, RANK, Position, at_column, cards_by_place, face_up

NO_MOVE = -1
_ACTION = np.arange(DEAL).reshape(DECK, COLUMNS)


@jax.jit
def is_won(position: Position) -> Array:
    """Return whether every suit is finished, and is either lifted or alone in a column."""
    # A King's row is 0 in both cases.
    return (position.completed & (position.row[KING::RANKS] == 0)).all()


@jax.jit
def action_mask(position: Position) -> Array:
    """Return the mask of legal actions, which is bool `(365,)`."""
    column, row, height, rules = position.column, position.row, position.height, position.rules
    can_move = face_up(position) & ~is_won(position)

    # The only card that can move onto a column is the one whose target ends that column.
    end = cards_by_place(position)[COLUMN, height - 1].astype(int)
    builds = (height > 0) & (end % RANKS != ACE) & can_move[end - 1] & (column[end - 1] != COLUMN)

    movers = slice(None) if rules.empty_column == "any" else slice(KING, None, RANKS)
    fits = can_move[movers, None] & (height == 0)
    fills = fits & (row[movers, None] > 0)
    # A whole column may shift into an empty column only if that changes where the reserve lands.
    shifts = fits & position.undealt & (jnp.minimum(column[movers, None], COLUMN) < RESERVE)
    may_deal = position.undealt & ((rules.reserve == "anytime") | ~(builds.any() | fills.any()))

    mask = jnp.zeros(ACTIONS, bool).at[_ACTION[movers]].set(fills | shifts).at[DEAL].set(may_deal)
    return mask.at[jnp.where(builds, COLUMNS * (end - 1) + COLUMN, ACTIONS)].set(True, mode="drop")


@jax.jit
def play(position: Position, action: Array) -> Position:
    """Return the position after a legal action. NO_MOVE leaves the position unchanged."""
    column, row, height = position.column, position.row, position.height
    deals, carries = action == DEAL, (action != DEAL) & (action != NO_MOVE)
    card, to = action // COLUMNS, (action % COLUMNS).astype(jnp.int8)
    source, start = column[card], row[card]
    pile, dealt = carries & (column == source) & (row >= start), deals & (column == IN_RESERVE)
    size = carries * (height[source] - start)
    moved = dataclasses.replace(
        position,
        column=jnp.where(dealt, row, jnp.where(pile, to, column)),
        row=jnp.where(dealt, at_column(height, row), jnp.where(pile, row - start + height[to], row)),
        height=height + size * (to == COLUMN) - size * (source == COLUMN) + (deals & (COLUMN < RESERVE)),
        undealt=position.undealt & ~deals,
    )
    settled = _finish_suits(moved)
    return dataclasses.replace(settled, hidden=jnp.clip(settled.height - 1, 0, settled.hidden))


def _finish_suits(position: Position) -> Position:
    """Find the runs from King to Ace and, if the rules say so, lift them."""
    columns, rows = position.column.reshape(SUITS, RANKS), position.row.reshape(SUITS, RANKS)
    home, base = columns[:, KING], rows[:, KING]
    in_order = ((columns == home[:, None]) & (rows + RANK[:RANKS] == rows[:, ACE, None])).all(1)
    is_run = in_order & (base >= position.hidden[home])
    if not position.rules.lift_suits:
        # A position that was read from text may omit a finished suit, even under these rules.
        return dataclasses.replace(position, completed=is_run | (home == LIFTED))
    # Lifting one run can uncover another, so a run is lifted if only finished runs lie on top of it.
    runs_from_base = (is_run & (home == home[:, None]) & (base >= base[:, None])).sum(1, dtype=jnp.int8)
    lifts = is_run & (position.height[home] - base == RANKS * runs_from_base)
    # The suits are packed into bits because, with `repeat`, XLA would recompute `lifts` for every card.
    lifted = (lifts << np.arange(SUITS, dtype=np.int8)).sum(dtype=jnp.int8)
    gone = ((lifted >> (CARD // RANKS)) & 1) == 1
    return dataclasses.replace(
        position,
        column=jnp.where(gone, LIFTED, position.column),
        row=jnp.where(gone, 0, position.row),
        height=position.height - RANKS * (lifts & (home == COLUMN[:, None])).sum(1, dtype=jnp.int8),
        completed=position.completed | lifts,
    )
