"""Version 2 of the move features. The package docstring defines the terms.

The *effects* of a move are the facts about the move itself, the change that it makes to the outlook, and the
further change after its chain has been played as far as possible. A row of features holds the effects,
followed by the current outlook. Trained agents depend on every value, so none may change.
"""

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import COLUMNS, DEAL, DECK, KINGS, MAX_MOVES
from scorpion_env.core.compiler.intrinsics import copy_record, count_bits, local, record, wide
from scorpion_env.core.compiler.jit import kernel, shared
from scorpion_env.core.features import v1
from scorpion_env.core.features.cycles_v2 import write_cycles
from scorpion_env.core.features.outlook_v2 import (
    CHAINS,
    OUTLOOK_FACTS,
    OUTLOOK_SIZE,
    STOPS,
    WAITS,
    compute_outlook,
)
from scorpion_env.core.moves import LEGAL, card_illegal_reason, play, write_moves
from scorpion_env.core.position import POSITION, aces, end_card
from scorpion_env.core.search.belief.safe import is_always_safe
from scorpion_env.core.search.deadlock import LINKS, pile_of

_OWN_FACTS = (
    *v1.MOVE_FACTS,
    ("is_safe", 1),  # The move creates no tangle in any layout.
    ("chain_played", 6),  # The number of moves of the chain that can be played at once.
    ("chain_blocked", 1),  # The chain stops because a card is in the same column as its target.
    *((f"chain_stop_{stop}", 1) for stop in STOPS),
    *((f"end_stop_{stop}", 1) for stop in STOPS),  # This chain starts on the moved pile's last card.
    *((f"pile_{wait}", 6) for wait in WAITS),
    *((f"destination_{wait}", 6) for wait in WAITS),
)
_IS_SAFE, _PLAYED, _BLOCKED, _STOP = range(v1.MOVE_SIZE, v1.MOVE_SIZE + 4)
_END_STOP, _WAITS = _STOP + len(STOPS), len(WAITS)
_PILE = _END_STOP + len(STOPS)
_CHANGE, _CHAIN = len(_OWN_FACTS), len(_OWN_FACTS) + OUTLOOK_SIZE
_IS_LOST = [name for name, _ in OUTLOOK_FACTS].index("is_lost")

_FACTS = (
    *_OWN_FACTS,
    *((f"{kind}_{name}", max(2, count / 3)) for kind in ("change", "then") for name, count in OUTLOOK_FACTS),
    *((f"now_{name}", count) for name, count in OUTLOOK_FACTS),
)
FEATURE_NAMES = tuple(name for name, _ in _FACTS)
FEATURES = len(_FACTS)
EFFECTS_SIZE = FEATURES - OUTLOOK_SIZE
_SCALES = (1 / np.array([count for _, count in _FACTS])).astype(np.float32)
_OUTLOOK = record(("numbers", np.float32, OUTLOOK_SIZE))
_NO_CYCLES = record(("rows", np.int16, (1 + 2 * MAX_MOVES, 1)))


@kernel
def write_outlook(view: Record, outlook: Array, cycles: Array) -> None:
    """Write the outlook of a view, which is version 2's unscaled description of a position, and its cycles.

    Args:
        view: A `POSITION` record that holds a view. Use `hide` first, since a game would leak hidden cards.
        outlook: A float32 array of shape `(OUTLOOK_SIZE,)`. It receives the counts, in the order of the
            `now_` features in `move_feature_names(2)`.
        cycles: A non-empty int16 array, usually of shape `(MAX_TRAITS,)`. It receives each cycle's traits as
            indices into `CYCLE_TRAITS`, followed by -1. A cycle that might not fit is left out.
    """
    links, chains = local(LINKS), local(CHAINS)
    compute_outlook(view, links, chains, outlook)
    write_cycles(view, links, chains, outlook, cycles)


@kernel
def _play_chain(view: Record, column: int, effects: Array) -> None:
    """Play the chain that starts on the column's end card, until the next move is not legal."""
    while True:
        end = end_card(view, column)
        if end >= DECK or (aces(view) >> end) & 1 or view.column_of[end - 1] >= COLUMNS:
            return
        if card_illegal_reason(view, end - 1, column) != LEGAL:
            effects[_BLOCKED] = 1
            return
        action, column = COLUMNS * (end - 1) + column, wide(view.column_of[end - 1])
        play(view, action)
        effects[_PLAYED] += 1
        if (
            effects[_PLAYED] == DECK
        ):  # This guards against an endless chain, since Wasp's moves can be undone.
            return


