"""The window of `render_mode="human"`."""

import math
import os
import time
from collections.abc import Iterable

from gymnasium.error import DependencyNotInstalled
from PIL import Image

from scorpion_env.core.arrays import Array

try:
    import pygame
except ImportError as error:
    raise DependencyNotInstalled(
        "render_mode='human' needs the 'window' extra; in the project's folder run: pip install \".[window]\""
    ) from error

_LARGEST = (1280, 760)


class Window:
    """A pygame window. It stores no pygame object, so an env that has rendered can still be pickled."""

    def __init__(self) -> None:
        self._shown_at = -math.inf
        self._dismissed = False

    def show(self, images: Iterable[Array], fps: float) -> None:
        """Show the images side by side. Once the user closes the window, this does nothing."""
        if self._dismissed:
            return
        sheet = _tiled([Image.fromarray(pixels) for pixels in images])
        # With SDL's signal handlers, SIGTERM would close the window but not stop the process.
        os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
        pygame.display.init()
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != sheet.size:
            screen = pygame.display.set_mode(sheet.size)
            pygame.display.set_caption("Scorpion")
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self._dismissed = True
            self.close()
            return
        time.sleep(min(max(self._shown_at + 1 / fps - time.time(), 0), 1 / fps))
        screen.blit(pygame.image.frombytes(sheet.tobytes(), sheet.size, "RGB"), (0, 0))
        pygame.display.flip()
        self._shown_at = time.time()

    def close(self) -> None:
        pygame.display.quit()


def _tiled(images: list[Image.Image]) -> Image.Image:
    """Arrange the images in the grid that shows them at the largest size."""
    width, height = images[0].size

    def scale(across: int) -> float:
        return min(
            1, _LARGEST[0] / (across * width), _LARGEST[1] / (math.ceil(len(images) / across) * height)
        )

    across = max(range(1, len(images) + 1), key=scale)
    tile = (int(width * scale(across)), int(height * scale(across)))
    sheet = Image.new("RGB", (across * tile[0], math.ceil(len(images) / across) * tile[1]))
    for index, image in enumerate(images):
        row, place = divmod(index, across)
        sheet.paste(image.resize(tile, Image.Resampling.LANCZOS), (place * tile[0], row * tile[1]))
    return sheet
