"""Rewards, step limits and resets, for a single env and for a vector env.

A vector env writes its scalar outputs to two arrays, `counts` and `flags`. Each has a column for each env,
and the constants that end in `_ROW` name its rows.
"""

import inspect

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import ACTIONS
from scorpion_env.core.compiler.intrinsics import copy_bytes, count_bits, local, prefetch, record, wide
from scorpion_env.core.compiler.jit import inlined, kernel, light
from scorpion_env.core.deal import FIRST_TRAINING_DEAL, STREAM, deal_number, mix, next_bits
from scorpion_env.core.moves import LEGAL, illegal_reason, play
from scorpion_env.core.observe import write_mask, write_observation
from scorpion_env.core.position import finished_suits, hidden_count, is_won

ILLEGAL_REWARD = -0.01
_PREFETCH_DISTANCE = 3

# These are the special values of `next_deal`.
KEEP_POSITION = -1  # The caller has already laid out the cards.
FROM_STREAM = -2  # The deal is drawn at random.

EPISODE = record(
    ("stream", np.uint64),  # The state of the generator that draws later deals.
    ("deal", np.int64),
    ("next_deal", np.int64),
    ("steps", np.int32),
    ("last_action", np.int16),  # This is -1 before the first move.
    ("hidden_at_start", np.int8),
    ("suits_at_start", np.int8),
    ("revealed", np.int8),
    ("suits", np.int8),
    ("ended", np.bool_),
)

SETTINGS = record(
    ("reveal_reward", np.float64),
    ("suit_reward", np.float64),
    ("win_reward", np.float64),
    ("gamma", np.float64),
    ("max_steps", np.int64),  # Only the vector env reads this.
    ("potential", np.bool_),
    ("is_open", np.bool_),
)

OUTCOME = record(
    ("reward", np.float64),
    ("terminated", np.bool_),
    ("illegal", np.bool_),
    ("won", np.bool_),
    ("undealt", np.bool_),
    ("revealed", np.int8),
    ("suits", np.int8),
)

BEGIN = -1  # This pseudo-action starts the next game.

RESERVE_ROW, DEAL_ROW, REVEALED_ROW, SUITS_ROW = range(4)
TERMINATED_ROW, TRUNCATED_ROW, SUCCESS_ROW, ILLEGAL_ROW = range(4)


def seeded_streams(seeds: Array) -> Array:
    """Return the generator state for each uint64 seed. This runs `mix` in NumPy, to avoid compiling it."""
    streams: Array = inspect.unwrap(mix)(~seeds)
    return streams


@kernel
def _begin(position: Record, episode: Record) -> None:
    deal = wide(episode.next_deal)
    if deal == FROM_STREAM:
        stream = local(STREAM)
        stream.state = episode.stream
        while deal < FIRST_TRAINING_DEAL:
            deal = wide(next_bits(stream) >> np.uint64(11))
        episode.stream = stream.state
    if deal != KEEP_POSITION:
        deal_number(position, deal)
    episode.deal, episode.next_deal = deal, FROM_STREAM
    episode.steps = episode.revealed = episode.suits = 0
    episode.last_action = -1
    episode.hidden_at_start = hidden_count(position)
    episode.suits_at_start = count_bits(finished_suits(position))
    episode.ended = False


@inlined
def _reward(position: Record, episode: Record, settings: Record, over: bool) -> float:
    """Return the shaping reward of the move just played, and update the episode's counts."""
    old_revealed, old_suits = wide(episode.revealed), wide(episode.suits)
    revealed = wide(episode.hidden_at_start) - hidden_count(position)
    suits = count_bits(finished_suits(position)) - wide(episode.suits_at_start)
    episode.revealed, episode.suits = revealed, suits
    per_reveal: float = settings.reveal_reward
    per_suit: float = settings.suit_reward
    if settings.potential:
        after: float = settings.gamma * (0.0 if over else per_reveal * revealed + per_suit * suits)
        return after - (per_reveal * old_revealed + per_suit * old_suits)
    return per_reveal * (revealed - old_revealed) + per_suit * (suits - old_suits)


@inlined
def _act(
    position: Record, episode: Record, settings: Record, action: int, mask: Array, outcome: Record
) -> None:
    """Play the action if it is legal, or start a game if it is BEGIN. Write the mask and the outcome."""
    illegal = False
    if action == BEGIN:
        _begin(position, episode)
    else:
        episode.steps += 1
        illegal = illegal_reason(position, action) != LEGAL
        if not illegal:
            play(position, action)
            episode.last_action = action
    over = write_mask(position, mask) == 0
    won, reward = over and is_won(position), ILLEGAL_REWARD if illegal else 0.0
    if action != BEGIN and not illegal:
        reward = _reward(position, episode, settings, over) + (settings.win_reward if won else 0.0)
    outcome.reward, outcome.terminated, outcome.illegal = reward, over and action != BEGIN, illegal
    outcome.won, outcome.undealt = won, position.undealt
    outcome.revealed, outcome.suits = episode.revealed, episode.suits


