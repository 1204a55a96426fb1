"""Images of single cards. Each is drawn once at a larger size, and scaled down to smooth its edges.

A sprite is a uint8 array `(2, height, 3 * width)`. Its first plane holds rows of RGB bytes, and its second
plane holds the opacity of each byte, so that a whole row can be blended with vector instructions.
"""

import functools
import re

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import RANKS
from scorpion_env.render.art import PAPER, RANK_LABELS, SUIT_COLOURS, SUIT_OUTLINES, Mark, card_art

WIDTH, HEIGHT = 80, 112
STRIP = 26  # This many pixels at the top of a card hold its rank and suit.
GOLD = "#ffd04d"

_OVERSAMPLING = 4
_RADIUS = 7
_EDGE, _BACK, _LATTICE, _FACE_DOWN_PAPER = "#8d9390", "#23407c", "#5474b8", "#b9c8e8"


@functools.cache
def face(card: int, strip: int = STRIP, *, lit: bool = False, face_down: bool = False) -> Array:
    """Draw a card whose label fits in its top `strip` pixels. A `face_down` card is tinted blue."""
    image, pen = _blank(_FACE_DOWN_PAPER if face_down else "#ffeca8" if lit else PAPER)
    _write_index(pen, card, strip)
    for mark in card_art(card):
        _fill(pen, mark, 1, STRIP + 2, WIDTH - 2)
    return _sprite(image)


@functools.cache
def tag(card: int, height: int) -> Array:
    """Draw only the rank and suit label of a face-down card."""
    image, pen = _blank(_FACE_DOWN_PAPER, height)
    _write_index(pen, card, height)
    return _sprite(image)


@functools.cache
def back() -> Array:
    image, pen = _blank(PAPER)
    pattern = Image.new("RGBA", image.size, _BACK)
    weave = ImageDraw.Draw(pattern)
    for x in range(-image.height, image.width + image.height, 10 * _OVERSAMPLING):
        for lean in (-image.height, image.height):
            weave.line((x, 0, x + lean, image.height), _LATTICE, _OVERSAMPLING)
    inside = Image.new("L", image.size)
    ImageDraw.Draw(inside).rounded_rectangle(_box(4), 4 * _OVERSAMPLING, 255)
    image.paste(pattern, mask=inside)
    for colour, size in ((_BACK, 56), (GOLD, 40), (_BACK, 30), (GOLD, 14)):
        _fill(pen, Mark(SUIT_OUTLINES[1], colour), (WIDTH - size) / 2, (HEIGHT - size) / 2, size)
    return _sprite(image)


@functools.cache
def slot(suit: int | None = None, *, lit: bool = False) -> Array:
    """Draw an empty place on the table, optionally marked with a suit."""
    image = Image.new("RGBA", (WIDTH * _OVERSAMPLING, HEIGHT * _OVERSAMPLING))
    pen, colour = ImageDraw.Draw(image), GOLD if lit else "#ffffff38"
    pen.rounded_rectangle(_box(0), _RADIUS * _OVERSAMPLING, "#00000024", colour, 2 * _OVERSAMPLING)
    if suit is not None:
        _fill(pen, Mark(SUIT_OUTLINES[suit], colour), WIDTH / 2 - 18, HEIGHT / 2 - 18, 36)
    return _sprite(image)


@functools.lru_cache(maxsize=1024)
def label(text: str, size: int, colour: str) -> Array:
    font = ImageFont.load_default(size * _OVERSAMPLING)
    image = Image.new("RGBA", (int(font.getlength(text)) + 4 * _OVERSAMPLING, 3 * size * _OVERSAMPLING // 2))
    middle = (image.width / 2, image.height / 2)
    ImageDraw.Draw(image).text(middle, text, colour, font, "mm", stroke_width=size // 10)
    return _sprite(image)


def _sprite(oversampled: Image.Image) -> Array:
    pixels = np.asarray(oversampled.reduce(_OVERSAMPLING))
    return np.array([pixels[..., :3].reshape(len(pixels), -1), pixels[..., 3].repeat(3, axis=1)])


def _write_index(pen: ImageDraw.ImageDraw, card: int, strip: int) -> None:
    suit, rank = divmod(card, RANKS)
    colour, size = SUIT_COLOURS[suit], min(0.7 * strip + 1, strip - 2)
    middle = (strip + 1) / 2
    font = ImageFont.load_default(1.24 * size * _OVERSAMPLING)  # Pillow's own font needs no system font.
    baseline = (6 * _OVERSAMPLING, (middle + 0.44 * size) * _OVERSAMPLING)
    pen.text(baseline, RANK_LABELS[rank], colour, font, "ls", stroke_width=round(size / 7))
    _fill(pen, Mark(SUIT_OUTLINES[suit], colour), WIDTH - 6 - size, middle - size / 2, size)


def _blank(paper: str, height: int = HEIGHT) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGBA", (WIDTH * _OVERSAMPLING, height * _OVERSAMPLING))
    pen = ImageDraw.Draw(image)
    pen.rounded_rectangle(
        (0, 0, image.width - 1, image.height - 1), _RADIUS * _OVERSAMPLING, paper, _EDGE, _OVERSAMPLING
    )
    return image, pen


def _box(inset: int) -> tuple[int, int, int, int]:
    return (
        inset * _OVERSAMPLING,
        inset * _OVERSAMPLING,
        (WIDTH - inset) * _OVERSAMPLING - 1,
        (HEIGHT - inset) * _OVERSAMPLING - 1,
    )


def _fill(pen: ImageDraw.ImageDraw, mark: Mark, left: float, top: float, size: float) -> None:
    """Draw a mark whose box is `size` pixels wide."""
    in_box = (np.array(_corners(mark.outline)) - 50) * mark.scale + (mark.x, mark.y)
    pen.polygon(((in_box * size / 100 + (left, top)) * _OVERSAMPLING).ravel().tolist(), mark.colour)


@functools.cache
def _corners(outline: str) -> list[list[float]]:
    """Approximate an outline of lines (M, L) and cubic curves (C) by a polygon, as Pillow has no curves."""
    along = np.linspace(0, 1, 13)[1:, None]
    weights = np.array([1, 3, 3, 1]) * along ** np.arange(4) * (1 - along) ** np.arange(3, -1, -1)
    corners: list[list[float]] = []
    for command, numbers in re.findall(r"([MLC])([^A-Z]+)", outline):
        points = np.array(numbers.split(), float).reshape(-1, 2)
        corners += (weights @ np.vstack([corners[-1], points]) if command == "C" else points).tolist()
    return corners
