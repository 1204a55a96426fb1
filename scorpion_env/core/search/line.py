"""Winning lines that survive a change in the order of moves.

A line names each move by its card and whether it goes into a gap, so it still applies when piles
have ended up in other columns.
"""

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import COLUMNS, DEAL
from scorpion_env.core.compiler.intrinsics import copy_record, local, wide
from scorpion_env.core.compiler.jit import kernel, shared
from scorpion_env.core.moves import LEGAL, breaks_pair, card_illegal_reason, illegal_reason, play
from scorpion_env.core.position import POSITION, is_won

INTO_GAP = 512  # added to the action
STEP = np.int16


@kernel
def to_step(position: Record, action: int) -> int:
    return action + INTO_GAP if action != DEAL and position.height[action % COLUMNS] == 0 else action


@kernel
def to_legal_action(position: Record, step: int) -> int:
    """The legal action that does what `step` did, or -1."""
    if step == DEAL:
        return DEAL if illegal_reason(position, step) == LEGAL else -1
    card, wanted = (step % INTO_GAP) // COLUMNS, (step % INTO_GAP) % COLUMNS
    if step < INTO_GAP:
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
    """Play the steps that are legal, except the one at `skip`. Return how many won, or -1."""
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
    """As `follow_line`, but a step that is not legal in its turn waits until it is."""
    position = local(POSITION)
    copy_record(position, start)
    read = done = count = 0  # the steps that wait lie in `played`, from `done` up to `count`
    while not is_won(position):
        action, place = -1, done
        while action < 0:
            if place == count:
                if read == length:
                    return -1
                played[count] = line[read]
                read += 1
                if played[count] < DEAL and breaks_pair(position, wide(played[count])):
                    continue  # that card is on its target already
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
def drop_detours(start: Record, line: Array, length: int, spare: Array) -> int:
    """Shorten a winning line until no move can be left out, and return its length."""
    index = length - 1
    shortened = False
    while index >= 0:
        # Without moves into gaps a card moves only once, so that move is needed.
        if line[index] >= INTO_GAP or start.any_fills_gap:
            count = follow_line(start, line, length, index, spare)
            if count >= 0:
                length, shortened = count, True
                for place in range(count):
                    line[place] = spare[place]
        index = min(index, length) - 1
        if index < 0 and shortened:
            index, shortened = length - 1, False
    return length
