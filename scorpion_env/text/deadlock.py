"""Explain a deadlock in words."""

import numpy as np

from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import COLUMNS, DECK, KING, RANKS
from scorpion_env.core.search.calls import find_stuck_cards
from scorpion_env.text.notation import card_to_text

_NAMES = [card_to_text(card) for card in range(DECK)]


def explain_deadlock(position: Array) -> str | None:
    """Return why the deadlock test proves a position or a view lost, or None if it does not."""
    found = np.empty(1, np.int64)
    find_stuck_cards(position, found)
    bits = int(found[0])
    if not bits:
        return None
    record = position[0]
    hidden: list[int] = record.hidden.tolist()
    column_of, row_of, columns = record.column_of.tobytes(), record.row_of.tobytes(), record.cards.tobytes()
    stuck = [card for card in range(DECK) if bits >> card & 1]

    def is_face_down(card: int) -> bool:
        return bool(column_of[card] < COLUMNS and row_of[card] < hidden[column_of[card]])

    def stuck_cover(card: int) -> int | None:
        if column_of[card] >= COLUMNS or row_of[card] == DECK - 1:
            return None
        cover = columns[DECK * column_of[card] + row_of[card] + 1]
        return cover if bits >> cover & 1 else None

    def obstacle(card: int) -> tuple[int | None, str]:
        """Return the stuck card that blocks this card, if any, and a clause that explains it."""
        name, is_king = _NAMES[card], card % RANKS == KING
        if not is_king and (cover := stuck_cover(card + 1)) is not None:
            if cover == card:
                return card, f"{name} lies on the face-down {_NAMES[card + 1]}"
            return cover, f"{name} needs {_NAMES[card + 1]}, which lies under {_NAMES[cover]}"
        if is_face_down(card) and (cover := stuck_cover(card)) is not None:
            return cover, f"{name} is face down under {_NAMES[cover]}"
        if is_king:
            return None, f"{name} can get no empty column, and its suit cannot be finished where it lies"
        return None, f"{name} needs {_NAMES[card + 1]}, which cannot be kept out of {name}'s own pile"

    obstacles = {card: obstacle(card) for card in stuck}
    cycles, dead_ends = [], []
    for card in stuck:
        path = [card]
        while (waits_for := obstacles[path[-1]][0]) is not None and waits_for not in path:
            path.append(waits_for)
        if waits_for == card:
            cycles.append(path)
        elif waits_for is None and len(path) == 1:
            dead_ends.append(card)
    # One cycle of blocked cards proves the loss. Without a cycle, the proof needs all the dead ends,
    # because Kings compete for the empty columns.
    return "; ".join(obstacles[card][1] for card in (min(cycles, key=len) if cycles else dead_ends))
