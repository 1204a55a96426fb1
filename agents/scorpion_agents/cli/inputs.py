"""What a GAME argument means."""

import re

from scorpion_env import Game, Rules, View


def names_deal(argument: str) -> bool:
    """Whether a GAME is a deal. Write `./7` for a file of that name."""
    return bool(re.fullmatch(r"\s*(-?[0-9]+\s*|pysol\s*:.*)", argument, re.IGNORECASE))


def read_game(argument: str, rules: Rules) -> Game:
    return (Game.deal if names_deal(argument) else Game.load)(argument, rules=rules)


def read_view(argument: str, rules: Rules) -> View:
    return (
        Game.deal(argument, rules=rules).view() if names_deal(argument) else View.load(argument, rules=rules)
    )
