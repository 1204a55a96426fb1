"""The requests that the page makes. They are private to it, and may change in any release."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from scorpion_agents.settings import Settings
from scorpion_agents.web import links, study, table
from scorpion_agents.web.starts import Opening, Progress, Start, Word, random_start, start_of
from scorpion_env import InputError, Replay, Rules, card_to_text
from scorpion_env.kernels import DECK
from scorpion_env.render import art

Answer = dict[str, Any]
Lane = Literal["move", "hint", "search"]


class Text(Settings):
    text: str


class NewDeal(Settings):
    rules: Word
    number: Word | None = None


class Attempt(Progress):
    move: Word | None = None


class Share(Progress):
    score: links.Score | None = None


class Watch(Progress):
    agent: Word


def setup(_: Settings, opening: Opening) -> Answer:
    start = opening.start()
    return {
        "opening": None if start is None else _plain(start),
        "rules": None if opening.rules is None else str(opening.rules),
        "agents": study.agent_labels(),
        "suits": art.SUIT_OUTLINES,
        "art": {card_to_text(card): art.card_art(card) for card in range(DECK)},
    }


def new_deal(asked: NewDeal, _: Opening) -> Answer:
    rules = Rules.from_text(asked.rules)
    if asked.number is None:
        return _plain(random_start(rules, winnable=False))
    return _plain(start_of(Replay(deal=asked.number, rules=rules)))


def winnable_deal(asked: NewDeal, _: Opening) -> Answer:
    return _plain(random_start(Rules.from_text(asked.rules), winnable=True))


def show_table(asked: Attempt, opening: Opening) -> Answer:
    """The table after the moves, and after one more if that is allowed."""
    game = asked.replay(opening).end()
    if asked.move is not None:
        if len(asked.moves) == Replay.MAX_MOVES:
            raise InputError(f"a game holds at most {Replay.MAX_MOVES:,} moves")
        game.play(asked.move)
    return table.describe(game.view())


def give_hint(asked: Progress, opening: Opening) -> Answer:
    return table.advise(asked.replay(opening).end().view())


def share(asked: Share, opening: Opening) -> Answer:
    return {"link": links.write_link(asked.replay(opening), asked.score)}


def open_link(asked: Text, _: Opening) -> Answer:
    game, score = links.read_link(asked.text)
    return {"start": _plain(start_of(game)), "challenge": None if score is None else score.model_dump()}


def download(asked: Progress, opening: Opening) -> Answer:
    return {"text": asked.replay(opening).to_json()}


def watch(asked: Watch, opening: Opening) -> Answer:
    return study.watch(asked.agent, asked.replay(opening))


def review(asked: Progress, opening: Opening) -> Answer:
    return study.review(asked.replay(opening))


def open_replay(asked: Text, _: Opening) -> Answer:
    replay = Replay.from_json(asked.text)
    return {"start": _plain(start_of(replay))} | study.review(replay)


def _plain(start: Start) -> Answer:
    return start.model_dump(exclude_none=True)


class Route(NamedTuple):
    takes: type[Settings]
    answer: Callable[[Any, Opening], Answer]
    lane: Lane = "move"


ROUTES = {
    "setup": Route(Settings, setup),
    "new": Route(NewDeal, new_deal),
    "table": Route(Attempt, show_table),
    "share": Route(Share, share),
    "link": Route(Text, open_link),
    "download": Route(Progress, download),
    "hint": Route(Progress, give_hint, "hint"),
    "winnable": Route(NewDeal, winnable_deal, "hint"),
    "watch": Route(Watch, watch, "search"),
    "review": Route(Progress, review, "search"),
    "replay": Route(Text, open_replay, "search"),
}
