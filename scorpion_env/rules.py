"""The variants of the game."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Literal

from scorpion_env.errors import InputError, brief, unknown, whole_number


@dataclasses.dataclass(frozen=True)
class Rules:
    """An immutable description of a variant of Scorpion. The defaults are the plain game.

    `str(rules)` gives the text that `Rules.from_text` reads.

    Attributes:
        hidden_columns: The number of columns that start with three face-down cards, from 0 to 7.
        empty_column: Which cards may move into an empty column: `"kings"` or `"any"`.
        reserve: When the reserve may be dealt: `"anytime"`, or `"when_stuck"` for only when every other legal
            move shifts a whole column into an empty one.
        lift_suits: Whether a finished suit is removed from the table.

    Raises:
        InputError: If a field has an invalid value.
    """

    hidden_columns: int = 4
    empty_column: Literal["kings", "any"] = "kings"
    reserve: Literal["anytime", "when_stuck"] = "anytime"
    lift_suits: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "hidden_columns", whole_number("hidden_columns", self.hidden_columns, 0, 7))
        for field, values in (("empty_column", ("kings", "any")), ("reserve", ("anytime", "when_stuck"))):
            if not isinstance(getattr(self, field), str) or getattr(self, field) not in values:
                raise unknown(f"{field} value", getattr(self, field), values)
        if not isinstance(self.lift_suits, bool):
            raise InputError(f"lift_suits must be true or false, not {brief(self.lift_suits)}")

    @classmethod
    def named(cls, name: str) -> "Rules":
        """Look up a preset.

        Args:
            name: `"scorpion"`, `"scorpion-ii"` or `"wasp"`.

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
        name = "scorpion-ii" if self.hidden_columns == 3 else "scorpion"
        if self.empty_column == "any":
            name = "wasp"
        changes = [
            f"{field}={str(value).lower()}"
            for field, value in dataclasses.asdict(self).items()
            if value != getattr(_PRESETS[name], field)
        ]
        return ",".join([name, *changes])


SCORPION = Rules()
_PRESETS = {"scorpion": SCORPION, "scorpion-ii": Rules(hidden_columns=3), "wasp": Rules(empty_column="any")}


def checked_rules(rules: Rules) -> Rules:
    if not isinstance(rules, Rules):
        raise InputError(f"rules must be a Rules, such as Rules.named('wasp'), not {brief(rules)}")
    return rules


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
