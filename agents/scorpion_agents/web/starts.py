"""How the page identifies a game. The server stores no games, so each request has the start and the moves."""

import dataclasses
import hashlib
import random
import re
from typing import Annotated

from pydantic import Field

from scorpion_agents._util.settings import Settings
from scorpion_env import Game, InputError, Replay, Rules, action_from_text, solve
from scorpion_env.errors import brief

ShortText = Annotated[str, Field(max_length=200)]

_LAST_DEAL = 2**63 - 1
_NEW_DEALS = range(1, 1_000_000)  # These numbers are short, and are in no benchmark suite.
_TRIES, _POSITIONS_PER_TRY = 2000, 20_000


class Start(Settings):
    """The start of a game: its rules, and exactly one of `deal`, `position` and `served`."""

    rules: ShortText = "scorpion"
    deal: ShortText | None = None  # This is text because JavaScript rounds large integers.
    # The server sends a position only if it came from the player's own link or replay file.
    position: Annotated[str, Field(max_length=1000)] | None = None
    served: ShortText | None = None  # This is a hash of the position that was given on the command line.


@dataclasses.dataclass(frozen=True)
class Opening:
    """The game given on the command line. Its position includes hidden cards, so it stays on the server."""

    rules: Rules | None = None
    deal: int | str | None = None
    position: str | None = None

    def start(self) -> Start | None:
        if self.position is not None:
            return Start(rules=str(self.rules), served=_digest(self.position))
        return None if self.deal is None else Start(rules=str(self.rules), deal=str(self.deal))


class Progress(Settings):
    start: Start
    moves: Annotated[list[ShortText], Field(max_length=Replay.MAX_MOVES)] = Field(default_factory=list)

    def replay(self, opening: Opening) -> Replay:
        start, position = self.start, self.start.position
        if start.served is not None:
            if opening.position is None or start.served != _digest(opening.position):
                raise InputError("this game came from a file that scorpion play no longer has open")
            position = opening.position
        actions = [action_from_text(move) for move in self.moves]
        return Replay(deal=start.deal, position=position, actions=actions, rules=Rules.from_text(start.rules))


def parse_deal(text: str, rules: Rules) -> Replay:
    """Parse a deal that a player typed. The digits may be grouped in threes, as in `1,000`."""
    number = re.sub(r"(?<=[0-9])[,'\s](?=[0-9]{3}(?![0-9]))", "", text.strip().removeprefix("#"))
    try:
        deal = Replay(deal=number).deal
    except InputError:
        kinds = f"a whole number from 0 to {_LAST_DEAL:,}, or a PySolFC game such as pysol:7"
        raise InputError(f"a deal is {kinds}, not {brief(text)}") from None
    return Replay(deal=deal, rules=rules)  # A small deck refuses a PySolFC game with its own message.


def start_of(replay: Replay) -> Start:
    deal = None if replay.deal is None else str(replay.deal)
    return Start(rules=str(replay.rules), deal=deal, position=replay.position)


def random_start(rules: Rules, *, winnable: bool) -> Start:
    for deal in random.sample(_NEW_DEALS, _TRIES):
        game = Game.deal(deal, rules=rules)
        if not winnable or solve(game, max_positions=_POSITIONS_PER_TRY).status == "winnable":
            return Start(rules=str(rules), deal=str(deal))
    raise InputError(f"no winnable deal was found in {_TRIES:,} tries under these rules; try again")


def _digest(position: str) -> str:
    return hashlib.sha256(position.encode()).hexdigest()[:16]
