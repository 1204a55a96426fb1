"""The variants of the game."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Literal

from scorpion_env.core.cards import COLUMNS, DECK, RANKS, RESERVE, SUITS
from scorpion_env.errors import InputError, brief, unknown, whole_number

_FEWEST_RANKS = 3
_FEWEST_COLUMNS = RESERVE  # Each card of the reserve is dealt to its own column.
_MOST_HIDDEN_ROWS = 16  # The tallest column of any deal has 17 cards.
_SIZE_FIELDS = ("ranks", "columns", "hidden_rows")


@dataclasses.dataclass(frozen=True)
class Rules:
    """An immutable description of a variant of Scorpion. The defaults are the plain game.

    `str(rules)` gives the text that `Rules.from_text` reads. Card numbers, action numbers and the shapes of
    all spaces are the same at every size.

    Attributes:
        hidden_columns: The number of columns that start with face-down cards, from 0 to `columns`.
        empty_column: Which cards may move into an empty column: `"kings"` or `"any"`.
        reserve: When the reserve may be dealt: `"anytime"`, or `"when_stuck"` for only when every other legal
            move shifts a whole column into an empty one.
        lift_suits: Whether a finished suit is removed from the table. False needs at least four columns.
        ranks: The number of cards in each suit, from 3 to 13. The low ranks are left out, so 7 means King
            down to 7. The lowest rank plays the part of the Ace.
        columns: The number of columns, from 3 to 7. Nothing is dealt or moved to the others.
        hidden_rows: The number of face-down cards in each hidden column, which must keep a card face up.

    Raises:
        InputError: If a field has an invalid value, or the combination cannot be dealt or won.
    """

    hidden_columns: int = 4
    empty_column: Literal["kings", "any"] = "kings"
    reserve: Literal["anytime", "when_stuck"] = "anytime"
    lift_suits: bool = True
    ranks: int = RANKS
    columns: int = COLUMNS
    hidden_rows: int = 3

    def __post_init__(self) -> None:
        for field, low, high in (
            ("ranks", _FEWEST_RANKS, RANKS),
            ("columns", _FEWEST_COLUMNS, COLUMNS),
            ("hidden_columns", 0, COLUMNS),
            ("hidden_rows", 0, _MOST_HIDDEN_ROWS),
        ):
            object.__setattr__(self, field, whole_number(field, getattr(self, field), low, high))
        for field, values in (("empty_column", ("kings", "any")), ("reserve", ("anytime", "when_stuck"))):
            if not isinstance(getattr(self, field), str) or getattr(self, field) not in values:
                raise unknown(f"{field} value", getattr(self, field), values)
        if not isinstance(self.lift_suits, bool):
            raise InputError(f"lift_suits must be true or false, not {brief(self.lift_suits)}")
        self._check_combination()

    def _check_combination(self) -> None:
        if self.hidden_columns > self.columns:
            raise InputError(
                f"hidden_columns must be from 0 to {self.columns} when columns={self.columns}, "
                f"not {self.hidden_columns}"
            )
        if self.hidden_columns and self.hidden_rows >= (height := self.heights[self.hidden_columns - 1]):
            raise InputError(
                f"hidden_rows must be from 0 to {height - 1}, not {self.hidden_rows}: with ranks="
                f"{self.ranks} and columns={self.columns}, column {self.hidden_columns} starts with a height "
                f"of {height}, and its last card must be face up"
            )
        if not self.lift_suits and self.columns < SUITS:
            raise InputError(
                f"lift_suits=False cannot be won with {self.columns} columns, "
                f"because each of the {SUITS} suits must end in a column of its own"
            )

    @property
    def lowest_rank(self) -> int:
        """The lowest rank in the deck, where 0 is the Ace and 12 is the King."""
        return RANKS - self.ranks

    @property
    def cards(self) -> tuple[int, ...]:
        """The numbers of the cards in the deck, in increasing order."""
        return tuple(card for card in range(DECK) if card % RANKS >= self.lowest_rank)

    @property
    def heights(self) -> tuple[int, ...]:
        """The number of cards that are dealt to each column that exists."""
        height, taller = divmod(SUITS * self.ranks - RESERVE, self.columns)
        return (height + 1,) * taller + (height,) * (self.columns - taller)

    @property
    def is_full_size(self) -> bool:
        """Whether the game has all 52 cards and all seven columns."""
        return self.ranks == RANKS and self.columns == COLUMNS

    @classmethod
    def named(cls, name: str) -> "Rules":
        """Look up a preset.

        Args:
            name: `"scorpion"`, `"scorpion-ii"`, `"wasp"`, `"scorpion-tiny"` (20 cards) or `"scorpion-small"`
                (28 cards).

        Returns:
            The preset's rules.

        Raises:
            InputError: If there is no such preset.
        """
        if not isinstance(name, str) or name not in _PRESETS:
            raise unknown("rules", name, _PRESETS)
        return _PRESETS[name]

    @classmethod
    def from_text(cls, text: str) -> "Rules":
        """Read rules from text.

        Args:
            text: A preset's name followed by any changes, such as `"wasp,hidden_columns=3"`. Without a name,
                the changes apply to plain Scorpion.

        Returns:
            The rules that the text describes.

        Raises:
            InputError: If the preset, a field or a value is unknown.
        """
        if not isinstance(text, str):
            raise InputError(f"rules are written as text, such as 'wasp', not {brief(text)}")
        parts = [part.strip() for part in text.lower().split(",")]
        preset = SCORPION if "=" in parts[0] else cls.named(parts.pop(0))
        return rules_from_fields(dataclasses.asdict(preset) | read_settings(parts))

    def __str__(self) -> str:
        name = self._nearest_preset()
        changes = [
            f"{field}={str(value).lower()}"
            for field, value in dataclasses.asdict(self).items()
            if value != getattr(_PRESETS[name], field)
        ]
        return ",".join([name, *changes])

    def _nearest_preset(self) -> str:
        for name in ("scorpion-tiny", "scorpion-small"):
            if (self.ranks, self.columns) == (_PRESETS[name].ranks, _PRESETS[name].columns):
                return name
        if self.empty_column == "any":
            return "wasp"
        return "scorpion-ii" if self.hidden_columns == 3 and self.is_full_size else "scorpion"


SCORPION = Rules()
_PRESETS = {
    "scorpion": SCORPION,
    "scorpion-ii": Rules(hidden_columns=3),
    "wasp": Rules(empty_column="any"),
    "scorpion-tiny": Rules(ranks=5, columns=3, hidden_columns=2, hidden_rows=1),
    "scorpion-small": Rules(ranks=7, columns=4, hidden_columns=2, hidden_rows=2),
}


def checked_rules(rules: Rules) -> Rules:
    if not isinstance(rules, Rules):
        raise InputError(f"rules must be a Rules, such as Rules.named('wasp'), not {brief(rules)}")
    return rules


def rules_to_fields(rules: Rules) -> dict[str, Any]:
    """Return the fields to store. A size with its default value is left out, so that 0.2.0 can read them."""
    return {
        name: value
        for name, value in dataclasses.asdict(rules).items()
        if name not in _SIZE_FIELDS or value != getattr(SCORPION, name)
    }


def rules_from_fields(fields: Mapping[str, Any]) -> Rules:
    known = [field.name for field in dataclasses.fields(Rules)]
    for name in fields:
        if name not in known:
            raise unknown("rules field", name, known)
    return Rules(**fields)


def read_settings(parts: list[str]) -> dict[str, Any]:
    """Parse `name=value` texts into a dict of bools, numbers and strings."""
    settings: dict[str, Any] = {}
    for part in parts:
        name, equals, value = (piece.strip() for piece in part.partition("="))
        if not (name and equals and value):
            raise InputError(f"a setting is written name=value, not {brief(part)}")
        if name in settings:
            raise InputError(f"{name} is set twice")
        settings[name] = _parse_value(value)
    return settings


def _parse_value(text: str) -> Any:
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)
