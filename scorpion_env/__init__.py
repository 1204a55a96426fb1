"""Scorpion solitaire for reinforcement learning. Importing this package registers the Gymnasium ids."""

import sys as _sys

import gymnasium as _gym

from scorpion_env import kernels, render
from scorpion_env.core.cards import DEAL
from scorpion_env.core.deal import FIRST_TRAINING_DEAL
from scorpion_env.endgame_suites import Endgames, endgames
from scorpion_env.envs.features import MoveFeatures
from scorpion_env.envs.wrappers import MaskInObservation
from scorpion_env.errors import IllegalMoveError, InputError, PositionError, UndecidedError, UndecidedWarning
from scorpion_env.game import Game
from scorpion_env.games import Games
from scorpion_env.observations.features import (
    MOVE_FEATURE_NAMES,
    action_mask,
    move_feature_names,
    move_features,
)
from scorpion_env.observations.graph import CARD_FACT_NAMES, card_graph
from scorpion_env.observations.prompt import to_prompt
from scorpion_env.observations.symmetry import permute_actions, permute_suits
from scorpion_env.replay import Replay
from scorpion_env.rules import Rules
from scorpion_env.solver import Solution, solve, solve_deals, solver_limit
from scorpion_env.solving.belief.exact import BestPlay, solve_view
from scorpion_env.solving.belief.lines import LineList, LineSolver, list_lines
from scorpion_env.solving.belief.sampled import SamplePlay, solve_sample
from scorpion_env.solving.belief.upper_bound import GameBound, bound_game
from scorpion_env.solving.belief.view_solver import ViewSolver
from scorpion_env.solving.labels import deal_verdicts
from scorpion_env.suites import STEP_LIMIT, suite
from scorpion_env.text.answer import move_from_answer
from scorpion_env.text.notation import (
    action_from_text,
    action_to_text,
    card_from_text,
    card_to_text,
    decode_action,
    encode_action,
)
from scorpion_env.version import __version__
from scorpion_env.view import View
from scorpion_env.views import Views

__all__ = [
    "CARD_FACT_NAMES",
    "DEAL",
    "FIRST_TRAINING_DEAL",
    "MOVE_FEATURE_NAMES",
    "STEP_LIMIT",
    "BestPlay",
    "Endgames",
    "Game",
    "GameBound",
    "Games",
    "IllegalMoveError",
    "InputError",
    "LineList",
    "LineSolver",
    "MaskInObservation",
    "MoveFeatures",
    "PositionError",
    "Replay",
    "Rules",
    "SamplePlay",
    "Solution",
    "UndecidedError",
    "UndecidedWarning",
    "View",
    "ViewSolver",
    "Views",
    "__version__",
    "action_from_text",
    "action_mask",
    "action_to_text",
    "bound_game",
    "card_from_text",
    "card_graph",
    "card_to_text",
    "deal_verdicts",
    "decode_action",
    "encode_action",
    "endgames",
    "kernels",
    "list_lines",
    "move_feature_names",
    "move_features",
    "move_from_answer",
    "permute_actions",
    "permute_suits",
    "render",
    "solve",
    "solve_deals",
    "solve_sample",
    "solve_view",
    "solver_limit",
    "suite",
    "to_prompt",
]

# Pickles written by 0.1.0 refer to these two modules by their old names.
_sys.modules["scorpion_env.best_play"] = _sys.modules[BestPlay.__module__]
_sys.modules["scorpion_env.foresight"] = _sys.modules[GameBound.__module__]


def _register(name: str, single: str, vector: str, **defaults: object) -> None:
    _gym.register(
        name,
        entry_point=f"scorpion_env.envs.{single}",
        vector_entry_point=f"scorpion_env.envs.{vector}",
        max_episode_steps=STEP_LIMIT,
        kwargs=defaults,
    )


_TABLEAU_ENVS = ("single:ScorpionEnv", "vector:ScorpionVectorEnv")
_register("Scorpion-v0", *_TABLEAU_ENVS)
_register("ScorpionII-v0", *_TABLEAU_ENVS, rules="scorpion-ii")
_register("Wasp-v0", *_TABLEAU_ENVS, rules="wasp")
_register("ScorpionTiny-v0", *_TABLEAU_ENVS, rules="scorpion-tiny")
_register("ScorpionSmall-v0", *_TABLEAU_ENVS, rules="scorpion-small")
_register("ScorpionOpen-v0", *_TABLEAU_ENVS, open_cards=True)
_register("ScorpionCards-v0", "cards:ScorpionCardsEnv", "cards:ScorpionCardsVectorEnv")
_register("ScorpionMoves-v0", "moves:ScorpionMovesEnv", "moves:ScorpionMovesVectorEnv")
_register("ScorpionText-v0", "text:ScorpionTextEnv", "text:ScorpionTextVectorEnv")
