"""Read and write positions as text. docs/reference/positions.md describes the format."""

import os
import re
from itertools import pairwise
from typing import NamedTuple

from scorpion_env._util.files import read_text
from scorpion_env._util.records import blank_positions
from scorpion_env.core import calls
from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import DECK, FACE_DOWN, NO_CARD, RANKS, RESERVE, SUITS
from scorpion_env.core.position import UNSEEN
from scorpion_env.errors import PositionError, brief
from scorpion_env.rules import Rules
from scorpion_env.text.notation import CARD_NUMBERS, SUIT_LETTERS, card_to_text, plain

MAX_POSITION_BYTES = 64 * 1024

_LABEL = re.compile(r"""[\s,;"']*(?:(RESERVE)\b\s*:?|(?:(?:COL(?:UMN)?\s*)?([0-9])\s*)?:)""")
_FINISHED = re.compile(r"\s*FINISHED\s*:((?:[\s,]*[CDHS])+)\s*")
_WORD = re.compile(r"""<[^<>]{0,8}>|[^\s,;|"']+""")


class _Card(NamedTuple):
    number: int  # This is FACE_DOWN for an unknown card.
    face_down: bool
    line: int


def write_position(position: Array) -> str:
    record = position[0]
    lines = ["Reserve: " + " ".join(_name(card, False) for card in record.reserve)] if record.undealt else []
    for column in range(record.columns):
        cards, hidden = record.cards[column, : record.height[column]], record.hidden[column]
        lines.append(" ".join([":", *(_name(card, row < hidden) for row, card in enumerate(cards))]))
    if record.lifted and _has_unseen_suit(record):  # Without this line, that suit would look finished too.
        finished = [letter for suit, letter in enumerate(SUIT_LETTERS) if record.lifted >> suit & 1]
        lines.append("Finished: " + " ".join(finished))
    return "\n".join(lines) + "\n"


def _has_unseen_suit(record: Record) -> bool:
    is_unseen = record.column_of[:DECK].reshape(SUITS, RANKS) == UNSEEN
    return bool((is_unseen.sum(axis=1) == record.ranks).any())


def _name(card: int, face_down: bool) -> str:
    if card == FACE_DOWN:
        return "??"
    return f"<{card_to_text(card)}>" if face_down else card_to_text(card)


def read_position(text: str, rules: Rules, *, allow_unknown: bool) -> Array:
    """Parse a position. If `allow_unknown` is true, each `??` becomes FACE_DOWN."""
    if isinstance(text, str) and len(text) > MAX_POSITION_BYTES:
        raise PositionError(f"a position is at most {MAX_POSITION_BYTES:,} characters long")
    position = blank_positions(rules)
    columns, reserve, finished = _read_lines(plain(text), rules.columns)
    cards = sorted((card for pile in (*columns, reserve) for card in pile), key=lambda card: card.line)
    unknown = [card for card in cards if card.number == FACE_DOWN]
    if unknown and not allow_unknown:
        raise PositionError(
            f"line {unknown[0].line}: ?? stands for an unknown card, so this is a view; "
            "a view is enough for a hint or its best play, but this operation needs a full position"
        )
    record = position[0]
    record.lifted = _finished_suits(cards, finished, rules)
    record.undealt = bool(reserve)
    record.reserve[:] = [card.number for card in reserve] or NO_CARD
    record.cards[:] = NO_CARD
    for index, column in enumerate(columns):
        record.cards[index, : len(column)] = [card.number for card in column]
        record.height[index] = len(column)
        record.hidden[index] = sum(card.face_down for card in column)
    calls.arrange(position)
    for index, column in enumerate(columns):
        if FACE_DOWN in record.cards[index, record.hidden[index] :]:
            raise PositionError(
                f"line {column[0].line}: lift the finished run and name the card that turns up"
            )
    return position


def load_position(path: str | os.PathLike[str], rules: Rules, *, allow_unknown: bool) -> Array:
    try:
        return read_position(read_text(path, MAX_POSITION_BYTES), rules, allow_unknown=allow_unknown)
    except PositionError as error:
        raise PositionError(f"{path}: {error}") from None