@kernel
def _describe_card(view: Record, links: Record, chains: Record, action: int, effects: Array) -> None:
    card, column = action // COLUMNS, action % COLUMNS
    if (links.loose >> card) & 1:
        effects[_IS_SAFE] = (
            not (KINGS >> card) & 1 and view.height[column] and is_always_safe(view, links, card)
        )
        effects[_STOP + chains.stop[card]] = 1
    effects[_END_STOP + chains.stop_from[end_card(view, wide(view.column_of[card]))]] = 1
    pile = pile_of(view, links, card)
    for wait in range(_WAITS):
        effects[_PILE + wait] = count_bits(pile & chains.waiting[wait])
        effects[_PILE + _WAITS + wait] = count_bits(links.column[column] & chains.waiting[wait])


@shared
def write_effects(
    view: Record, actions: Array, count: int, outlook: Array, rows: Array, cycles: Array
) -> None:
    """Write version 2 of the move features as unscaled counts, together with the cycles after each move.

    The effects of an action, followed by the outlook, are in the order of `move_feature_names(2)`.

    Args:
        view: A `POSITION` record that holds a view. Use `hide` first, since a game would leak hidden cards.
        actions: An integer array whose first `count` entries are legal actions, as from `list_moves`.
        count: The number of actions to describe.
        outlook: A float32 array of shape `(OUTLOOK_SIZE,)`. It receives the view's outlook.
        rows: A float32 array of shape `(n, EFFECTS_SIZE)`, with `n >= count`. It receives the effects.
        cycles: An int16 array of at least `1 + 2 * count` rows, each filled as by `write_outlook`. Row 0 is
            for the view, row `1 + 2 * i` for the position after action `i`, and row `2 + 2 * i` for the
            position after that action's chain has been played.
    """
    links, chains, facts, after = local(LINKS), local(CHAINS), local(v1.FACTS), local(POSITION)
    next_outlook, last_outlook = local(_OUTLOOK).numbers, local(_OUTLOOK).numbers
    compute_outlook(view, links, chains, outlook)
    write_cycles(view, links, chains, outlook, cycles[0])
    for index in range(count):
        action, effects = wide(actions[index]), rows[index]
        copy_record(after, view)
        play(after, action)
        next_cycles, last_cycles = cycles[1 + 2 * index], cycles[2 + 2 * index]
        write_outlook(after, next_outlook, next_cycles)
        v1.write_move_facts(view, links, action, after, facts)
        facts.is_fatal = next_outlook[_IS_LOST]
        for fact in range(_CHANGE):
            effects[fact] = facts.numbers[fact] if fact < _IS_SAFE else 0
        if action != DEAL:
            _describe_card(view, links, chains, action, effects)
            if not facts.is_fatal:
                _play_chain(after, wide(view.column_of[action // COLUMNS]), effects)
        last = next_outlook
        if effects[_PLAYED]:
            write_outlook(after, last_outlook, last_cycles)
            last = last_outlook
        else:
            for place in range(len(next_cycles)):
                last_cycles[place] = next_cycles[place]
                if next_cycles[place] < 0:
                    break
        for fact in range(OUTLOOK_SIZE):
            effects[_CHANGE + fact] = next_outlook[fact] - outlook[fact]
        for fact in range(OUTLOOK_SIZE):
            effects[_CHAIN + fact] = last[fact] - next_outlook[fact]


@kernel
def write_all_features(views: Array, actions: Array, features: Array) -> None:
    """Write each view's legal actions and their features to its first slots. Skip the other slots."""
    outlook, no_cycles, one = local(_OUTLOOK).numbers, local(_NO_CYCLES).rows, np.float32(1)
    for index in range(len(views)):
        count = write_moves(views[index], actions[index])
        write_effects(views[index], actions[index], count, outlook, features[index], no_cycles)
        for row in features[index, :count]:
            for fact in range(OUTLOOK_SIZE):
                row[EFFECTS_SIZE + fact] = outlook[fact]
            for fact in range(FEATURES):
                row[fact] = min(max(row[fact] * _SCALES[fact], -one), one)
