"""Handlers for the page's requests. These routes are private to the page, and may change in any release."""

import base64
import threading
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from scorpion_agents._util.settings import Settings
from scorpion_agents.web import links, study, table
from scorpion_agents.web.starts import Opening, Progress, ShortText, Start, parse_deal, random_start, start_of
from scorpion_env import InputError, Replay, Rules, card_to_text
from scorpion_env.kernels import DECK
from scorpion_env.render import art

Answer = dict[str, Any]

_POLL_SECONDS = 0.2


class Context(NamedTuple):
    opening: Opening
    abandoned: threading.Event  # This is set when the page stops waiting for the answer.
    hints_ready: threading.Event | None


class Text(Settings):
    text: str


class Upload(Settings):
    """An uploaded file, given either as `text` or as Base64 `content`."""

    text: str = ""
    content: str | None = None
    name: str = "the file"


class NewDeal(Settings):
    rules: ShortText
    number: ShortText | None = None


class Attempt(Progress):
    move: ShortText | None = None


class HintRequest(Progress):
    wait: bool = True  # If this is False, the answer says so when the hint is still being compiled.


class Share(Progress):
    score: links.Score | None = None


class Watch(Progress):
    agent: ShortText


def setup(_: Settings, context: Context) -> Answer:
    opening = context.opening
    start = opening.start()
    return {
        "opening": None if start is None else _to_json(start),
        "rules": None if opening.rules is None else str(opening.rules),
        "agents": study.agent_labels(),
        "suits": art.SUIT_OUTLINES,
        "art": {card_to_text(card): art.card_art(card) for card in range(DECK)},
    }


def new_deal(asked: NewDeal, _: Context) -> Answer:
    rules = Rules.from_text(asked.rules)
    if asked.number is None:
        return _to_json(random_start(rules, winnable=False))
    return _to_json(start_of(parse_deal(asked.number, rules)))


def winnable_deal(asked: NewDeal, _: Context) -> Answer:
    return _to_json(random_start(Rules.from_text(asked.rules), winnable=True))


def show_table(asked: Attempt, context: Context) -> Answer:
    """Describe the table after the moves so far, and after the attempted move if there is one."""
    game = asked.replay(context.opening).end()
    if asked.move is not None:
        if len(asked.moves) == Replay.MAX_MOVES:
            raise InputError(f"a game holds at most {Replay.MAX_MOVES:,} moves")
        game.play(asked.move)
    return table.describe(game.view()) | {"agents": study.agents_for(game.rules)}


def give_hint(asked: HintRequest, context: Context) -> Answer:
    while context.hints_ready is not None and not context.hints_ready.wait(_POLL_SECONDS):
        if not asked.wait or context.abandoned.is_set():
            return {"compiling": True}
    return table.advise(asked.replay(context.opening).end().view())


def share(asked: Share, context: Context) -> Answer:
    return {"link": links.write_link(asked.replay(context.opening), asked.score)}


def open_link(asked: Text, _: Context) -> Answer:
    game, score = links.read_link(asked.text)
    return {"start": _to_json(start_of(game)), "challenge": None if score is None else score.model_dump()}


def download(asked: Progress, context: Context) -> Answer:
    return {"text": asked.replay(context.opening).to_json()}


def watch(asked: Watch, context: Context) -> Answer:
    return study.watch(asked.agent, asked.replay(context.opening), context.abandoned)


def review(asked: Progress, context: Context) -> Answer:
    return study.review(asked.replay(context.opening))


def open_replay(asked: Upload, _: Context) -> Answer:
    if asked.content is None:
        replay = Replay.from_json(asked.text)
    else:
        replay = Replay.from_bytes(_decoded(asked.content), name=asked.name)
    return {"start": _to_json(start_of(replay))} | study.review(replay)


def _decoded(content: str) -> bytes:
    try:
        return base64.b64decode(content, validate=True)
    except ValueError:
        raise InputError("the file's content must be in Base64") from None


def _to_json(start: Start) -> Answer:
    return start.model_dump(exclude_none=True)


class Route(NamedTuple):
    request_type: type[Settings]
    handler: Callable[[Any, Context], Answer]
    pool: Literal["hint", "search"] | None = None  # Only slow routes run in a search pool.


ROUTES = {
    "setup": Route(Settings, setup),
    "new": Route(NewDeal, new_deal),
    "table": Route(Attempt, show_table),
    "share": Route(Share, share),
    "link": Route(Text, open_link),
    "download": Route(Progress, download),
    "hint": Route(HintRequest, give_hint, "hint"),
    "winnable": Route(NewDeal, winnable_deal, "hint"),
    "watch": Route(Watch, watch, "search"),
    "review": Route(Progress, review, "search"),
    "replay": Route(Upload, open_replay, "search"),
}
