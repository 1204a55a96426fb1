"""Read and write the part of a shared link after the `#`. People keep links, so the format never changes."""

import base64
import re
from urllib.parse import parse_qsl, urlencode

from pydantic import Field

from scorpion_agents._util.settings import Settings
from scorpion_agents.web.starts import parse_deal
from scorpion_env import InputError, Replay, Rules
from scorpion_env.errors import brief, unknown

MAX_LINK = 2000
_MAX_SECONDS = 999_999_999
_KEYS = ("deal", "position", "rules", "moves", "seconds")


class Score(Settings):
    moves: int = Field(ge=0, le=Replay.MAX_MOVES)
    seconds: int = Field(ge=0, le=_MAX_SECONDS)


def write_link(game: Replay, score: Score | None) -> str:
    fields: dict[str, object] = {"deal": game.deal}
    if game.position is not None:  # Base64 keeps a player from reading the hidden cards by accident.
        fields = {"position": base64.urlsafe_b64encode(game.position.encode()).decode().rstrip("=")}
    if game.rules != Rules():
        fields["rules"] = game.rules
    return urlencode(fields | (score.model_dump() if score else {}), safe=":,")


def read_link(link: str) -> tuple[Replay, Score | None]:
    """Return the game that a link starts, and the score to beat if it has one."""
    if len(link) > MAX_LINK:
        raise InputError(f"a link may have at most {MAX_LINK:,} characters after the #")
    fields: dict[str, str] = {}
    for key, value in parse_qsl(link, keep_blank_values=True):
        if key not in _KEYS:
            raise unknown("link field", key, _KEYS)
        if key in fields:
            raise InputError(f"the link gives {key} twice")
        fields[key] = value
    if ("deal" in fields) == ("position" in fields):
        raise InputError("a link must name either a deal or a position, as in #deal=7")
    rules = Rules.from_text(fields.get("rules", "scorpion"))
    if "deal" in fields:
        game = parse_deal(fields["deal"], rules)
    else:
        game = Replay(position=_decoded(fields["position"]), rules=rules)
    if "moves" not in fields and "seconds" not in fields:
        return game, None
    moves, seconds = _count(fields, "moves", Replay.MAX_MOVES), _count(fields, "seconds", _MAX_SECONDS)
    return game, Score(moves=moves, seconds=seconds)


def _decoded(code: str) -> str:
    try:
        return base64.b64decode(code + "=" * (-len(code) % 4), "-_", validate=True).decode()
    except ValueError:
        raise InputError("the position in the link is damaged; was all of the link copied?") from None


def _count(fields: dict[str, str], name: str, most: int) -> int:
    text = fields.get(name)
    if text is None:
        raise InputError(f"a score to beat needs both moves and seconds, and {name} is missing")
    if not re.fullmatch(r"[0-9]+", text) or int(text) > most:
        raise InputError(f"the {name} to beat must be a whole number from 0 to {most:,}, not {brief(text)}")
    return int(text)
