"""Draw a replay as an animated GIF."""

import functools
import itertools
from collections.abc import Iterator

import numpy as np
from PIL import GifImagePlugin, Image

from scorpion_env.core.cards import DEAL, DECK
from scorpion_env.errors import InputError
from scorpion_env.render import sprites
from scorpion_env.render.image import NO_MOVE, RESERVE_CORNER, Geometry, Placed, lay_out, paint
from scorpion_env.replay import Replay

# The changed part of every frame, which is up to 0.5 MB, is held until the file is written.
MAX_GIF_MOVES = 500
_MAX_SLIDING_MOVES = 100

_SLIDE = (0.3, 0.7)  # The cards have moved this share of the way in each intermediate frame.
_SLIDE_MS, _MOVE_MS, _FIRST_MS, _LAST_MS = 60, 480, 1200, 3000
_COLOURS = 63
_TRANSPARENT = _COLOURS  # This is the first index that the palette does not use.
_TRAILER = b";"  # This byte ends a GIF file.


def draw_gif(replay: Replay, *, show_hidden: bool = False) -> bytes:
    if len(replay.actions) > MAX_GIF_MOVES:
        raise InputError(f"a GIF shows at most {MAX_GIF_MOVES} moves, not {len(replay.actions):,}")
    images, corners, durations = _changes(replay, show_hidden)
    durations[-1] = _LAST_MS
    # `Image.save` can find the changes too, but it takes several times as long.
    chunks, _ = GifImagePlugin.getheader(images[0], info={"loop": 0})
    chunks += GifImagePlugin.getdata(images[0], duration=durations[0])
    for image, corner, duration in zip(images[1:], corners[1:], durations[1:], strict=True):
        chunks += GifImagePlugin.getdata(
            image, corner, duration=duration, transparency=_TRANSPARENT, include_color_table=True
        )
    return b"".join([*chunks, _TRAILER])


def _changes(replay: Replay, show_hidden: bool) -> tuple[list[Image.Image], list[tuple[int, int]], list[int]]:
    """Return the part of each frame that has changed, its top left corner, and its duration in milliseconds.

    A pixel that has not changed is transparent, and a frame with no change extends the one before it.
    """
    geometry, before = Geometry.of(replay.start()._position), np.array(_TRANSPARENT)
    images, corners, durations = [], [], list[int]()
    for pieces, milliseconds in _frames(replay, show_hidden):
        image = Image.fromarray(paint(pieces, geometry)).quantize(
            palette=_palette(), dither=Image.Dither.NONE
        )
        indices = np.asarray(image)
        changed, before = indices != before, indices
        if box := Image.fromarray(changed).getbbox():
            image.paste(_TRANSPARENT, mask=Image.fromarray(~changed))
            images.append(image.crop(box))
            corners.append(box[:2])
            durations.append(0)
        durations[-1] += milliseconds
    return images, corners, durations


def _frames(replay: Replay, show_hidden: bool) -> Iterator[tuple[list[Placed], int]]:
    game = replay.start()
    before = lay_out(game._position, NO_MOVE, show_hidden)
    yield before, _FIRST_MS
    for action in replay.actions:
        game.play(action)
        after = lay_out(game._position, action, show_hidden)
        if len(replay.actions) <= _MAX_SLIDING_MOVES:
            yield from ((_between(before, after, action, share), _SLIDE_MS) for share in _SLIDE)
        yield after, _MOVE_MS
        before = after


def _between(before: list[Placed], after: list[Placed], action: int, share: float) -> list[Placed]:
    """Return a frame between two positions, with the moving cards part of the way there and on top."""
    origins = {piece.card: (piece.x, piece.y) for piece in before if piece.card is not None}
    resting, travelling = [], []
    for piece in after:
        x, y = RESERVE_CORNER if action == DEAL else (piece.x, piece.y)
        x, y = (piece.x, piece.y) if piece.card is None else origins.get(piece.card, (x, y))
        if x == piece.x and abs(y - piece.y) < sprites.HEIGHT:  # At most, the column's spacing changed.
            resting.append(piece)
        else:
            travelling.append(
                piece._replace(x=round(x + share * (piece.x - x)), y=round(y + share * (piece.y - y)))
            )
    return resting + sorted(travelling, key=lambda piece: piece.y)


@functools.cache
def _palette() -> Image.Image:
    """Build one palette for all frames, so that still cards do not flicker and compress well."""
    samples = [sprites.back(), sprites.slot(0), sprites.slot(0, lit=True), sprites.label("Won", 40, "white")]
    for card in range(0, DECK, 3):
        samples += [sprites.face(card), sprites.face(card, lit=card % 2 == 0, face_down=card % 2 == 1)]
    corners = itertools.product(range(0, 640, sprites.WIDTH), range(0, 672, sprites.HEIGHT))
    pieces = (Placed(sample, *corner) for sample, corner in zip(samples, corners, strict=False))
    return Image.fromarray(paint(pieces, Geometry())).quantize(_COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=3)