@light
def step_one(
    position: Array,
    episode: Array,
    settings: Array,
    action: int,
    tableau: Array,
    face_down: Array,
    completed: Array,
    mask: Array,
) -> tuple[float, bool, bool, bool, bool, int, int]:
    """Reset or step the single env, and return the fields of OUTCOME.

    One kernel does both, so that a first run compiles the rules once.
    """
    out = local(OUTCOME)
    _act(position[0], episode[0], settings[0], action, mask, out)
    if len(tableau):  # An env with another kind of observation passes an empty array.
        write_observation(position[0], settings[0].is_open, tableau, face_down, completed)
    return (  # Without the conversions, the uncompiled kernel would return NumPy scalars.
        float(out.reward),
        bool(out.terminated),
        bool(out.illegal),
        bool(out.won),
        bool(out.undealt),
        int(out.revealed),
        int(out.suits),
    )


@kernel
def first_refused(positions: Array, episodes: Array, actions: Array, strict: bool) -> int:
    """Return the first env whose action is out of range, or -1. Envs whose episode has ended are skipped.

    If `strict` is true, an illegal action counts too.
    """
    for index in range(len(actions)):
        action = actions[index]
        if (action < 0 or action >= ACTIONS) and not episodes[index].ended:
            return index
        if strict and not episodes[index].ended and illegal_reason(positions[index], action) != LEGAL:
            return index
    return -1


@inlined
def _write_counts(position: Record, episode: Record, index: int, counts: Array) -> None:
    counts[RESERVE_ROW, index] = position.undealt
    counts[DEAL_ROW, index] = episode.deal
    counts[REVEALED_ROW, index] = episode.revealed
    counts[SUITS_ROW, index] = episode.suits


@kernel
def step_batch(
    positions: Array,
    episodes: Array,
    settings: Array,
    actions: Array,
    start: int,
    stop: int,
    tableau: Array,
    face_down: Array,
    completed: Array,
    masks: Array,
    rewards: Array,
    counts: Array,
    flags: Array,
) -> None:
    """Step the envs from `start` up to `stop`. An env whose episode has ended starts its next deal."""
    outcome = local(OUTCOME)
    for index in range(start, stop):
        ahead = min(index + _PREFETCH_DISTANCE, stop - 1)  # A large batch does not fit in the CPU's cache.
        prefetch(positions, ahead)
        prefetch(tableau, ahead)
        prefetch(face_down, ahead)
        prefetch(masks, ahead)
        position, episode = positions[index], episodes[index]
        _act(
            position, episode, settings[0], BEGIN if episode.ended else actions[index], masks[index], outcome
        )
        truncated = episode.steps >= settings[0].max_steps
        episode.ended = outcome.terminated or truncated
        if len(tableau):  # An env with another kind of observation passes an empty array.
            write_observation(
                position, settings[0].is_open, tableau[index], face_down[index], completed[index]
            )
        _write_counts(position, episode, index, counts)
        rewards[index] = outcome.reward
        flags[TERMINATED_ROW, index] = outcome.terminated
        flags[TRUNCATED_ROW, index] = truncated
        flags[SUCCESS_ROW, index] = outcome.won
        flags[ILLEGAL_ROW, index] = outcome.illegal


@kernel
def reset_batch(
    positions: Array,
    episodes: Array,
    settings: Array,
    chosen: Array,
    write_all: bool,
    tableau: Array,
    face_down: Array,
    completed: Array,
    masks: Array,
    counts: Array,
    flags: Array,
) -> None:
    """Start the next deal in each chosen env, and write its outputs. `write_all` writes every env's."""
    for index in range(len(positions)):
        position, episode = positions[index], episodes[index]
        if chosen[index]:
            _begin(position, episode)
        if chosen[index] or write_all:
            write_mask(position, masks[index])
            if len(tableau):
                write_observation(
                    position, settings[0].is_open, tableau[index], face_down[index], completed[index]
                )
            _write_counts(position, episode, index, counts)
            flags[SUCCESS_ROW, index] = is_won(position)
            flags[ILLEGAL_ROW, index] = False


@kernel
def copy_chosen(
    chosen: Array,
    masks: Array,
    counts: Array,
    flags: Array,
    to_masks: Array,
    to_counts: Array,
    to_flags: Array,
) -> None:
    """Copy the chosen envs' entries of `masks`, `counts` and `flags` to three arrays of the same shapes."""
    for index in range(len(chosen)):
        if chosen[index]:
            copy_bytes(to_masks[index], masks[index])
            for row in range(len(counts)):
                to_counts[row, index], to_flags[row, index] = counts[row, index], flags[row, index]
