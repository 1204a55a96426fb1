"""The immutable nodes of a game tree in which each card is drawn at the moment when it is revealed."""

import functools
from collections.abc import Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from scorpion_env import Game, InputError, Rules, View, Views, action_to_text, card_to_text, kernels
from scorpion_env.kernels import DECK, NO_CARD, Array

Node: TypeAlias = "Opening | Turn | Reveal"

_RANKS = DECK // kernels.SUITS


class _ImmutableNode:
    # The legal actions at a turn, or the equally likely cards at a chance node, in ascending order.
    choices: tuple[int, ...]

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def _index_of(self, card: int) -> int:
        if card not in self.choices:
            cause = "it has been seen already, or it is not in the deck"
            raise InputError(f"{card_to_text(card)} cannot be revealed: {cause}")
        return self.choices.index(card)


class Opening(_ImmutableNode):
    """A chance node at which the opening's face-up cards are being dealt, one column after another.

    A tall column may be dealt a finished suit. If lifting that suit reveals a card, that card is drawn last.
    """

    def __init__(self, rules: Rules, moves_left: int, drawn: tuple[int, ...] = ()) -> None:
        self._rules, self._moves_left, self._drawn = rules, moves_left, drawn
        self._face_up_count = sum(rules.heights) - rules.hidden_columns * rules.hidden_rows
        self.choices = tuple(card for card in rules.cards if card not in drawn)

    def after(self, card: int) -> Node:
        drawn = (*self._drawn, self.choices[self._index_of(card)])
        view = self._view_after(drawn)
        return Opening(self._rules, self._moves_left, drawn) if view is None else Turn(view, self._moves_left)

    def draws_to(self, view: View) -> list[int] | None:
        """Return the cards whose draws lead from the root to `view`, or None if `view` is not an opening."""
        shown = view.observation()
        tableau, completed = shown["tableau"], shown["completed"]
        lifted = [card for card in self._rules.cards if completed[card // _RANKS] and card not in tableau]
        dealt, revealed = [], []
        for column, height in enumerate(self._rules.heights):
            cards = [card for card in tableau[column].tolist() if card != NO_CARD]
            while lifted and len(cards) < height:  # Put the lifted suits back, each with its King first.
                cards.append(lifted.pop())
            dealt += cards[self._hidden_rows(column) :]
            revealed += cards[: self._hidden_rows(column)]
        drawn = [card for card in dealt + revealed if card < DECK]
        return drawn if self._view_after(drawn) == view else None

    def _hidden_rows(self, column: int) -> int:
        return self._rules.hidden_rows if column < self._rules.hidden_columns else 0

    def _view_after(self, drawn: Sequence[int]) -> View | None:
        """Return the view that the draws lead to, or None if they are not one whole opening."""
        if len(drawn) < self._face_up_count:
            return None
        dealt, revealed = drawn[: self._face_up_count], drawn[self._face_up_count :]
        shown = self._any_layout(dealt).observation()
        is_revealed = (shown["tableau"] < DECK) & ~np.isin(shown["tableau"], dealt)
        if is_revealed.sum() != len(revealed):
            return None
        shown["tableau"][is_revealed] = revealed
        return View.from_observation(shown, rules=self._rules)

    def _any_layout(self, dealt: Sequence[int]) -> Game:
        """Return a game that was dealt these face-up cards. The other cards are hidden in a fixed order."""
        face_up = map(card_to_text, dealt)
        others = (card_to_text(card) for card in self._rules.cards if card not in dealt)
        columns = [
            " ".join(
                f"<{next(others)}>" if row < self._hidden_rows(column) else next(face_up)
                for row in range(height)
            )
            for column, height in enumerate(self._rules.heights)
        ]
        return Game.from_text("\n".join([f"Reserve: {' '.join(others)}", *columns]), rules=self._rules)

    def __str__(self) -> str:
        return " ".join(["Dealing:", *map(card_to_text, self._drawn)])


class Turn(_ImmutableNode):
    """A node at which the player is to move, or at which the game is over."""

    def __init__(self, view: View, moves_left: int) -> None:
        self.view, self.moves_left = view, moves_left
        self.choices = tuple(view.legal_actions()) if moves_left else ()

    def after(self, action: int) -> Node:
        if not self.moves_left:
            raise InputError("the game is over: it has reached max_moves")
        chance, view = next(self.view.outcomes(action))
        if chance == 1:
            return Turn(view, self.moves_left - 1)
        views, _, chances = Views.of([self.view]).outcomes([action])
        return Reveal(self, action, (), views, chances, _unseen(self.view))

    def __str__(self) -> str:
        return f"{self.view}# {self.moves_left} moves left"


class Reveal(_ImmutableNode):
    """A chance node at which a move reveals a card.

    The node holds every view that can still result from the move. `Views.outcomes` sorts these views by the
    first revealed card, then by the second, and so on, so each draw selects a contiguous slice of them. If
    only one unseen card remains, it is revealed without a draw.
    """

    def __init__(
        self,
        turn: Turn,
        action: int,
        drawn: tuple[int, ...],
        views: Views,
        chances: Array,
        choices: tuple[int, ...],
    ) -> None:
        self._turn, self._action, self._drawn = turn, action, drawn
        self._views, self._chances, self.choices = views, chances, choices

    @functools.cached_property
    def _next_card_indices(self) -> Array:
        """For each view, the index in `choices` of the next card that must be drawn to reach it."""
        # The cards are equally likely, so each card's views take an equal share of the total probability.
        ends = self._chances.cumsum()
        indices: Array = ((ends - self._chances / 2) * (len(self.choices) / ends[-1])).astype(np.intp)
        return indices

    def after(self, card: int) -> Node:
        index = self._index_of(card)
        start, stop = self._next_card_indices.searchsorted([index, index + 1]).tolist()
        if stop - start == 1:
            return Turn(self._views[start], self._turn.moves_left - 1)
        left = self.choices[:index] + self.choices[index + 1 :]
        rows = slice(start, stop)
        return Reveal(
            self._turn, self._action, (*self._drawn, card), self._views[rows], self._chances[rows], left
        )

    def draws_to(self, view: View) -> list[int] | None:
        """Return the cards whose draws lead from this node to `view`, or None if no draws do."""
        rows = np.flatnonzero(self._views.keys() == Views.of([view]).keys())
        if not len(rows):
            return None
        card = self.choices[self._next_card_indices[rows[0]]]
        rest = node.draws_to(view) if isinstance(node := self.after(card), Reveal) else None
        return [card, *(rest or [])]

    def __str__(self) -> str:
        drawn = map(card_to_text, self._drawn)
        return " ".join([f"{self._turn}\n# {action_to_text(self._action)} turns up", *drawn])


def _unseen(view: View) -> tuple[int, ...]:
    shown = view.observation()
    seen = np.zeros(NO_CARD + 1, np.bool_)
    seen[:DECK] = shown["completed"].repeat(_RANKS)
    seen[shown["tableau"]] = True
    return tuple(card for card in view.rules.cards if not seen[card])
