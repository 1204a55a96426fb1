"""Episodes: rewards, step limits and resets, for one env and for a batch.

A batch writes its small outputs to two blocks, `counts` and `flags`, with a row for each name below.
"""

import inspect

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import ACTIONS
from scorpion_env.core.compiler.intrinsics import count_bits, local, prefetch, record, wide
from scorpion_env.core.compiler.jit import inlined, kernel, light
from scorpion_env.core.deal import FIRST_TRAINING_DEAL, STREAM, deal_number, mix, next_bits
from scorpion_env.core.moves import LEGAL, illegal_reason, play
from scorpion_env.core.observe import write_mask, write_observation
from scorpion_env.core.position import finished_suits, hidden_count, is_won

ILLEGAL_REWARD = -0.01
_LOOK_AHEAD = 3

# Values of `next_deal` other than a deal number.
KEEP_POSITION = -1  # the caller has laid the cards out
FROM_STREAM = -2

EPISODE = record(
    ("stream", np.uint64),  # the state of the generator that later deals are drawn from
    ("deal", np.int64),
    ("next_deal", np.int64),
    ("steps", np.int32),
    ("last_action", np.int16),  # -1 before the first move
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
    ("max_steps", np.int64),  # read by the batch alone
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

BEGIN = -1  # in place of an action: start the next game

RESERVE_ROW, DEAL_ROW, REVEALED_ROW, SUITS_ROW = range(4)
TERMINATED_ROW, TRUNCATED_ROW, SUCCESS_ROW, ILLEGAL_ROW = range(4)


def seeded_streams(seeds: Array) -> Array:
    """The `stream` for each uint64 seed. NumPy runs the kernel's source, which saves compiling it."""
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
    """The shaping reward of the move just played, which this also adds to the episode's counts."""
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
    """Play the action if it is legal, or BEGIN. Write the mask and the outcome."""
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
    outcome: Array,
) -> None:
    """The single env's reset and step: one kernel, so that a first run compiles the rules once."""
    _act(position[0], episode[0], settings[0], action, mask, outcome[0])
    write_observation(position[0], settings[0].is_open, tableau, face_down, completed)


@kernel
def first_refused(positions: Array, episodes: Array, actions: Array, strict: bool) -> int:
    """The first env whose action is out of range or, if `strict`, illegal; or -1. Ended envs are skipped."""
    for index in range(len(actions)):
        action = actions[index]
        if (action < 0 or action >= ACTIONS) and not episodes[index].ended:
            return index
        if strict and not episodes[index].ended and illegal_reason(positions[index], action) != LEGAL:
            return index
    return -1


@inlined
def _report(position: Record, episode: Record, index: int, counts: Array) -> None:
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
    """Step the envs from `start` to `stop`; one that has ended starts its next deal instead."""
    outcome = local(OUTCOME)
    for index in range(start, stop):
        ahead = min(index + _LOOK_AHEAD, stop - 1)  # a large batch does not fit the cache
        prefetch(positions, ahead)
        prefetch(tableau, ahead)
        prefetch(face_down, ahead)
        prefetch(masks, ahead)
        position, episode = positions[index], episodes[index]
        _act(
            position, episode, settings[0], BEGIN if episode.ended else actions[index], masks[index], outcome
        )
        cut = episode.steps >= settings[0].max_steps
        episode.ended = outcome.terminated or cut
        if len(tableau):  # an env with another observation asks for none
            write_observation(
                position, settings[0].is_open, tableau[index], face_down[index], completed[index]
            )
        _report(position, episode, index, counts)
        rewards[index] = outcome.reward
        flags[TERMINATED_ROW, index] = outcome.terminated
        flags[TRUNCATED_ROW, index] = cut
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
    """Start the next deal in each chosen env, and write the outputs of those or of all."""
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
            _report(position, episode, index, counts)
            flags[SUCCESS_ROW, index] = is_won(position)
            flags[ILLEGAL_ROW, index] = False
