"""The kernels of `ScorpionMoves-v0`, where each legal move fills one slot of the observation."""

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import COLUMNS, DEAL
from scorpion_env.core.compiler.intrinsics import copy_record, fill_bytes, local, wide
from scorpion_env.core.compiler.jit import inlined, kernel, light
from scorpion_env.core.features.v1 import FEATURES, LOOKAHEAD, REMEMBERED_MOVES, write_next_features
from scorpion_env.core.moves import LEGAL, MOVES, illegal_reason, play, write_moves
from scorpion_env.core.position import POSITION, hidden_count, hide_cards

_ROW_WORDS = FEATURES // 2


@kernel
def _describe(game: Record, actions: Array, rows: Array, lookahead: Record, played: int) -> int:
    """Write the legal actions, padded with -1, and a row for each. Return the number of legal actions."""
    view = local(POSITION)
    copy_record(view, game)
    hide_cards(view)
    for slot in range(len(actions)):
        actions[slot] = -1
    count = write_moves(view, actions)
    write_next_features(view, actions, count, rows, lookahead, played)
    return count


@light
def describe_one(position: Array, actions: Array, mask: Array, rows: Array) -> None:
    """Write the actions of one game, and set the mask and the rows of the filled slots."""
    fill_bytes(mask, 0)
    fill_bytes(mask[: _describe(position[0], actions, rows, local(LOOKAHEAD), -1)], 1)


@inlined
def _are_equal(words: Array, others: Array) -> bool:
    difference = 0
    for word in range(len(words)):
        difference |= words[word] ^ others[word]
    return difference == 0


@inlined
def _play_towards(old: Record, new: Record, actions: Array, lookahead: Record) -> int:
    """Play on `old` the remembered move that seems to lead to `new`, and return its slot or -1."""
    if hidden_count(old) == hidden_count(new):  # A remembered outlook does not know a revealed card.
        for slot in range(REMEMBERED_MOVES):
            action = wide(actions[slot])
            is_card_move = (lookahead.slots >> slot) & 1 and action != DEAL
            if is_card_move and new.column_of[action // COLUMNS] == action % COLUMNS:
                play(old, action)
                return slot
    return -1


@inlined
def _copy_rows(actions: Array, rows: Array, features: Array) -> None:
    """Copy `rows` to `features` for the filled slots, and zero the others. Both are viewed as int64."""
    for slot in range(len(actions)):
        source, target = rows[slot], features[slot]
        if actions[slot] >= 0:
            for word in range(_ROW_WORDS):
                target[word] = source[word]
            continue
        bits = 0
        for word in range(_ROW_WORDS):
            bits |= target[word]
        if bits:  # Most rows of a reused array are still zero, and reading is faster than writing.
            for word in range(_ROW_WORDS):
                target[word] = 0


@kernel
def describe_games(
    games: Array, words: Array, cache: tuple[Array, ...], features: Array, start: int, stop: int
) -> None:
    """Write the features of the games from `start` up to `stop`. Recompute only the games that have changed.

    `words` and `features` are the games and the output, viewed as int64. `MoveLists` describes `cache`.
    """
    seen, seen_words, lookaheads, actions, rows, row_words = cache
    for index in range(start, stop):
        if not _are_equal(words[index], seen_words[index]):
            played = _play_towards(seen[index], games[index], actions[index], lookaheads[index])
            if not _are_equal(words[index], seen_words[index]):
                played = -1
                copy_record(seen[index], games[index])
            _describe(games[index], actions[index], rows[index], lookaheads[index], played)
        _copy_rows(actions[index], row_words[index], features[index])


@kernel
def slot_action(games: Array, index: int, slot: int) -> int:
    """Return the action in a slot of `games[index]`, or an illegal action if that slot holds no move."""
    moves, action = local(MOVES), 0
    if 0 <= slot < write_moves(games[index], moves.actions):
        return wide(moves.actions[slot])
    while illegal_reason(games[index], action) == LEGAL:
        action += 1
    return action


@kernel
def replace_slots(games: Array, episodes: Array, choices: Array, slots: int, strict: bool) -> int:
    """Replace each game's chosen slot with its action. Return the first env that is refused, or -1.

    An env whose episode has not ended is refused if its slot is out of range or, if `strict` is true, empty.
    """
    for index in range(len(games)):
        slot = choices[index]
        choices[index] = slot_action(games, index, slot)
        is_empty = strict and illegal_reason(games[index], choices[index]) != LEGAL
        if (slot < 0 or slot >= slots or is_empty) and not episodes[index].ended:
            return index
    return -1
