"""The observations and actions of each env id, so that a policy is scored as it was trained."""

import contextlib
from typing import Any

import gymnasium as gym
import numpy as np

from scorpion_agents.policies.answers import NoMove, to_action, to_actions
from scorpion_env import (
    Games,
    InputError,
    Rules,
    Views,
    card_graph,
    move_features,
    move_from_answer,
    to_prompt,
)
from scorpion_env.errors import unknown
from scorpion_env.kernels import COLUMNS, NO_CARD, Array

PLAIN = "Scorpion-v0"
CARDS = "ScorpionCards-v0"
MOVES = "ScorpionMoves-v0"
OPEN = "ScorpionOpen-v0"
TEXT = "ScorpionText-v0"
TABLEAU_IDS = (PLAIN, "ScorpionII-v0", "Wasp-v0", "ScorpionTiny-v0", "ScorpionSmall-v0")
_RESERVE_CARDS = 3


def checked_env_id(env_id: Any) -> str:
    known = (*TABLEAU_IDS, CARDS, MOVES, OPEN, TEXT)
    if not isinstance(env_id, str) or env_id not in known:
        raise unknown("env_id", env_id, known)
    return env_id


def variant_rules(env_id: str | None) -> Rules | None:
    """Return the rules of an id that names a variant, such as `Wasp-v0`, and None for any other."""
    return Rules.named(gym.spec(env_id).kwargs["rules"]) if env_id in TABLEAU_IDS[1:] else None


def observe(env_id: str, games: Games | Views, masks: Array) -> tuple[Any, Array, Array | None]:
    """Return a batch of the env's observations and masks, and the action in each slot if it has slots."""
    if env_id == OPEN:
        if not isinstance(games, Games):
            raise InputError(f"an observation of {OPEN} needs the hidden cards, which a view does not have")
        return _with_hidden_cards(games), masks, None
    views = games.views() if isinstance(games, Games) else games
    if env_id == CARDS:
        return card_graph(views), masks, None
    if env_id == TEXT:
        allowed = (np.flatnonzero(mask).tolist() for mask in masks)
        return tuple(to_prompt(view, legal_moves=next(allowed)) for view in views), masks, None
    listed = move_features(views)
    actions = listed["actions"]
    return listed["features"], (actions >= 0) & np.take_along_axis(masks, actions.astype(np.intp), 1), actions


def _with_hidden_cards(games: Games) -> dict[str, Array]:
    observations, places = games.observation(), games.hidden_cards()
    reserve = np.full((len(games), _RESERVE_CARDS), NO_CARD, np.int8)
    game, card = np.nonzero(places[..., 0] >= 0)
    column, row = places[game, card].T
    dealt = column < COLUMNS
    observations["tableau"][game[dealt], column[dealt], row[dealt]] = card[dealt]
    reserve[game[~dealt], row[~dealt]] = card[~dealt]
    observations["reserve_cards"] = reserve
    return observations


def translate_answers(env_id: str, answers: Array, slot_actions: Array | None) -> Array:
    """Translate a batch of the env's actions into those of `Scorpion-v0`."""
    if env_id == TEXT:
        return np.array([_move_in(answer) for answer in answers], object)
    if slot_actions is None:
        return answers
    slots = to_actions(answers) if answers.dtype.kind in "iu" else np.array(list(map(_slot_in, answers)))
    exists = (slots >= 0) & (slots < slot_actions.shape[1])
    actions = np.where(exists, slot_actions[np.arange(len(slots)), slots * exists], -1)
    if (actions >= 0).all():
        return actions
    named = zip(actions.tolist(), answers.tolist(), strict=True)
    return np.array(
        [action if action >= 0 else NoMove(slot, "that slot holds no move") for action, slot in named], object
    )


def _slot_in(answer: Any) -> int:
    with contextlib.suppress(InputError):
        return -1 if isinstance(answer, str) else to_action(answer)
    return -1


def _move_in(answer: Any) -> Any:
    try:
        return move_from_answer("" if answer is None else answer)
    except InputError:
        return NoMove(answer, "the text does not name exactly one move")
