"""Prompts for language models. The wording must not change, because `ScorpionText-v0` observes it."""

from collections.abc import Iterable

from scorpion_env.core.cards import FACE_DOWN, NO_CARD, RANKS, SUITS
from scorpion_env.errors import InputError, brief, require_flat
from scorpion_env.rules import Rules
from scorpion_env.text.notation import RANK_LETTERS, action_to_text, card_to_text, suit_name
from scorpion_env.view import View

MAX_PROMPT = 8192  # This many characters hold a prompt with every move of Wasp and a refusal.
_RANK_NAMES = ("Ace", *"23456789", "T", "Jack")  # These are the ranks that can be the lowest in a deck.


def to_prompt(view: View, *, legal_moves: bool | Iterable[int] = True, refusal: str | None = None) -> str:
    """Write a prompt that asks a language model for its next move.

    The prompt states the rules, the position and the format of the answer, so the model needs no earlier
    messages.

    Args:
        view: The position to describe.
        legal_moves: True to list all the legal moves, False to list none, or the actions to list.
        refusal: The reason why the model's previous answer was refused, if it was.

    Returns:
        The prompt. If the game is over, the prompt gives the result instead of asking for a move.

    Raises:
        InputError: If `view` is not a `View`, or `legal_moves` is not a list of distinct actions.
    """
    if not isinstance(view, View):
        raise InputError(f"a prompt is made from a View, such as game.view(), not {brief(view)}")
    if not isinstance(legal_moves, bool | Iterable):
        raise InputError(f"legal_moves is True, False or a list of actions, not {brief(legal_moves)}")
    parts = [_describe_rules(view.rules), _describe_position(view)]
    if view.is_over:
        return "\n\n".join([*parts, "You have won." if view.is_won else "No move is left. You have lost."])
    if legal_moves is not False:
        parts.append(
            f"Legal moves: {_describe_moves(view.legal_actions() if legal_moves is True else legal_moves)}"
        )
    if refusal is not None:
        parts.append(f"Your last answer was refused, and nothing has moved: {refusal}.")
    parts.append(
        'Choose one move. You may reason first. End with the line "Move: CARD>COLUMN" or "Move: deal".'
    )
    return "\n\n".join(parts)


def _describe_moves(actions: Iterable[int]) -> str:
    require_flat("legal_moves", actions)
    moves = [action_to_text(action) for action in actions]
    if len(set(moves)) < len(moves):
        raise InputError("legal_moves lists an action twice; for a mask, pass np.flatnonzero(mask)")
    return ", ".join(moves)


def _describe_rules(rules: Rules) -> str:
    ranks, lowest = RANK_LETTERS[rules.lowest_rank :], _RANK_NAMES[rules.lowest_rank]
    card, target = "9T" if "9" in ranks else "JQ"
    article = "an" if lowest in ("Ace", "8") else "a"
    lines = [
        "You are playing Scorpion solitaire.",
        f"A card is a rank ({' '.join(ranks)}) and a suit (C D H S). ?? is a face-down card.",
        "Any face-up card can move, with all the cards after it, to the end of another column that ends in "
        f"the next higher card of the same suit. So {card}H>3 moves {card}H to column 3, which must end in "
        f"{target}H. Nothing goes on {article} {lowest}.",
        f"An empty column takes {'any card' if rules.empty_column == 'any' else 'only a King'}, with the "
        "cards after it. A whole column may move there only before the reserve is dealt, and only from or "
        "to one of columns 1 to 3.",
        "A face-down card turns up when it ends its column.",
        '"deal" puts the three reserve cards on the ends of columns 1, 2 and 3. You may deal once, '
        + (
            "at any time."
            if rules.reserve == "anytime"
            else "when your only other moves, if any, take a whole column to an empty one."
        ),
        f"A suit that runs face up from King down to {lowest} at the end of a column is removed. "
        "Remove all four suits to win."
        if rules.lift_suits
        else f"You win when four columns each hold exactly one suit, face up from King down to {lowest}.",
        "You lose when no move is left.",
    ]
    return "\n- ".join(lines)


def _describe_position(view: View) -> str:
    shown = view.observation()
    lines = ["Each column is listed from its first card to its end."]
    for column in range(view.rules.columns):
        cards = [card for card in shown["tableau"][column].tolist() if card != NO_CARD]
        names = " ".join("??" if card == FACE_DOWN else card_to_text(card) for card in cards)
        lines.append(f"Column {column + 1}: {names or 'empty'}")
    finished = [suit_name(RANKS * suit) for suit in range(SUITS) if shown["completed"][suit]]
    lines.append(f"Reserve: {'?? ?? ??' if shown['reserve'] else 'dealt'}")
    return "\n".join([*lines, f"Finished suits: {', '.join(finished) or 'none'}"])
