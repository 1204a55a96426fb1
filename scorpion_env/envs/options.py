"""The arguments and reset options that the single env and the vector env share."""

import dataclasses
import difflib
import math
import numbers
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar, get_args, get_origin

import numpy as np

from scorpion_env._util.records import checked_deal, dealt_position, from_bytes
from scorpion_env.core.arrays import Array
from scorpion_env.core.episode import SETTINGS
from scorpion_env.errors import InputError, brief, true_or_false, unknown, whole_number
from scorpion_env.game import Game
from scorpion_env.games import Games
from scorpion_env.rules import SCORPION, Rules, checked_rules, rules_from_fields
from scorpion_env.text.position import read_position

RENDER_MODES = ["ansi", "rgb_array", "human"]
_STARTS = ("deal", "position", "game")
_RANGE = ("start", "stop", "step")

Start = TypeVar("Start", Game, Games)


@dataclasses.dataclass(frozen=True, kw_only=True)
class EnvOptions:
    """The keyword arguments of every Scorpion env.

    Attributes:
        rules: The variant to play.
        reward: `"shaped"` pays each of the three rewards below when it is earned, and `"sparse"` pays only
            for a win. `"potential"` pays for a win, plus potential-based shaping from the other two rewards.
        reveal_reward: The reward for each card revealed in a column.
        suit_reward: The reward for each finished suit.
        win_reward: The reward for a win.
        gamma: The learner's discount factor. Of the three rewards, only `"potential"` depends on it.
        illegal: `"penalty"` makes an illegal action earn -0.01, and `"raise"` makes it raise an error.
        deals: A pool of deals to play: deal numbers, the name of a suite, or `"winnable"`. A range may
            also be given in its JSON form, a dict with the keys `start`, `stop` and `step`.
        starts: A pool of positions to start from, instead of `deals`.
        open_cards: Whether the tableau and the rendering show the hidden cards.
        hidden_info: Whether `info` includes `hidden_cards`.
        render_mode: `"ansi"`, `"rgb_array"`, `"human"` or None.
    """

    rules: Rules = SCORPION
    reward: Literal["shaped", "sparse", "potential"] = "shaped"
    reveal_reward: float = 0.05
    suit_reward: float = 0.25
    win_reward: float = 1.0
    gamma: float = 0.99
    illegal: Literal["penalty", "raise"] = "penalty"
    deals: str | Iterable[int] | None = None
    starts: Games | None = None
    open_cards: bool = False
    hidden_info: bool = False
    render_mode: Literal["ansi", "rgb_array", "human", None] = None

    def __post_init__(self) -> None:
        checked_rules(self.rules)
        if self.starts is not None:
            if not len(checked_start("starts", self.starts, Games, self.rules)):
                raise InputError("starts holds no games")
            if self.deals is not None:
                raise InputError("give either deals or starts, not both")
        # The types are not checked with pydantic, because importing it would delay the first step.
        for field in dataclasses.fields(self):
            _check_type(field.name, field.type, getattr(self, field.name))
        if not 0 <= self.gamma <= 1:
            raise InputError(f"gamma must be from 0 to 1, not {self.gamma}")
        for name in ("reveal_reward", "suit_reward"):
            if self.reward == "sparse" and getattr(self, name) not in (0, getattr(EnvOptions, name)):
                raise InputError(f"reward='sparse' pays only for a win, so it would ignore {name}")

    def settings(self, max_steps: int = 0) -> Array:
        """Return the settings as the record that the episode kernels read."""
        shaping = (0.0, 0.0) if self.reward == "sparse" else (self.reveal_reward, self.suit_reward)
        fields = (
            *shaping,
            self.win_reward,
            self.gamma,
            max_steps,
            self.reward == "potential",
            self.open_cards,
        )
        return np.array([fields], SETTINGS)


_ARGUMENTS = [field.name for field in dataclasses.fields(EnvOptions)]


def refuse_open_cards(options: Mapping[str, Any], env_id: str) -> None:
    """Refuse `open_cards` where it would have no effect: in these envs it changes only the rendering."""
    if options.get("open_cards") and options.get("render_mode") is None:
        raise InputError(f"{env_id} observes no hidden card: leave out open_cards, or use ScorpionOpen-v0")


