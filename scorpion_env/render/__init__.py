"""Draw positions and games as text and pictures. Pillow is imported only when it is needed."""

from scorpion_env.core.arrays import Array
from scorpion_env.errors import InputError, brief, true_or_false
from scorpion_env.game import Game
from scorpion_env.render.text import draw_text
from scorpion_env.replay import Replay
from scorpion_env.view import View

__all__ = ["to_gif", "to_png", "to_table"]


def to_table(position: Game | View, *, show_hidden: bool = False) -> str:
    """Draw a position as plain text, with the columns side by side.

    Args:
        position: The game or view to draw.
        show_hidden: Whether to show the face-down cards and the reserve.

    Returns:
        The drawing, with `??` for each card that is not shown.

    Raises:
        InputError: If `show_hidden` is true for a `View`, which has no hidden cards.
    """
    return draw_text(_record(position, show_hidden), show_hidden=show_hidden)


def to_png(position: Game | View, *, show_hidden: bool = False) -> bytes:
    """Draw a position as a picture.

    Args:
        position: The game or view to draw.
        show_hidden: Whether to show the face-down cards and the reserve.

    Returns:
        The content of a PNG file. Its size depends only on the rules: the full game is 640 pixels wide and
        720 high, and a smaller game has a smaller picture.

    Raises:
        InputError: If `show_hidden` is true for a `View`, which has no hidden cards.
    """
    from scorpion_env.render.image import draw_png

    return draw_png(_record(position, show_hidden), show_hidden=show_hidden)


def to_gif(replay: Replay, *, show_hidden: bool = False) -> bytes:
    """Draw a replay as an animation. The cards slide between positions in games of up to 100 moves.

    Args:
        replay: The game to draw.
        show_hidden: Whether to show the face-down cards and the reserve.

    Returns:
        The content of a GIF file.

    Raises:
        InputError: If the replay has more than 500 moves.
    """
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
