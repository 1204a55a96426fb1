"""Draw a position as text for a terminal."""

from itertools import zip_longest

from scorpion_env.core import calls
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import COLUMNS, DECK, NO_CARD, RANKS, SUITS
from scorpion_env.text.notation import card_to_text, suit_name

_HEADINGS = [f"  {column + 1} " for column in range(COLUMNS)]
_FACE_UP = [f" {card_to_text(card)} " for card in range(DECK)]
_EXPOSED = [f"<{card_to_text(card)}>" for card in range(DECK)]
_CONCEALED = [" ?? "] * NO_CARD  # The last entry is for FACE_DOWN, which a view holds.


def draw_text(position: Array, *, show_hidden: bool = False) -> str:
    """Draw the columns side by side, with `??` for each hidden card."""
    face_down = _EXPOSED if show_hidden else _CONCEALED
    reserve = "dealt"
    if position["undealt"].item():
        reserve = " ".join([face_down[card].strip() for card in position["reserve"].tobytes()])
    suits = calls.finished(position)
    finished = ", ".join([suit_name(RANKS * suit) for suit in range(SUITS) if suits >> suit & 1])
    columns = [
        [heading] + [face_down[card] for card in hidden] + [_FACE_UP[card] for card in face_up]
        for heading, (hidden, face_up) in zip(_HEADINGS, read_columns(position), strict=False)
    ]
    table = "\n".join([" ".join(cells).rstrip() for cells in zip_longest(*columns, fillvalue="    ")])
    return f"Reserve: {reserve}    Finished: {finished or 'none'}\n{table}\n"


def read_columns(position: Array) -> list[tuple[bytes, bytes]]:
    """Return the face-down cards and the face-up cards of each column, with one byte for each card."""
    # Python reads bytes many times faster than it reads the elements of a record.
    cards = position["cards"].tobytes()
    starts = range(0, DECK * position["columns"].item(), DECK)
    sizes = zip(starts, position["hidden"].tobytes(), position["height"].tobytes(), strict=False)
    return [
        (cards[start : start + hidden], cards[start + hidden : start + height])
        for start, hidden, height in sizes
    ]
