"""Draw a position as a picture. All pictures of a game have one size, so they can be frames of a video."""

import functools
import io
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from scorpion_env._util.records import legal_actions
from scorpion_env.core import calls
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import COLUMNS, DEAL, RANKS, RESERVE, SUITS
from scorpion_env.core.compiler.jit import kernel
from scorpion_env.render import sprites
from scorpion_env.render.text import read_columns
from scorpion_env.text.notation import action_to_text

NO_MOVE = -1

_FELT, _CHALK = "#17613f", "#a9d3bb"
_MARGIN, _PITCH = 16, 88
_BACK_STRIP = 11
_LEGIBLE_STRIP = 15
RESERVE_CORNER = (_MARGIN, _MARGIN)


class Placed(NamedTuple):
    sprite: Array
    x: int
    y: int
    card: int | None = None  # This is set only for a face-up card.


class Geometry(NamedTuple):
    """The measurements of the table in pixels. The defaults are those of the full game."""

    columns: int = COLUMNS
    ranks: int = RANKS

    @classmethod
    def of(cls, position: Array) -> "Geometry":
        return cls(position["columns"].item(), position["ranks"].item())

    @property
    def size(self) -> tuple[int, int]:
        """The width and height. Both are multiples of 16, so that video encoders need no padding."""
        cards_across = max(self.columns, 1 + SUITS)  # The top row holds the reserve and the four suits.
        return 80 * (cards_across + 1), min(400 + 32 * self.ranks, 720)

    @property
    def is_narrow(self) -> bool:
        """Whether the top row has no room for the captions, which then get their own line below it."""
        return self.columns < COLUMNS

    @property
    def columns_top(self) -> int:
        return 188 if self.is_narrow else 156

    def column_left(self, column: int) -> int:
        """Return the left edge of a column. The columns are centred on the table."""
        span = _PITCH * (self.columns - 1) + sprites.WIDTH
        return (self.size[0] - span) // 2 + _PITCH * column


def draw_image(position: Array, *, last_action: int = NO_MOVE, show_hidden: bool = False) -> Array:
    """Return the picture of a position as a new uint8 array `(height, width, 3)`."""
    return paint(lay_out(position, last_action, show_hidden), Geometry.of(position))


def draw_png(position: Array, *, last_action: int = NO_MOVE, show_hidden: bool = False) -> bytes:
    file = io.BytesIO()
    Image.fromarray(draw_image(position, last_action=last_action, show_hidden=show_hidden)).save(file, "PNG")
    return file.getvalue()


def paint(pieces: Iterable[Placed], geometry: Geometry) -> Array:
    return _paint_on(_table(geometry).copy(), pieces)


def _paint_on(pixels: Array, pieces: Iterable[Placed]) -> Array:
    rows = pixels.reshape(len(pixels), -1)
    for sprite, x, y, _ in pieces:
        _blend(rows, sprite, 3 * x, y)
    return pixels


@kernel
def _blend(rows: Array, sprite: Array, left: int, top: int) -> None:
    """Blend a sprite into rows of RGB bytes, and cut off any part that lies past the right or bottom edge."""
    for row in range(min(sprite.shape[1], len(rows) - top)):
        target, colour, opacity = rows[top + row, left:], sprite[0, row], sprite[1, row]
        for index in range(min(len(target), len(colour))):
            alpha = np.uint16(opacity[index])
            # This divides by 255 and rounds, in 16 bits so that each vector instruction handles more bytes.
            mixed = np.uint16(colour[index] * alpha + target[index] * (255 - alpha) + 128)
            target[index] = np.uint16(mixed + (mixed >> 8)) >> 8


def lay_out(position: Array, last_action: int, show_hidden: bool) -> list[Placed]:
    """Return every sprite on the table and its place, in drawing order."""
    geometry = Geometry.of(position)
    pieces = [*_reserve(position, last_action, show_hidden), *_finished(position, geometry)]
    pieces += _captions(position, geometry, last_action)
    for column, (face_down, face_up) in enumerate(read_columns(position)):
        first_lit = _first_moved_row(position, column, len(face_down + face_up), last_action)
        pieces += _column(geometry, column, face_down, face_up, first_lit, show_hidden)
    return pieces


