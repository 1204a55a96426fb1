"""A game as a file: its rules, its start and its moves."""

import dataclasses
import json
import os
from collections.abc import Collection, Sequence
from typing import ClassVar

from scorpion_env.errors import IllegalMoveError, InputError, brief, unknown
from scorpion_env.files import parse_stored, read_text, write_atomic
from scorpion_env.game import Game
from scorpion_env.records import checked_deal
from scorpion_env.rules import SCORPION, Rules, rules_from_fields
from scorpion_env.text.notation import action_to_text, to_action

FORMAT_VERSION = 1
_KEYS = ("format_version", "rules", "deal", "position", "moves")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Replay:
    """Legal moves from either a `deal` or a `position` in text. They are checked on creation."""

    MAX_BYTES: ClassVar[int] = 1024 * 1024
    MAX_MOVES: ClassVar[int] = 10_000

    actions: Sequence[int] = ()
    deal: int | str | None = None
    position: str | None = None
    rules: Rules = SCORPION

    def __post_init__(self) -> None:
        if (self.deal is None) == (self.position is None):
            raise InputError("a replay starts from either a deal or a position")
        if not isinstance(self.actions, Collection) or getattr(self.actions, "ndim", 1) != 1:
            raise InputError(f"a replay's actions are a list of moves, not {brief(self.actions)}")
        if len(self.actions) > self.MAX_MOVES:
            raise InputError(f"a replay holds at most {self.MAX_MOVES:,} moves")
        game = self.start()
        if self.deal is None:
            object.__setattr__(self, "position", game.to_text())
        else:
            object.__setattr__(self, "deal", checked_deal(self.deal))
        for number, move in enumerate(self.actions, 1):
            try:
                game.play(move)
            except IllegalMoveError as error:
                raise IllegalMoveError(f"move {number}, {action_to_text(to_action(move))}: {error}") from None
            except InputError as error:
                raise InputError(f"move {number}: {error}") from None
        object.__setattr__(self, "actions", tuple(game.actions))

    def start(self) -> Game:
        """The game before the first move."""
        if self.deal is not None:
            return Game.deal(self.deal, rules=self.rules)
        return Game.from_text(self.position, rules=self.rules)  # type: ignore[arg-type]

    def end(self) -> Game:
        """The game after the last move; `undo` steps back through it."""
        game = self.start()
        for action in self.actions:
            game.play(action)
        return game

    def to_json(self) -> str:
        start = {"position": self.position} if self.deal is None else {"deal": self.deal}
        moves = [action_to_text(action) for action in self.actions]
        rules = dataclasses.asdict(self.rules)
        return json.dumps({"format_version": FORMAT_VERSION, "rules": rules, **start, "moves": moves}) + "\n"

    @classmethod
    def from_json(cls, text: str) -> "Replay":
        if not isinstance(text, str):
            raise InputError(f"from_json takes text, not {brief(text)}; Replay.load reads a file")
        if len(text) > cls.MAX_BYTES:
            raise InputError(f"a replay is at most {cls.MAX_BYTES:,} characters long")
        stored = parse_stored(text, "the replay", FORMAT_VERSION)
        for key in stored:
            if key not in _KEYS:
                raise unknown("replay key", key, _KEYS)
        rules, moves = stored.get("rules", {}), stored.get("moves")
        if not isinstance(rules, dict | str):
            raise InputError(f"a replay's rules are a name or an object, not {brief(rules)}")
        if not isinstance(moves, list):
            raise InputError(f'a replay\'s moves are a list such as ["9H>3", "deal"], not {brief(moves)}')
        return cls(
            actions=moves,
            deal=stored.get("deal"),
            position=stored.get("position"),
            rules=Rules.from_text(rules) if isinstance(rules, str) else rules_from_fields(rules),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomic(path, self.to_json())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Replay":
        text = read_text(path, cls.MAX_BYTES)
        try:
            return cls.from_json(text)
        except InputError as error:
            raise type(error)(f"{path}: {error}") from None
