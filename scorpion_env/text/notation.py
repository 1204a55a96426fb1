"""Conversions between the numbers and the names of cards and actions."""

import re
import unicodedata
from typing import Any

from scorpion_env.core.cards import ACTIONS, COLUMNS, DEAL, DECK, RANKS
from scorpion_env.errors import InputError, brief, whole_number

RANK_LETTERS = "A23456789TJQK"
SUIT_LETTERS = "CDHS"

_PLAIN = str.maketrans("♣♧♦♢♥♡♠♤", "CCDDHHSS", "\ufe0e\ufe0f\ufeff\u200b\u200e\u200f\u2060")
_NAMES = [rank + suit for suit in SUIT_LETTERS for rank in RANK_LETTERS]
CARD_NUMBERS = {name: card for card, name in enumerate(_NAMES)}
CARD_NUMBERS |= {"10" + suit: CARD_NUMBERS["T" + suit] for suit in SUIT_LETTERS}


def plain(text: str) -> str:
    """Convert text to upper case, replace suit symbols with letters, and remove invisible characters."""
    if not isinstance(text, str):
        raise InputError(f"expected text, not {brief(text)}")
    return unicodedata.normalize("NFKC", text).translate(_PLAIN).upper()


def checked_action(action: Any) -> int:
    if type(action) is int and 0 <= action < ACTIONS:
        return action
    return whole_number("an action", action, 0, ACTIONS - 1)


def card_to_text(card: int) -> str:
    """Name a card.

    Args:
        card: A card number, `13 * suit + rank`, from 0 to 51.

    Returns:
        The rank and the suit, such as `"9H"` for card 34.

    Raises:
        InputError: If `card` is not a card number.
    """
    return _NAMES[whole_number("a card", card, 0, DECK - 1)]


def card_from_text(text: str) -> int:
    """Read the name of a card.

    Args:
        text: A rank and a suit, such as `"9H"`, `"9h"` or `"9♥"`.

    Returns:
        The card number, `13 * suit + rank`.

    Raises:
        InputError: If the text is not a card.
    """
    card = CARD_NUMBERS.get(plain(text).strip())
    if card is None:
        raise InputError(f"{brief(text)} is not a card; write a rank and a suit, such as 9H or TS")
    return card


def encode_action(card: int, column: int) -> int:
    """Compute the action that moves a card to a column.

    Args:
        card: A card number from 0 to 51.
        column: The destination column, from 0 to 6.

    Returns:
        The action number, `7 * card + column`.

    Raises:
        InputError: If the card or the column is out of range.
    """
    card = whole_number("a card", card, 0, DECK - 1)
    return COLUMNS * card + whole_number("a column", column, 0, COLUMNS - 1)


def decode_action(action: int) -> tuple[int, int]:
    """Split an action into its card and its destination column.

    Args:
        action: An action number from 0 to 363.

    Returns:
        A tuple `(card, column)`, with the column counted from 0.

    Raises:
        InputError: If the action is `DEAL` or is out of range.
    """
    action = checked_action(action)
    if action == DEAL:
        raise InputError(f"action {DEAL} deals the reserve, and has no card or column")
    return divmod(action, COLUMNS)


def action_to_text(action: int) -> str:
    """Write an action as text.

    Args:
        action: An action number from 0 to 364.

    Returns:
        `"deal"`, or a move such as `"9H>3"`, with the column counted from 1.

    Raises:
        InputError: If the action is out of range.
    """
    if checked_action(action) == DEAL:
        return "deal"
    card, column = decode_action(action)
    return f"{_NAMES[card]}>{column + 1}"


def action_from_text(text: str) -> int:
    """Read a move in the notation of `action_to_text`.

    Args:
        text: `"deal"`, or a move such as `"9H>3"`, with the column counted from 1.

    Returns:
        The action number.

    Raises:
        InputError: If the text is not a move.
    """
    move = plain(text).strip()
    if move == "DEAL":
        return DEAL
    match = re.fullmatch(r"(\w{2,3}) *-?> *([1-7])", move)
    if not match or match[1] not in CARD_NUMBERS:
        raise InputError(
            f"{brief(text)} is not a move; write a card and a column from 1 to 7 (9H>3), or deal"
        )
    return COLUMNS * CARD_NUMBERS[match[1]] + int(match[2]) - 1


def to_action(move: int | str) -> int:
    return action_from_text(move) if isinstance(move, str) else checked_action(move)


def suit_name(card: int) -> str:
    return ("clubs", "diamonds", "hearts", "spades")[card // RANKS]
