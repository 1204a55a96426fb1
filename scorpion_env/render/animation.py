"""Draw a replay as an animated GIF."""

import io
import itertools
from collections.abc import Iterator

from PIL import Image

from scorpion_env.core.cards import DEAL, DECK
from scorpion_env.errors import InputError
from scorpion_env.render import sprites
from scorpion_env.render.image import NO_MOVE, RESERVE_CORNER, Geometry, Placed, lay_out, paint
from scorpion_env.replay import Replay

# Pillow holds every frame, at 0.5 MB each, until the file is written.
MAX_GIF_MOVES = 500
_MAX_SLIDING_MOVES = 100

_SLIDE = (0.3, 0.7)  # The cards have moved this share of the way in each intermediate frame.
_SLIDE_MS, _MOVE_MS, _FIRST_MS, _LAST_MS = 60, 480, 1200, 3000
_COLOURS = 63


def draw_gif(replay: Replay, *, show_hidden: bool = False) -> bytes:
    if len(replay.actions) > MAX_GIF_MOVES:
        raise InputError(f"a GIF shows at most {MAX_GIF_MOVES} moves, not {len(replay.actions):,}")
    frames = list(_frames(replay, show_hidden))
    durations = [milliseconds for _, milliseconds in frames[:-1]] + [_LAST_MS]
    palette, geometry = _palette(), Geometry.of(replay.start()._position)
    images = (
        paint(pieces, geometry).quantize(palette=palette, dither=Image.Dither.NONE) for pieces, _ in frames
    )
    file = io.BytesIO()
    next(images).save(file, "GIF", save_all=True, append_images=images, duration=durations, loop=0)
    return file.getvalue()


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


def _palette() -> Image.Image:
    """Build one palette for all frames, so that still cards do not flicker and compress well."""
    samples = [sprites.back(), sprites.slot(0), sprites.slot(0, lit=True), sprites.label("Won", 40, "white")]
    for card in range(0, DECK, 3):
        samples += [sprites.face(card), sprites.face(card, lit=card % 2 == 0, face_down=card % 2 == 1)]
    corners = itertools.product(range(0, 640, sprites.WIDTH), range(0, 672, sprites.HEIGHT))
    pieces = (Placed(sample, *corner) for sample, corner in zip(samples, corners, strict=False))
    return paint(pieces, Geometry()).quantize(_COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=3)
