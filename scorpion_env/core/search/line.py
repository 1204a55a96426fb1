"""Replaying a winning line in a position that is similar to the one that it was found for.

A winning line is a sequence of moves that ends in a win. It is stored as *steps*. A step means "move this
card onto its target" or "move this card into an empty column", so it still applies when the piles lie in
other columns. Replaying a winning line is much cheaper than searching for a new one.
"""

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import COLUMNS, DEAL
from scorpion_env.core.compiler.intrinsics import copy_record, local, wide
from scorpion_env.core.compiler.jit import kernel, shared
from scorpion_env.core.moves import LEGAL, breaks_pair, card_illegal_reason, illegal_reason, play
from scorpion_env.core.position import POSITION, is_won

TO_EMPTY_COLUMN = 512  # A step is an action, plus this flag if the move goes into an empty column.
STEP = np.int16


@kernel
def to_step(position: Record, action: int) -> int:
    """Return the step that describes a legal action."""
    return action + TO_EMPTY_COLUMN if action != DEAL and position.height[action % COLUMNS] == 0 else action


@kernel
def to_legal_action(position: Record, step: int) -> int:
    """Return the legal action that carries out `step`, or -1 if there is none."""
    if step == DEAL:
        return DEAL if illegal_reason(position, step) == LEGAL else -1
    card, wanted = (step % TO_EMPTY_COLUMN) // COLUMNS, (step % TO_EMPTY_COLUMN) % COLUMNS
    if step < TO_EMPTY_COLUMN:
        column = wide(position.column_of[card + 1])
        if column < COLUMNS and card_illegal_reason(position, card, column) == LEGAL:
            return COLUMNS * card + column
        return -1
    for offset in range(COLUMNS):
        column = (wanted + offset) % COLUMNS
        if position.height[column] == 0 and card_illegal_reason(position, card, column) == LEGAL:
            return COLUMNS * card + column
    return -1


@shared
def follow_line(start: Record, line: Array, length: int, skip: int, played: Array) -> int:
    """Play the steps in order, leaving out those that are illegal and the one at index `skip`.

    The steps that were played are written to `played`. Return their number if they win, and otherwise -1.
    """
    position = local(POSITION)
    copy_record(position, start)
    count = 0
    for index in range(length):
        if is_won(position):
            break
        action = -1 if index == skip else to_legal_action(position, wide(line[index]))
        if action >= 0:
            played[count] = to_step(position, action)
            count += 1
            play(position, action)
    return count if is_won(position) else -1


@shared
def mend_line(start: Record, line: Array, length: int, played: Array) -> int:
    """Play the steps in order, but postpone an illegal step until it becomes legal.

    The steps that were played are written to `played`. Return their number if they win, and otherwise -1.
    """
    position = local(POSITION)
    copy_record(position, start)
    read = done = count = 0  # The postponed steps are kept in `played[done:count]`.
    while not is_won(position):
        action, place = -1, done
        while action < 0:
            if place == count:
                if read == length:
                    return -1
                played[count] = line[read]
                read += 1
                if played[count] < DEAL and breaks_pair(position, wide(played[count])):
                    continue  # The card is already on its target.
                count += 1
            action = to_legal_action(position, wide(played[place]))
            place += 1
        for later in range(place - 1, done, -1):
            played[later] = played[later - 1]
        played[done] = to_step(position, action)
        done += 1
        play(position, action)
    return done


@kernel
def drop_needless_steps(start: Record, line: Array, length: int, spare: Array) -> int:
    """Shorten a winning line in place until no step can be left out, and return its new length."""
    index = length - 1
    shortened = False
    while index >= 0:
        # Outside Wasp a card is built only once, so a build can never be left out.
        if line[index] >= TO_EMPTY_COLUMN or start.any_fills_gap:
            count = follow_line(start, line, length, index, spare)
            if count >= 0:
                length, shortened = count, True
                for place in range(count):
                    line[place] = spare[place]
        index = min(index, length) - 1
        if index < 0 and shortened:
            index, shortened = length - 1, False
    return length