def _check_type(name: str, kind: Any, value: Any) -> None:
    if get_origin(kind) is Literal and not (isinstance(value, str | None) and value in get_args(kind)):
        raise unknown(name, value, filter(None, get_args(kind)))
    if kind is bool:
        true_or_false(name, value)
    if kind is float and not (isinstance(value, numbers.Real) and math.isfinite(value)):
        raise InputError(f"{name} must be a finite number, not {brief(value)}")


class _UnknownArgumentError(InputError, TypeError):
    """An unknown argument. TorchRL tries `frameskip=`, and retries only after Python's usual TypeError."""


def env_options(given: Mapping[str, Any]) -> EnvOptions:
    for name in given:
        if name not in _ARGUMENTS:
            cause = unknown("env argument", name, _ARGUMENTS)
            raise _UnknownArgumentError(f"{cause} (unexpected keyword argument {name!r})")
    return EnvOptions(**_from_plain(dict(given)))


def _from_plain(given: dict[str, Any]) -> dict[str, Any]:
    """Convert arguments from the forms that JSON, config files and NumPy produce."""
    given |= {name: bool(value) for name, value in given.items() if isinstance(value, np.bool_)}
    rules, deals, starts = given.get("rules", SCORPION), given.get("deals"), given.get("starts")
    if isinstance(rules, str | Mapping):
        rules = Rules.from_text(rules) if isinstance(rules, str) else rules_from_fields(rules)
        given["rules"] = rules
    if isinstance(deals, Mapping) and set(deals) == set(_RANGE):
        start, stop, step = (whole_number(f"the deals' {key}", deals[key], -(2**63), 2**63) for key in _RANGE)
        if not step:
            raise InputError("the deals' step must not be 0")
        given["deals"] = range(start, stop, step)
    if isinstance(starts, list | tuple) and all(isinstance(start, str) for start in starts):
        given["starts"] = Games.of([Game.from_text(start, rules=rules) for start in starts], rules=rules)
    return given


def checked_start(name: str, given: Any, kind: type[Start], rules: Rules) -> Start:
    if not isinstance(given, kind):
        raise InputError(f"{name} takes {kind.__name__}, with every card known, not {type(given).__name__}")
    if given.rules != rules:
        raise InputError(f"{name} has the rules {given.rules}, but the env has {rules}")
    return given


def _notice_misspelling(key: Any, known: tuple[str, ...]) -> None:
    """Refuse or warn about a likely mistake. Other unknown options may be meant for a wrapper."""
    word = str(key).strip().lower()
    if difflib.get_close_matches(word, [name for name in known if name[0] == word[:1]], cutoff=0.75):
        raise unknown("reset option", key, known)
    if word in ("seed", *_ARGUMENTS) or set(re.split(r"[\W_]", word)) & set(known):
        warnings.warn(
            f"the env ignores the reset option {brief(key)}; its options are {', '.join(known)}", stacklevel=2
        )


def requested_start(options: Mapping[str, Any] | None, rules: Rules, *extra_keys: str) -> int | Array | None:
    """Return the deal number or the position that the reset options ask for, or None."""
    if options is None:
        return None
    if not isinstance(options, Mapping):
        raise InputError(f"options must be a dict such as {{'deal': 7}}, not {brief(options)}")
    for key in options:
        if key not in (*_STARTS, *extra_keys):
            _notice_misspelling(key, (*_STARTS, *extra_keys))
    if len(named := [key for key in (*_STARTS, "games") if key in options]) > 1:
        raise InputError(f"options may name one start, not both {named[0]!r} and {named[1]!r}")
    if "game" in options:
        return from_bytes(checked_start("the option 'game'", options["game"], Game, rules).key())
    if "position" in options:
        return read_position(options["position"], rules, allow_unknown=False)
    if "deal" in options:
        deal = checked_deal(options["deal"])
        return deal if isinstance(deal, int) else dealt_position(deal, rules)
    return None
