"""The card artwork, as SVG outlines in a 100 by 100 box. The pictures and the browser game both use it."""

from typing import NamedTuple

from scorpion_env.core.cards import ACE, RANKS

RANK_LABELS = ("A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K")

_STEM = "C55 82 59 91 68 98 L32 98 C41 91 45 82 46 68"
SUIT_OUTLINES = (
    "M50 1 C63 1 72 11 72 23 C72 31 68 38 59 46 C66 40 71 37 78 37 C90 37 99 47 99 59 C99 71 90 81 77 81 "
    f"C67 81 59 76 54 68 {_STEM} C41 76 33 81 23 81 C10 81 1 71 1 59 C1 47 10 37 22 37 C29 37 34 40 41 46 "
    "C32 38 28 31 28 23 C28 11 37 1 50 1 Z",
    "M50 0 C61 18 74 35 90 50 C74 65 61 82 50 100 C39 82 26 65 10 50 C26 35 39 18 50 0 Z",
    "M50 97 C42 82 2 57 2 30 C2 14 14 4 27 4 C38 4 47 12 50 23 C53 12 62 4 73 4 C86 4 98 14 98 30 "
    "C98 57 58 82 50 97 Z",
    f"M50 0 C58 17 92 38 92 60 C92 73 83 80 73 80 C65 80 58 76 54 68 {_STEM} C42 76 35 80 27 80 "
    "C17 80 8 73 8 60 C8 38 42 17 50 0 Z",
)

PAPER = "#fffdf7"
BLACK = "#1b2230"
RED = "#c8202f"
SUIT_COLOURS = (BLACK, RED, RED, BLACK)
_PANEL, _GOLD, _SKIN, _GREY, _BROWN = "#f6ebcb", "#dfa321", "#f3c9a1", "#aab0ba", "#7a4526"


class Mark(NamedTuple):
    """A filled outline. It is scaled about the centre of the box, and the centre is then moved to (x, y)."""

    outline: str
    colour: str
    x: float = 50
    y: float = 50
    scale: float = 1  # A negative scale turns the outline upside down.


def _pairs(*heights: int) -> list[tuple[int, int]]:
    return [(x, y) for y in heights for x in (26, 74)]


_PIPS = {
    2: [(50, 20), (50, 80)],
    3: [(50, 17), (50, 50), (50, 83)],
    4: _pairs(20, 80),
    5: [*_pairs(18, 82), (50, 50)],
    6: _pairs(17, 50, 83),
    7: [*_pairs(17, 50, 83), (50, 33)],
    8: [*_pairs(17, 50, 83), (50, 33), (50, 67)],
    9: [*_pairs(14, 38, 62, 86), (50, 50)],
    10: [*_pairs(14, 38, 62, 86), (50, 26), (50, 74)],
}


def card_art(card: int) -> list[Mark]:
    """Return the shapes below a card's rank and suit label, in drawing order."""
    suit, rank = divmod(card, RANKS)
    outline, colour = SUIT_OUTLINES[suit], SUIT_COLOURS[suit]
    if rank == ACE:
        return [Mark(outline, colour, y=46, scale=0.62)]
    if pips := _PIPS.get(rank + 1):
        size = 0.21 if len(pips) > 8 else 0.24 if len(pips) > 6 else 0.28
        return [Mark(outline, colour, x, y, -size if y > 50 else size) for x, y in pips]
    return [*_portrait(RANK_LABELS[rank], colour), Mark(outline, PAPER, y=87, scale=0.16)]


def _portrait(label: str, colour: str) -> list[Mark]:
    panel = Mark("M14 1 L86 1 C90 1 92 3 92 7 L92 98 L8 98 L8 7 C8 3 10 1 14 1 Z", _PANEL)
    robe = Mark("M13 98 C13 76 28 66 50 66 C72 66 87 76 87 98 Z", colour)
    collar = Mark("M30 69 C36 65 64 65 70 69 C64 80 36 80 30 69 Z", _GOLD)
    head = [_oval(50, 65, 6, 7, _SKIN), _oval(50, 46, 14, 17, _SKIN)]
    eyes = [_oval(x, 45, 1.6, 1.9, BLACK) for x in (44, 56)]
    if label == "K":
        hair = _oval(50, 46, 19, 18, _GREY)
        beard = "M35 48 C35 64 43 72 50 76 C57 72 65 64 65 48 C62 56 56 52 50 52 C44 52 38 56 35 48 Z"
        crown = Mark("M33 37 L27 12 L40 23 L50 6 L60 23 L73 12 L67 37 Z", _GOLD)
        features = [Mark(beard, _GREY), _oval(50, 57, 3.5, 1.3, _BROWN), crown, _oval(50, 29, 3, 3, colour)]
    elif label == "Q":
        hair = Mark("M50 23 C28 23 31 48 23 70 C36 78 64 78 77 70 C69 48 72 23 50 23 Z", _BROWN)
        tiara = Mark("M36 34 L32 18 L43 25 L50 13 L57 25 L68 18 L64 34 C56 31 44 31 36 34 Z", _GOLD)
        pearls = [_oval(x, y, 3, 3, colour) for x, y in ((32, 16), (50, 11), (68, 16))]
        features = [_oval(50, 55, 3.5, 1.8, RED), tiara, *pearls]
    else:
        hair = Mark("M33 34 L67 34 C68 44 68 52 71 59 L29 59 C32 52 32 44 33 34 Z", _GOLD)
        feather = Mark("M56 26 C60 11 73 5 86 7 C82 19 72 27 56 26 Z", _GOLD)
        cap = Mark("M32 38 C22 26 40 18 53 20 C68 21 76 30 68 38 C58 35 42 35 32 38 Z", colour)
        features = [_oval(50, 55, 3.5, 1.1, _BROWN), feather, cap]
    return [panel, hair, robe, collar, *head, *eyes, *features]


def _oval(x: float, y: float, across: float, down: float, colour: str) -> Mark:
    left, right, top, bottom = x - across, x + across, y - 4 * down / 3, y + 4 * down / 3
    return Mark(
        f"M{left:g} {y:g} C{left:g} {top:g} {right:g} {top:g} {right:g} {y:g} "
        f"C{right:g} {bottom:g} {left:g} {bottom:g} {left:g} {y:g} Z",
        colour,
    )
