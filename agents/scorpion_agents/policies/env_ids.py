"""The observations and actions of each env id, so that a policy is scored as it was trained."""

import dataclasses
import functools
from typing import Any

import gymnasium as gym
import numpy as np

from scorpion_agents.policies.answers import NoMove, to_action, to_actions
from scorpion_env import (
    MOVE_FEATURE_NAMES,
    Game,
    Games,
    InputError,
    Rules,
    View,
    Views,
    card_graph,
    kernels,
    move_features,
    move_from_answer,
    to_prompt,
)
from scorpion_env.errors import unknown
from scorpion_env.kernels import COLUMNS, NO_CARD, Array, kernel
from scorpion_env.rules import SCORPION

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


def check_rules(env_id: str | None, rules: Rules) -> None:
    """Refuse rules that undo what makes the id a variant. The rules may differ from it in other fields."""
    if (variant := variant_rules(env_id)) is None:
        return
    for field in dataclasses.fields(Rules):
        own, plain, asked = (getattr(one, field.name) for one in (variant, SCORPION, rules))
        if own not in (plain, asked):
            raise InputError(f"{env_id} is played with the rules {variant}, not {rules}")


def observe(env_id: str, games: Game | View | Games | Views, masks: Array) -> tuple[Any, Array, Array | None]:
    """Return a batch of the env's observations and masks, and the action in each slot if it has slots.

    A single game or view counts as a batch of one.
    """
    if env_id == MOVES:
        slots = len(masks), _slot_count(games.rules)
        features = np.zeros((*slots, len(MOVE_FEATURE_NAMES)), np.float32)
        slot_masks, actions = np.empty(slots, np.bool_), np.empty(slots, np.int16)
        _write_slots(kernels.to_positions(games), masks, features, slot_masks, actions)
        return features, slot_masks, actions
    if isinstance(games, Game | View):
        games = Games.of([games]) if isinstance(games, Game) else Views.of([games])
    if env_id == OPEN:
        if not isinstance(games, Games):
            raise InputError(f"an observation of {OPEN} needs the hidden cards, which a view does not have")
        return _with_hidden_cards(games), masks, None
    views = games.views() if isinstance(games, Games) else games
    if env_id == CARDS:
        return card_graph(views), masks, None
    allowed = (np.flatnonzero(mask).tolist() for mask in masks)
    return tuple(to_prompt(view, legal_moves=next(allowed)) for view in views), masks, None


@functools.cache
def _slot_count(rules: Rules) -> int:
    return int(move_features(Views.of([], rules=rules))["actions"].shape[1])


@kernel
def _write_slots(positions: Array, masks: Array, features: Array, slot_masks: Array, actions: Array) -> None:
    """Hide each position's unseen cards, and describe its moves. An empty slot gets the action -1."""
    for row in range(len(positions)):
        view, listed = positions[row], actions[row]
        kernels.hide(view)
        count = kernels.list_moves(view, listed)
        kernels.write_features(view, listed, count, features[row])
        for slot in range(len(listed)):
            listed[slot] = listed[slot] if slot < count else -1
            slot_masks[row, slot] = slot < count and masks[row, listed[slot]]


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


def translate_answer(env_id: str, answer: Any, slot_actions: Array | None, rules: Rules) -> Any:
    """Translate one of the env's actions into that of `Scorpion-v0`, or into a `NoMove`."""
    if env_id == TEXT:
        try:
            return move_from_answer("" if answer is None else answer, rules=rules)
        except InputError:
            return NoMove(answer, "the text does not name exactly one move")
    if slot_actions is None:
        return answer
    try:
        action = -1 if isinstance(answer, str) else int(slot_actions[to_action(answer)])
    except (InputError, IndexError):
        action = -1
    return action if action >= 0 else NoMove(answer, "that slot holds no move")


def translate_answers(env_id: str, answers: Array, slot_actions: Array | None, rules: Rules) -> Array:
    """Return what `translate_answer` does, for each answer of a batch."""
    if slot_actions is None and env_id != TEXT:
        return answers
    if slot_actions is not None and answers.dtype.kind in "iu":
        slots = to_actions(answers)
        exists = (slots >= 0) & (slots < slot_actions.shape[1])
        actions: Array = slot_actions[np.arange(len(slots)), slots * exists]
        if (exists & (actions >= 0)).all():
            return actions
    rows = [None] * len(answers) if slot_actions is None else slot_actions
    pairs = zip(answers.tolist(), rows, strict=True)
    return np.array([translate_answer(env_id, answer, row, rules) for answer, row in pairs], object)
