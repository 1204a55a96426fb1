"""Reading a GAME argument, which is a deal number, `pysol:N` or a file that holds a position."""

import contextlib
import re

from scorpion_env import Game, PositionError, Rules, View
from scorpion_env._util.files import read_text

_MAX_POSITION_BYTES = 64 * 1024


def names_deal(argument: str) -> bool:
    """Return whether the argument is a deal rather than a file. A file named `7` is written as `./7`."""
    return bool(re.fullmatch(r"\s*(-?[0-9]+\s*|pysol\s*:.*)", argument, re.IGNORECASE))


def read_game(argument: str, rules: Rules) -> Game:
    """Return the game that the argument names. A file must name every card."""
    return Game.deal(argument, rules=rules) if names_deal(argument) else Game.load(argument, rules=rules)


def read_view(argument: str, rules: Rules) -> View:
    """Return the position that the argument names, without its hidden cards."""
    return read_game(argument, rules).view() if names_deal(argument) else View.load(argument, rules=rules)


def read_game_or_view(argument: str, rules: Rules) -> Game | View:
    """Return a game if the argument names every card, and otherwise a view."""
    if names_deal(argument):
        return Game.deal(argument, rules=rules)
    text = read_text(argument, _MAX_POSITION_BYTES)  # The file may be a pipe, so it is read only once.
    with contextlib.suppress(PositionError):
        return Game.from_text(text, rules=rules)
    try:
        return View.from_text(text, rules=rules)
    except PositionError as error:
        raise PositionError(f"{argument}: {error}") from None