def _read_lines(text: str, width: int) -> tuple[list[list[_Card]], list[_Card], set[int]]:
    """Return the `width` columns, the reserve, and the suits that a `Finished:` line names."""
    finished: set[int] = set()
    columns: list[list[_Card]] = []
    reserve: list[_Card] | None = None
    titles = []
    for number, whole in enumerate(text.splitlines(), 1):
        line = re.split(r"#|//", whole)[0]
        if named := _FINISHED.fullmatch(line):
            finished |= {suit for suit, letter in enumerate(SUIT_LETTERS) if letter in named[1]}
            continue
        label = _LABEL.match(line)
        words = _WORD.findall(line[label.end() :] if label else line)
        if not label and not words:
            continue
        if not (label or columns or reserve) and 2 * sum(_is_card(word) for word in words) < len(words):
            titles.append(number)
            continue
        cards = [_read_card(word, number) for word in words]
        if label and label[1]:
            if reserve is not None:
                raise PositionError(f"line {number}: there is already a Reserve line")
            if len(cards) not in (0, RESERVE):
                raise PositionError(f"line {number}: the reserve holds {RESERVE} cards, not {len(cards)}")
            reserve = cards
        elif label and label[2] and int(label[2]) != len(columns) + 1:
            raise PositionError(
                f"line {number}: this is column {len(columns) + 1}, but is labelled {label[2]}"
            )
        elif len(columns) == width:
            raise PositionError(
                f"line {number}: one column too many; under these rules a position has {width}"
            )
        else:
            columns.append(_checked_column(cards))
    if len(columns) != width:
        title = f" (line {titles[-1]} was read as a title)" if titles else ""
        raise PositionError(
            f"a position has {width} columns, one a line, not {len(columns)}{title}; "
            "an empty column is a lone ':', and a smaller game needs its rules"
        )
    return columns, reserve or [], finished


def _is_card(word: str) -> bool:
    return word.strip("<> ") in CARD_NUMBERS or word.strip("<> ") == "??"


def _read_card(word: str, line: int) -> _Card:
    bracketed = word.startswith("<") and word.endswith(">")
    name = word[1:-1].strip() if bracketed else word
    if name == "??":
        return _Card(FACE_DOWN, True, line)
    if name not in CARD_NUMBERS:
        raise PositionError(f"line {line}: {brief(word)} is not a card; write 9H, <9H> if face down, or ??")
    return _Card(CARD_NUMBERS[name], bracketed, line)


def _checked_column(cards: list[_Card]) -> list[_Card]:
    for under, card in pairwise(cards):
        if card.face_down and not under.face_down:
            raise PositionError(
                f"line {card.line}: the face-down {_name(card.number, False)} lies on the face-up "
                f"{card_to_text(under.number)}; write each column from the table upward"
            )
    if cards and cards[-1].face_down:
        raise PositionError(
            f"line {cards[-1].line}: {_name(cards[-1].number, False)} ends its column, "
            "so it cannot be face down"
        )
    return cards


def _finished_suits(cards: list[_Card], finished: set[int], rules: Rules) -> int:
    """Return a bit mask of the suits that were removed, after checking that no other card is missing."""
    deck = {card for card in rules.cards if card // RANKS not in finished}
    lines: dict[int, int] = {}
    for card in cards:
        if card.number != FACE_DOWN and card.number not in deck:
            cause = "its suit is finished" if card.number in rules.cards else f"the rules are {rules}"
            raise PositionError(
                f"line {card.line}: {card_to_text(card.number)} is not in play, since {cause}"
            )
        if card.number in lines:
            raise PositionError(
                f"line {card.line}: {card_to_text(card.number)} appears twice "
                f"(also on line {lines[card.number]})"
            )
        if card.number != FACE_DOWN:
            lines[card.number] = card.line
    unknown = len(cards) - len(lines)
    absent = [suit for suit in range(SUITS) if all(card // RANKS != suit for card in lines)]
    missing = sorted(card for card in deck - lines.keys() if card // RANKS not in absent)
    if unknown == len(missing):
        return sum(1 << suit for suit in absent)
    if unknown == len(deck) - len(lines):
        return sum(1 << suit for suit in finished)
    if not unknown:
        raise PositionError(f"missing from the position: {' '.join(map(card_to_text, missing))}")
    if len(missing) < unknown < len(deck) - len(lines) and (unknown - len(missing)) % rules.ranks == 0:
        raise PositionError(
            "several suits show no card, so it is unclear which are finished; "
            "name a hidden card, or add a line such as 'Finished: C H'"
        )
    names = " ".join(map(card_to_text, missing)) or "none"
    raise PositionError(f"there are {unknown} ?? but {len(missing)} unnamed cards ({names})")
