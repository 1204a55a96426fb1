"""Describe a position for the page. Everything is computed from a view, so no hidden card can leak."""

import contextlib
import dataclasses
from typing import Any

from scorpion_agents import hint
from scorpion_env import DEAL, Game, IllegalMoveError, View, action_to_text, card_to_text
from scorpion_env.kernels import FACE_DOWN

_LIKELY_LOST = 0.01  # A deal is very likely lost if at most this share of sampled layouts is winnable.


def describe(view: View) -> dict[str, Any]:
    seen = view.observation()
    return {
        "columns": [
            {
                "hidden": column.count(FACE_DOWN),
                "cards": [card_to_text(card) for card in column if card < FACE_DOWN],
            }
            for column in seen["tableau"][: view.rules.columns].tolist()
        ],
        "reserve": bool(seen["reserve"]),
        "finished": [suit for suit, done in zip("CDHS", seen["completed"], strict=True) if done],
        "lifts": view.rules.lift_suits,
        "rules": dataclasses.asdict(view.rules),
        "dealt_heights": view.rules.heights,
        "legal": [action_to_text(action) for action in view.legal_actions()],
        "won": view.is_won,
    }


def warm_up() -> None:
    """Load the kernels for moves now. Numba loads one kernel at a time, so a hint could delay them later."""
    game = Game.deal(0)
    game.play(DEAL)
    with contextlib.suppress(IllegalMoveError):
        game.play(DEAL)
    describe(Game.from_text(game.to_text()).view())


def advise(view: View) -> dict[str, Any]:
    """Return the suggested move, and the game's outlook as judged from the visible cards."""
    if view.is_over:
        return {"move": None, "outlook": "over", "proof": [], "chance": None, "agent": None}
    advice = hint(view)
    few_winnable = advice.winnable_layouts + advice.undecided_layouts <= _LIKELY_LOST * advice.layouts
    outlook = "likely_lost" if few_winnable and not advice.chance else "open"
    if advice.deadlock or advice.chance == 0:
        outlook = "lost"
    has_move = advice.moves and (advice.winnable_layouts or advice.chance)
    return {
        "move": action_to_text(advice.moves[0].action) if has_move else None,
        "outlook": outlook,
        "proof": advice.deadlock.split("; ") if advice.deadlock else [],
        "chance": advice.chance,
        "agent": advice.agent,
    }
