"""Draw a position as a picture. All pictures have the same size, so they can be frames of a video."""

import functools
import io
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from PIL import Image

from scorpion_env._util.records import legal_actions
from scorpion_env.core import calls
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import COLUMNS, DEAL, KING, RANKS, RESERVE, SUITS
from scorpion_env.render import sprites
from scorpion_env.text.notation import action_to_text

SIZE = (640, 720)  # Video encoders need no padding for multiples of 16.
NO_MOVE = -1

_FELT, _CHALK = "#17613f", "#a9d3bb"
_MARGIN, _PITCH = 16, 88
_COLUMNS_TOP = 156
_ROOM = SIZE[1] - _COLUMNS_TOP - 8
_BACK_STRIP = 11
_LEGIBLE_STRIP = 15


class Placed(NamedTuple):
    sprite: Image.Image
    x: int
    y: int
    card: int | None = None  # This is set only for a face-up card.


def draw_image(position: Array, *, last_action: int = NO_MOVE, show_hidden: bool = False) -> Image.Image:
    return paint(lay_out(position, last_action, show_hidden))


def draw_png(position: Array, *, last_action: int = NO_MOVE, show_hidden: bool = False) -> bytes:
    file = io.BytesIO()
    draw_image(position, last_action=last_action, show_hidden=show_hidden).save(file, "PNG")
    return file.getvalue()


def paint(pieces: Iterable[Placed]) -> Image.Image:
    image = _table().copy()
    for piece in pieces:
        image.paste(piece.sprite, (piece.x, piece.y), piece.sprite)
    return image


def lay_out(position: Array, last_action: int, show_hidden: bool) -> list[Placed]:
    """Return every sprite on the table and its place, in drawing order."""
    pieces = [*_reserve(position, last_action, show_hidden), *_finished(position)]
    pieces += _captions(position, last_action)
    for column in range(COLUMNS):
        pieces += _column(position, column, _first_moved_row(position, column, last_action), show_hidden)
    return pieces


def reserve_corner() -> tuple[int, int]:
    return _left(0), _MARGIN


def _left(column: int) -> int:
    return _MARGIN + _PITCH * column


def _centred(sprite: Image.Image, x: int, y: int) -> Placed:
    return Placed(sprite, x - sprite.width // 2, y - sprite.height // 2)


@functools.cache
def _table() -> Image.Image:
    image = Image.new("RGB", SIZE, _FELT)
    pieces = []
    for column in range(COLUMNS):
        number = sprites.label(str(column + 1), 13, _CHALK)
        pieces.append(_centred(number, _left(column) + sprites.WIDTH // 2, _COLUMNS_TOP - 11))
        pieces.append(Placed(sprites.slot(), _left(column), _COLUMNS_TOP))
    for piece in pieces:
        image.paste(piece.sprite, (piece.x, piece.y), piece.sprite)
    return image


def _reserve(position: Array, last_action: int, show_hidden: bool) -> Iterator[Placed]:
    x, y = reserve_corner()
    if not position[0].undealt:
        yield Placed(sprites.slot(lit=last_action == DEAL), x, y)
    elif show_hidden:
        for index, card in enumerate(position[0].reserve.tolist()):
            yield Placed(sprites.tag(card, 34), x, y + 39 * index)
    else:
        for index in range(RESERVE):
            yield Placed(sprites.back(), x + 5 * index, y)


def _finished(position: Array) -> Iterator[Placed]:
    for suit in range(SUITS):
        x = _left(COLUMNS - SUITS + suit)
        yield Placed(sprites.slot(suit, lit=bool(calls.finished(position) >> suit & 1)), x, _MARGIN)
        if position[0].lifted >> suit & 1:
            for rank in range(RANKS):
                card = RANKS * suit + rank
                yield Placed(sprites.face(card), x, _MARGIN - 2 * (3 * rank // KING), card)


def _captions(position: Array, last_action: int) -> Iterator[Placed]:
    middle = (_left(1) + _left(3)) // 2
    if last_action != NO_MOVE:
        yield _centred(sprites.label("last move", 13, _CHALK), middle, 42)
        yield _centred(sprites.label(action_to_text(last_action), 26, "white"), middle, 68)
    if not legal_actions(position):
        ending = "Won!" if calls.won(position) else "No move left"
        yield _centred(sprites.label(ending, 22, sprites.GOLD), middle, 104)


def _first_moved_row(position: Array, column: int, last_action: int) -> int:
    """Return the row of the first card that the last move added to a column, or the column's height."""
    record = position[0]
    height = int(record.height[column])
    if last_action == DEAL:
        # A dealt Ace may have finished its suit and been removed, which the position does not record.
        return height - 1 if column < RESERVE and not record.lifted else height
    card = last_action // COLUMNS
    if last_action != NO_MOVE and record.column_of[card] == column:
        return max(int(record.row_of[card]), int(record.hidden[column]))
    return height


def _column(position: Array, column: int, first_lit: int, show_hidden: bool) -> Iterator[Placed]:
    record = position[0]
    cards, hidden = record.cards[column, : record.height[column]].tolist(), int(record.hidden[column])
    backs = 0 if show_hidden else hidden
    back_strip, strip = _strips(backs, len(cards) - backs)
    x, y = _left(column), _COLUMNS_TOP
    for row, card in enumerate(cards):
        if row < backs:
            yield Placed(sprites.back(), x, y)
        elif row < hidden:
            yield Placed(sprites.face(card, strip, face_down=True), x, y)
        else:
            index = sprites.STRIP if row == len(cards) - 1 else strip
            yield Placed(sprites.face(card, index, lit=row >= first_lit), x, y, card)
        y += back_strip if row < backs else strip


def _strips(backs: int, faces: int) -> tuple[int, int]:
    """Return the visible height in pixels of each covered face-down card and each covered face-up card.

    To keep the labels legible in a long column, the face-down cards are squeezed first, and then the last
    card is allowed to run off the table.
    """
    covered = max(faces - 1, 1)
    if backs * _BACK_STRIP + covered * sprites.STRIP + sprites.HEIGHT <= _ROOM:
        return _BACK_STRIP, sprites.STRIP
    back_strip = _BACK_STRIP // 2
    room = _ROOM - backs * back_strip
    whole, cut_off = (room - sprites.HEIGHT) // covered, (room - sprites.STRIP // 2 - 4) // covered
    return back_strip, min(sprites.STRIP, max(whole, min(cut_off, _LEGIBLE_STRIP)))
