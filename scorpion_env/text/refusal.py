"""Explain why a move is illegal. The wording must not change, because `ScorpionText-v0` observes it."""

from scorpion_env.core import calls, moves
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import COLUMNS, DEAL, KING, RANKS
from scorpion_env.core.position import LIFTED
from scorpion_env.errors import IllegalMoveError
from scorpion_env.text.notation import action_to_text, card_to_text, suit_name


def refusal(position: Array, action: int) -> IllegalMoveError:
    """Return the error for an illegal action. The message reveals nothing about the hidden cards."""
    cause = calls.judge(position, action)
    if cause == moves.GAME_WON:
        return IllegalMoveError("the game is already won")
    if action == DEAL:
        dealt = cause == moves.ALREADY_DEALT
        return IllegalMoveError(
            "the reserve has already been dealt"
            if dealt
            else "the reserve is dealt only when no other move is left"
        )
    card, column = divmod(action, COLUMNS)
    name, place = card_to_text(card), f"column {column + 1}"
    if card % RANKS < RANKS - position[0].ranks:
        reason = f"{name} is not in this deck"
    elif column >= position[0].columns:
        reason = f"there is no {place}"
    elif cause == moves.NOT_FACE_UP:
        lifted = position[0].column_of[card] == LIFTED
        reason = f"{name} is gone: {suit_name(card)} are finished" if lifted else f"{name} is not face up"
    elif cause == moves.OWN_COLUMN:
        reason = f"{name} is already in {place}"
    elif cause == moves.NOT_A_KING:
        reason = f"{name} cannot go into the empty {place}: only a King can"
    elif cause == moves.IDLE:
        reason = (
            f"{action_to_text(action)} only moves a whole column into an empty one, which changes nothing"
        )
    elif card % RANKS == KING:
        reason = f"{name} needs an empty column, and {place} is not empty"
    else:
        reason = f"{name} needs {card_to_text(card + 1)} at the end of {place}"
    return IllegalMoveError(reason)
