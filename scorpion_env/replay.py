"""A recorded game, and its JSON file format."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Collection, Sequence, Set
from typing import ClassVar

from scorpion_env._util.files import decode_text, parse_stored, read_bytes, write_atomic
from scorpion_env._util.records import checked_deal
from scorpion_env.errors import IllegalMoveError, InputError, brief, require_flat, unknown
from scorpion_env.game import Game
from scorpion_env.rules import SCORPION, Rules, rules_from_fields, rules_to_fields
from scorpion_env.text.notation import action_to_text, to_action
from scorpion_env.view import View

FORMAT_VERSION = 1
_KEYS = ("format_version", "rules", "deal", "position", "moves")

# PNG, GIF and JPEG files start with these bytes. Users sometimes mistake a picture for a replay.
_PICTURES = (b"\x89PNG", b"GIF8", b"\xff\xd8\xff")
_WHERE_FROM = "choose a .json file from Download my game, scorpion extract or scorpion solve --out"
_FROM_RESULTS = "scorpion extract FOLDER DEAL --out game.json takes one game out of its folder"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Replay:
    """An immutable record of a game: its rules, its start and its moves.

    Give either `deal` or `position`. The moves are checked when the replay is created.

    Attributes:
        actions: The moves, as action numbers. Moves given as text are converted.
        deal: A deal number or `"pysol:N"`, if the game starts from a deal.
        position: The first position as text, if the game does not start from a deal.
        rules: The variant that is played.
        MAX_BYTES: The size of the largest file that is read, 1 MiB.
        MAX_MOVES: The most moves that a replay can hold, 10,000.

    Raises:
        IllegalMoveError: If a move is illegal. The message gives its number.
        InputError: If the start is invalid, or there are too many moves.
    """

    MAX_BYTES: ClassVar[int] = 1024 * 1024
    MAX_MOVES: ClassVar[int] = 10_000

    actions: Sequence[int] = ()
    deal: int | str | None = None
    position: str | None = None
    rules: Rules = SCORPION

    def __post_init__(self) -> None:
        if (self.deal is None) == (self.position is None):
            raise InputError("a replay starts from either a deal or a position")
        if not isinstance(self.actions, Collection) or isinstance(self.actions, Set):  # Sets are unordered.
            raise InputError(f"a replay's actions are a list of moves, not {brief(self.actions)}")
        require_flat("a replay's actions", self.actions)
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
        """Set up the first position.

        Returns:
            A new game in which no move has been played.
        """
        if self.deal is not None:
            return Game.deal(self.deal, rules=self.rules)
        return Game.from_text(self.position, rules=self.rules)  # type: ignore[arg-type]

    def end(self) -> Game:
        """Play all the moves.

        Returns:
            A new game at the last position. Use `undo` to step back through the moves.
        """
        game = self.start()
        for action in self.actions:
            game.play(action)
        return game

    def to_json(self) -> str:
        """Write the replay as JSON.

        Returns:
            A JSON object with the keys `format_version`, `rules`, `moves`, and either `deal` or `position`.
        """
        start = {"position": self.position} if self.deal is None else {"deal": self.deal}
        moves = [action_to_text(action) for action in self.actions]
        rules = rules_to_fields(self.rules)
        return json.dumps({"format_version": FORMAT_VERSION, "rules": rules, **start, "moves": moves}) + "\n"

    @classmethod
    def from_json(cls, text: str) -> "Replay":
        """Read a replay from JSON.

        Args:
            text: JSON in the format of `to_json`.

        Returns:
            The replay, with its moves checked.

        Raises:
            InputError: If the text is not a valid replay, or was written by a newer release.
        """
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
        """Write the replay to a JSON file, atomically.

        Args:
            path: The file to write. Missing folders are created.
        """
        write_atomic(path, self.to_json())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Replay":
        """Read a replay from a file.

        Args:
            path: A file in the format of `save`.

        Returns:
            The replay, with its moves checked.

        Raises:
            InputError: If the file cannot be read, or is not a valid replay.
        """
        return cls.from_bytes(read_bytes(path, cls.MAX_BYTES), name=os.fspath(path))

    @classmethod
    def from_bytes(cls, content: bytes, *, name: str = "the file") -> "Replay":
        """Read a replay from the content of a file, such as an upload.

        Args:
            content: The bytes of a file in the format of `save`.
            name: The name of the file, for error messages.

        Returns:
            The replay, with its moves checked.

        Raises:
            InputError: If the content is not a valid replay. Where possible, the message says what kind of
                file it is instead.
        """
        if not isinstance(content, bytes):
            raise InputError(f"from_bytes takes bytes, not {brief(content)}")
        if content.startswith(_PICTURES):
            raise InputError(f"{name} is a picture, not a replay; {_WHERE_FROM}")
        if len(content) > cls.MAX_BYTES:
            raise InputError(f"{name} is over 1 MiB, which is larger than any replay; {_WHERE_FROM}")
        try:
            text = decode_text(content, name)
        except InputError:
            raise InputError(f"{name} is not text, so it is not a replay; {_WHERE_FROM}") from None
        try:
            return cls.from_json(text)
        except InputError as error:
            other = _describe_other_file(text.strip())
            raise type(error)(f"{name} is {other}" if other else f"{name}: {error}") from None


def _describe_other_file(text: str) -> str | None:
    """Describe a file that was mistaken for a replay. Return None if the text looks like a replay."""
    if not text:
        return f"empty; {_WHERE_FROM}"
    if text.startswith("deal,") and "ending" in text.partition("\n")[0]:
        return f"a benchmark's table of games, not a replay; {_FROM_RESULTS}"
    with contextlib.suppress(InputError):
        View.from_text(text)
        return "a position, which has no moves to replay; scorpion play, solve and hint take such a file"
    if not text.startswith("{"):
        return None if '"moves"' in text else f"not a replay; {_WHERE_FROM}"
    with contextlib.suppress(ValueError, RecursionError):
        stored = json.loads(text)
        if stored.get("kind") == "bench":
            return f"a benchmark's settings, not a replay; {_FROM_RESULTS}"
        if stored.keys() & {"kind", "config"} or not stored.keys() & set(_KEYS):
            return f"JSON, but not a replay; {_WHERE_FROM}"
    return None
