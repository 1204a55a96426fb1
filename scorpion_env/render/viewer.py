"""The render modes of the envs. Pillow and pygame are imported only when they are needed."""

from typing import TYPE_CHECKING, Any

from scorpion_env.core.arrays import Array
from scorpion_env.render.text import draw_text

if TYPE_CHECKING:
    from scorpion_env.render.window import Window

MAX_GAMES_IN_WINDOW = 16


class Viewer:
    def __init__(self, *, show_hidden: bool) -> None:
        self._show_hidden = show_hidden
        self._window: Window | None = None

    def render(self, mode: str, positions: Array, episodes: Array, fps: float) -> tuple[Any, ...] | None:
        """Return a text or an RGB array for each game. In human mode, update the window and return None."""
        games = [positions[index : index + 1] for index in range(len(positions))]
        if mode == "ansi":
            return tuple(draw_text(game, show_hidden=self._show_hidden) for game in games)
        shown = games[:MAX_GAMES_IN_WINDOW] if mode == "human" else games
        images = map(self._draw, shown, episodes["last_action"].tolist())
        if mode == "rgb_array":
            return tuple(images)
        from scorpion_env.render.window import Window

        self._window = self._window or Window()
        self._window.show(images, fps)
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None

    def _draw(self, position: Array, last_action: int) -> Array:
        from scorpion_env.render.image import draw_image

        return draw_image(position, last_action=last_action, show_hidden=self._show_hidden)