def _centred(sprite: Array, x: int, y: int) -> Placed:
    height, width = sprite.shape[1], sprite.shape[2] // 3
    return Placed(sprite, x - width // 2, y - height // 2)


@functools.cache
def _table(geometry: Geometry) -> Array:
    pieces = []
    for column in range(geometry.columns):
        x, y = geometry.column_left(column), geometry.columns_top
        pieces.append(_centred(sprites.label(str(column + 1), 13, _CHALK), x + sprites.WIDTH // 2, y - 11))
        pieces.append(Placed(sprites.slot(), x, y))
    return _paint_on(np.array(Image.new("RGB", geometry.size, _FELT)), pieces)


def _reserve(position: Array, last_action: int, show_hidden: bool) -> Iterator[Placed]:
    x, y = RESERVE_CORNER
    if not position["undealt"].item():
        yield Placed(sprites.slot(lit=last_action == DEAL), x, y)
    elif show_hidden:
        for index, card in enumerate(position[0].reserve.tolist()):
            yield Placed(sprites.tag(card, 34), x, y + 39 * index)
    else:
        for index in range(RESERVE):
            yield Placed(sprites.back(), x + 5 * index, y)


def _finished(position: Array, geometry: Geometry) -> Iterator[Placed]:
    ranks, last_left = geometry.ranks, geometry.size[0] - _MARGIN - sprites.WIDTH
    finished, lifted = calls.finished(position), position["lifted"].item()
    for suit in range(SUITS):
        x = last_left - _PITCH * (SUITS - 1 - suit)
        yield Placed(sprites.slot(suit, lit=bool(finished >> suit & 1)), x, _MARGIN)
        if lifted >> suit & 1:
            for index, card in enumerate(range(RANKS * (suit + 1) - ranks, RANKS * (suit + 1))):
                yield Placed(sprites.face(card), x, _MARGIN - 2 * (3 * index // (ranks - 1)), card)


def _captions(position: Array, geometry: Geometry, last_action: int) -> Iterator[Placed]:
    if geometry.is_narrow:
        title_at, move_at, ending_at = (48, 150), (122, 148), (geometry.size[0] - 100, 148)
    else:
        title_at, move_at, ending_at = (192, 42), (192, 68), (192, 104)
    if last_action != NO_MOVE:
        yield _centred(sprites.label("last move", 13, _CHALK), *title_at)
        yield _centred(sprites.label(action_to_text(last_action), 26, "white"), *move_at)
    if not legal_actions(position):
        ending = "Won!" if calls.won(position) else "No move left"
        yield _centred(sprites.label(ending, 22, sprites.GOLD), *ending_at)


def _first_moved_row(position: Array, column: int, height: int, last_action: int) -> int:
    """Return the row of the first card that the last move added to a column, or the column's height."""
    if last_action == DEAL:
        # A dealt card may have finished its suit and been removed, which the position does not record.
        return height - 1 if column < RESERVE and not position["lifted"].item() else height
    card = last_action // COLUMNS
    if last_action != NO_MOVE and position["column_of"].item(card) == column:
        return int(position["row_of"].item(card))
    return height


def _column(
    geometry: Geometry, column: int, face_down: bytes, face_up: bytes, first_lit: int, show_hidden: bool
) -> Iterator[Placed]:
    cards, hidden = face_down + face_up, len(face_down)
    backs = 0 if show_hidden else hidden
    x, y = geometry.column_left(column), geometry.columns_top
    back_strip, strip = _strips(backs, len(cards) - backs, room=geometry.size[1] - y - 8)
    for row, card in enumerate(cards):
        if row < backs:
            yield Placed(sprites.back(), x, y)
        elif row < hidden:
            yield Placed(sprites.face(card, strip, face_down=True), x, y)
        else:
            index = sprites.STRIP if row == len(cards) - 1 else strip
            yield Placed(sprites.face(card, index, lit=row >= first_lit), x, y, card)
        y += back_strip if row < backs else strip


def _strips(backs: int, faces: int, room: int) -> tuple[int, int]:
    """Return the visible height in pixels of each covered face-down card and each covered face-up card.

    To keep the labels legible in a long column, the face-down cards are squeezed first, and then the last
    card is allowed to run off the table.
    """
    covered = max(faces - 1, 1)
    if backs * _BACK_STRIP + covered * sprites.STRIP + sprites.HEIGHT <= room:
        return _BACK_STRIP, sprites.STRIP
    back_strip = _BACK_STRIP // 2
    room -= backs * back_strip
    whole, cut_off = (room - sprites.HEIGHT) // covered, (room - sprites.STRIP // 2 - 4) // covered
    return back_strip, min(sprites.STRIP, max(whole, min(cut_off, _LEGIBLE_STRIP)))
