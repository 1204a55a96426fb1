"""Positions and games as text and pictures. Pillow loads when it is first needed."""

from scorpion_env.core.arrays import Array
from scorpion_env.errors import InputError, brief, true_or_false
from scorpion_env.game import Game
from scorpion_env.render.text import draw_text
from scorpion_env.replay import Replay
from scorpion_env.view import View

__all__ = ["to_gif", "to_png", "to_table"]


def to_table(position: Game | View, *, show_hidden: bool = False) -> str:
    """The columns side by side, as plain text. `show_hidden` names a `Game`'s face-down cards."""
    return draw_text(_record(position, show_hidden), show_hidden=show_hidden)


def to_png(position: Game | View, *, show_hidden: bool = False) -> bytes:
    """A picture, as the bytes of a PNG file. `show_hidden` shows a `Game`'s face-down cards."""
    from scorpion_env.render.image import draw_png

    return draw_png(_record(position, show_hidden), show_hidden=show_hidden)


def to_gif(replay: Replay, *, show_hidden: bool = False) -> bytes:
    """An animation of the moves, as the bytes of a GIF file. `show_hidden` shows the face-down cards."""
    from scorpion_env.render.animation import draw_gif

    if not isinstance(replay, Replay):
        raise InputError(f"a GIF is drawn from a Replay, not {brief(replay)}")
    return draw_gif(replay, show_hidden=true_or_false("show_hidden", show_hidden))


def _record(position: Game | View, show_hidden: bool) -> Array:
    if not isinstance(position, Game | View):
        raise InputError(f"a picture is drawn from a Game or a View, not {brief(position)}")
    if true_or_false("show_hidden", show_hidden) and isinstance(position, View):
        raise InputError("a View has no hidden cards to show")
    return position._position
