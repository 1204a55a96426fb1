"""The kernels of `ScorpionMoves-v0`, where each legal move fills one slot of the observation."""

from scorpion_env.core.arrays import Array
from scorpion_env.core.compiler.intrinsics import copy_bytes, copy_record, fill_bytes, local, wide
from scorpion_env.core.compiler.jit import kernel
from scorpion_env.core.features.v1 import write_features
from scorpion_env.core.moves import LEGAL, MOVES, illegal_reason, write_moves
from scorpion_env.core.position import POSITION, hide_cards


@kernel
def describe_changed(positions: Array, words: Array, seen: Array, actions: Array, rows: Array) -> None:
    """Write the legal actions and their features for each game that has changed since the last call.

    `words` is `positions` viewed as int64, and `seen` is its copy from the last call. Empty slots get the
    action -1, and their `rows` are not written.
    """
    view = local(POSITION)
    for index in range(len(positions)):
        changed = False
        for word in range(words.shape[1]):
            changed |= words[index, word] != seen[index, word]
            seen[index, word] = words[index, word]
        if changed:
            copy_record(view, positions[index])
            hide_cards(view)
            count = write_moves(view, actions[index])
            for slot in range(count, actions.shape[1]):
                actions[index, slot] = -1
            write_features(view, actions[index], count, rows[index])


@kernel
def copy_rows(actions: Array, rows: Array, features: Array) -> None:
    """Copy `rows` to `features` for the filled slots, and zero the others. Both arrays are bytes."""
    for index in range(len(actions)):
        count = 0
        while count < actions.shape[1] and actions[index, count] >= 0:
            count += 1
        copy_bytes(features[index][:count], rows[index][:count])
        fill_bytes(features[index][count:], 0)


@kernel
def write_slot_actions(positions: Array, slots: Array, actions: Array) -> None:
    """Write the action in each game's chosen slot, or an illegal action if that slot holds no move."""
    moves = local(MOVES)
    for index in range(len(positions)):
        count, action = write_moves(positions[index], moves.actions), 0
        if 0 <= slots[index] < count:
            action = wide(moves.actions[slots[index]])
        else:
            while illegal_reason(positions[index], action) == LEGAL:
                action += 1
        actions[index] = action
