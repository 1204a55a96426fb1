"""Scorpion as an OpenSpiel game. Requires the `openspiel` extra.

OpenSpiel's search algorithms see the whole state, so a state must not hold any hidden card. Instead, each
card is drawn at a chance node at the moment when it is revealed.
"""

import dataclasses
import functools
from typing import Any

import numpy as np
import pyspiel

from scorpion_agents.integrations.openspiel_nodes import Node, Opening, Turn
from scorpion_env import STEP_LIMIT, InputError, Rules, View, action_to_text, card_to_text
from scorpion_env.errors import brief, whole_number
from scorpion_env.kernels import ACTIONS, COLUMNS, DECK, FACE_DOWN

_Type = pyspiel.GameType
_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
_DEFAULTS: dict[str, Any] = dataclasses.asdict(Rules()) | {"max_moves": STEP_LIMIT}

GAME_TYPE = _Type(
    short_name="python_scorpion",
    long_name="Python Scorpion solitaire",
    dynamics=_Type.Dynamics.SEQUENTIAL,
    chance_mode=_Type.ChanceMode.EXPLICIT_STOCHASTIC,
    information=_Type.Information.PERFECT_INFORMATION,
    utility=_Type.Utility.GENERAL_SUM,
    reward_model=_Type.RewardModel.TERMINAL,
    max_num_players=1,
    min_num_players=1,
    provides_information_state_string=True,
    provides_information_state_tensor=False,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=_DEFAULTS,
)


class ScorpionGame(pyspiel.Game):  # type: ignore[misc]
    """The game, whose parameters are the fields of `Rules` and `max_moves`. A win returns 1, a loss 0."""

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        fields = _DEFAULTS | (params or {})
        max_moves = whole_number("max_moves", fields.pop("max_moves"), 1, 10**6)
        rules = Rules(**fields)
        info = pyspiel.GameInfo(
            num_distinct_actions=ACTIONS,
            max_chance_outcomes=DECK,
            num_players=1,
            min_utility=0.0,
            max_utility=1.0,
            max_game_length=max_moves,
        )
        super().__init__(GAME_TYPE, info, params or {})
        self.rules, self.max_moves = rules, max_moves

    def new_initial_state(self) -> "ScorpionState":
        return ScorpionState(self)

    def state_at(self, view: View) -> "ScorpionState":
        """Return a state with no history at the given view, so that a search can start from any position."""
        if not isinstance(view, View) or view.rules != self.rules:
            raise InputError(f"state_at takes a View under the rules {self.rules}, not {brief(view)}")
        return ScorpionState(self, Turn(view, self.max_moves))

    def max_chance_nodes_in_history(self) -> int:
        return len(self.rules.cards)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "_Observer":
        if params:
            raise InputError(f"python_scorpion's observer takes no parameters, not {brief(params)}")
        return _Observer(iig_obs_type)

    def __reduce__(self) -> tuple[Any, ...]:
        return ScorpionGame, (self.get_parameters(),)


class ScorpionState(pyspiel.State):  # type: ignore[misc]
    """A state. The player's actions are the env's, and a chance outcome is the revealed card's number."""

    def __init__(self, game: ScorpionGame, node: "Node | None" = None) -> None:
        super().__init__(game)
        self.node = node or _opening(game.rules, game.max_moves)

    @property
    def view(self) -> View | None:
        """The player's view of the position, or None at a chance node."""
        return self.node.view if isinstance(self.node, Turn) else None

    def current_player(self) -> int:
        if not isinstance(self.node, Turn):
            return _CHANCE
        return 0 if self.node.choices else _TERMINAL

    def is_terminal(self) -> bool:
        return not self.node.choices

    def _legal_actions(self, player: int) -> list[int]:
        return list(self.node.choices)

    def chance_outcomes(self) -> list[tuple[int, float]]:
        cards = () if isinstance(self.node, Turn) else self.node.choices
        return [(card, 1 / len(cards)) for card in cards]

    def _apply_action(self, action: int) -> None:
        self.node = self.node.after(action)

    def _action_to_string(self, player: int, action: int) -> str:
        return card_to_text(action) if player == _CHANCE else action_to_text(action)

    def returns(self) -> list[float]:
        return [float(isinstance(self.node, Turn) and not self.node.choices and self.node.view.is_won)]

    def __str__(self) -> str:
        return str(self.node)


_opening = functools.cache(Opening)  # OpenSpiel creates an initial state for every clone.


class _Observer:
    """Encodes each face-up card's column and what the card lies on. All of this information is public."""

    _ON_TABLE = FACE_DOWN + 1

    def __init__(self, kind: Any) -> None:
        self._is_public = kind is None or kind.public_info
        self._has_perfect_recall = kind is not None and kind.perfect_recall
        shapes = {
            "column": (DECK, COLUMNS),
            "lies_on": (DECK, self._ON_TABLE + 1),
            "hidden": (COLUMNS,),
            "reserve": (1,),
            "completed": (4,),
        }
        if self._has_perfect_recall or not self._is_public:
            shapes = {}
        ends = np.cumsum([0, *map(np.prod, shapes.values())])
        self.tensor = np.zeros(ends[-1], np.float32)
        self.dict = {
            name: self.tensor[start:end].reshape(shape)
            for (name, shape), start, end in zip(shapes.items(), ends, ends[1:], strict=False)
        }

    def set_from(self, state: ScorpionState, player: int) -> None:
        self.tensor.fill(0)
        if not self.dict or state.view is None:
            return
        shown = state.view.observation()
        tableau = shown["tableau"]
        columns, rows = np.nonzero(tableau < DECK)
        cards = tableau[columns, rows]
        self.dict["column"][cards, columns] = 1
        self.dict["lies_on"][cards, np.where(rows > 0, tableau[columns, rows - 1], self._ON_TABLE)] = 1
        self.dict["hidden"][:] = shown["face_down"].sum(1)
        self.dict["reserve"][:], self.dict["completed"][:] = shown["reserve"], shown["completed"]

    def string_from(self, state: ScorpionState, player: int) -> str:
        if not self._is_public:
            return ""
        return f"{state.history_str()}\n{state}" if self._has_perfect_recall else str(state)
