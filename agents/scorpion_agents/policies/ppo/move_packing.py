"""Converts move features to the inputs of `MovePolicy`'s networks, for the policy and for `MoveBuffer`.

The scorer needs a row only for each move that has an alternative, because a forced move has probability 1.
"""

import numpy as np

from scorpion_agents.policies.ppo.legal_move_policy import MASKED_LOGIT
from scorpion_env import InputError
from scorpion_env.kernels import ACTIONS, Array, kernel


@kernel
def _write_rows(actions: Array, features: Array, rows: Array, means: Array) -> int:
    used = 0
    for game in range(len(actions)):
        mean, count = means[game], 0
        for slot in range(actions.shape[1]):
            if actions[game, slot] >= 0:
                move, row = features[game, slot], rows[used + count]
                for feature in range(len(mean)):
                    row[feature] = move[feature]
                    mean[feature] += move[feature]
                count += 1
        share = np.float32(1 / max(count, 1))
        for feature in range(len(mean)):
            mean[feature] *= share
        used += count if count > 1 else 0
    return used


@kernel
def _write_places(actions: Array, places: Array, trimmed: Array, logits: Array) -> int:
    used, width = 0, trimmed.shape[1]
    for game in range(len(actions)):
        count = 0
        for slot in range(width):
            trimmed[game, slot], places[used + count] = actions[game, slot], game * width + slot
            logits[game * width + slot] = 0 if actions[game, slot] >= 0 else MASKED_LOGIT
            count += actions[game, slot] >= 0
        used += count if count > 1 else 0
    return used


@kernel
def _used_slots(actions: Array) -> int:
    width = 1
    for game in range(len(actions)):
        for slot in range(width, actions.shape[1]):
            width = slot + 1 if actions[game, slot] >= 0 else width
    return width


def checked_actions(listed: Array) -> Array:
    """Return `observation["actions"]` as int16, after checking that it still holds action numbers."""
    in_range = listed.min(initial=0) >= -1 and listed.max(initial=0) < ACTIONS
    if not in_range or (listed.dtype.kind == "f" and (listed != listed.round()).any()):
        raise InputError(
            'observation["actions"] must hold action numbers, but a wrapper has rescaled it; '
            'give VecNormalize norm_obs_keys=["features"] or norm_obs=False'
        )
    return np.ascontiguousarray(listed, np.int16)


def pack_moves(actions: Array, features: Array, rows: Array | None = None) -> tuple[Array, Array]:
    """Return the features of all the unforced moves, and the mean features of each game's legal moves.

    If `rows` is given, the first result is written to its start.
    """
    count = np.count_nonzero(actions >= 0)
    rows = np.empty((count, features.shape[-1]), np.float32) if rows is None else rows[:count]
    if features.shape[:-1] != actions.shape or rows.shape != (count, features.shape[-1]):
        raise InputError(f"features of shape {features.shape} do not fit actions of shape {actions.shape}")
    means = np.zeros((len(actions), features.shape[2]), np.float32)
    used = _write_rows(actions, np.ascontiguousarray(features, np.float32), rows, means)
    return rows[:used], means


def locate_moves(actions: Array) -> tuple[Array, Array, Array]:
    """Return the actions without the slots that no game uses, their flat logits, and the unforced indices.

    The logits are 0 for the legal moves, and `MASKED_LOGIT` for the empty slots.
    """
    trimmed = np.empty((len(actions), _used_slots(actions)), np.int64)
    logits, places = np.empty(trimmed.size, np.float32), np.empty(trimmed.size, np.int64)
    return trimmed, logits, places[: _write_places(actions, places, trimmed, logits)]
