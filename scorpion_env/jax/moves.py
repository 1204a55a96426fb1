"""Dealing and the rules of play for one position. The tests check that they agree with the Numba kernels."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from scorpion_env.core.cards import ACE, ACTIONS, COLUMNS, DEAL, DECK, KING, RANKS, RESERVE, SUITS
from scorpion_env.core.position import IN_RESERVE, LIFTED
from scorpion_env.jax.position import CARD, COLUMN, RANK, Position, at_column, cards_by_place, face_up
from scorpion_env.rules import Rules

NO_MOVE = -1
_ACTION = np.arange(DEAL).reshape(DECK, COLUMNS)


@functools.partial(jax.jit, static_argnames="rules")
def deal(key: Array, rules: Rules) -> Position:
    """Shuffle the deck uniformly into the columns and a reserve of three."""
    # Each card's place is the rank of its random number. Counting is faster than XLA's sort on a CPU.
    draws, order = jax.random.bits(key, (len(rules.cards),), jnp.uint32), CARD[: len(rules.cards)]
    is_ahead = (draws[:, None] < draws) | ((draws[:, None] == draws) & (order[:, None] < order))
    place = is_ahead.sum(0, dtype=jnp.int8)
    # The places fill one column after another. Those that lie past all seven columns are the reserve.
    height = np.pad(np.array(rules.heights, np.int8), (0, COLUMNS - rules.columns))
    is_past = place >= height.cumsum(dtype=np.int8)[:, None]
    column, row = is_past.sum(0, dtype=jnp.int8), place - (is_past * height[:, None]).sum(0, dtype=jnp.int8)

    def with_absent_cards(values: Array, absent: int) -> Array:
        padding = ((0, 0), (rules.lowest_rank, 0))
        return jnp.pad(values.reshape(SUITS, -1), padding, constant_values=absent).ravel()

    dealt = Position(
        column=with_absent_cards(column, LIFTED),
        row=with_absent_cards(row, 0),
        height=jnp.asarray(height),
        hidden=jnp.int8(rules.hidden_rows) * (rules.hidden_columns > COLUMN),
        completed=jnp.zeros(SUITS, bool),
        undealt=jnp.bool_(True),
        rules=rules,
    )
    may_hold_a_finished_suit = height[0] >= rules.ranks
    return _settle(dealt) if may_hold_a_finished_suit else dealt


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
    fits = can_move[movers, None] & ((height == 0) & (rules.columns > COLUMN))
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
    return _settle(moved)


def _settle(position: Position) -> Position:
    """Finish any complete suits, and then turn the last card of each column face up."""
    settled = _finish_suits(position)
    return dataclasses.replace(settled, hidden=jnp.clip(settled.height - 1, 0, settled.hidden))


def _finish_suits(position: Position) -> Position:
    """Find the runs from King to the lowest rank and, if the rules say so, lift them."""
    ranks = position.rules.ranks
    columns, rows = (part.reshape(SUITS, RANKS)[:, -ranks:] for part in (position.column, position.row))
    home, base = columns[:, -1], rows[:, -1]
    in_order = ((columns == home[:, None]) & (rows + RANK[:ranks] == rows[:, :1])).all(1)
    # With three ranks, a whole suit can lie in order in the reserve, where it is not finished.
    is_run = in_order & (home != IN_RESERVE) & (base >= position.hidden[home])
    if not position.rules.lift_suits:
        # A position that was read from text may omit a finished suit, even under these rules.
        return dataclasses.replace(position, completed=is_run | (home == LIFTED))
    # Lifting one run can uncover another, so a run is lifted if only finished runs lie on top of it.
    runs_from_base = (is_run & (home == home[:, None]) & (base >= base[:, None])).sum(1, dtype=jnp.int8)
    lifts = is_run & (position.height[home] - base == ranks * runs_from_base)
    # The suits are packed into bits because, with `repeat`, XLA would recompute `lifts` for every card.
    lifted = (lifts << np.arange(SUITS, dtype=np.int8)).sum(dtype=jnp.int8)
    gone = ((lifted >> (CARD // RANKS)) & 1) == 1
    return dataclasses.replace(
        position,
        column=jnp.where(gone, LIFTED, position.column),
        row=jnp.where(gone, 0, position.row),
        height=position.height - ranks * (lifts & (home == COLUMN[:, None])).sum(1, dtype=jnp.int8),
        completed=position.completed | lifts,
    )
