"""The immutable nodes of a game tree in which each card is drawn at the moment when it is revealed."""

import functools
from typing import Any, Self, TypeAlias

import numpy as np

from scorpion_env import Game, InputError, Rules, View, Views, action_to_text, card_to_text, kernels
from scorpion_env.kernels import DECK, Array

Node: TypeAlias = "Opening | Turn | Reveal"

_RANKS = DECK // kernels.SUITS


class _ImmutableNode:
    # The legal actions at a turn, or the equally likely cards at a chance node, in ascending order.
    choices: tuple[int, ...]

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def _index_of(self, card: int) -> int:
        if card not in self.choices:
            raise InputError(f"{card_to_text(card)} cannot be revealed, because it has been seen already")
        return self.choices.index(card)


class Opening(_ImmutableNode):
    """A chance node at which the opening's face-up cards are being dealt, one column after another."""

    def __init__(self, rules: Rules, moves_left: int, drawn: tuple[int, ...] = ()) -> None:
        self._rules, self._moves_left, self._drawn = rules, moves_left, drawn
        self.choices = tuple(card for card in range(DECK) if card not in drawn)

    def after(self, card: int) -> Node:
        drawn = (*self._drawn, self.choices[self._index_of(card)])
        shown = Game.deal(0, rules=self._rules).observation()
        face_up = shown["tableau"] < DECK
        if len(drawn) < face_up.sum():
            return Opening(self._rules, self._moves_left, drawn)
        shown["tableau"][face_up] = drawn
        return Turn(View.from_observation(shown, rules=self._rules), self._moves_left)

    def draws_to(self, view: View) -> list[int] | None:
        """Return the cards whose draws lead from the root to `view`, or None if `view` is not an opening."""
        shown, opening = view.observation(), Game.deal(0, rules=self._rules).observation()
        fits = np.array_equal(shown["tableau"].clip(DECK - 1), opening["tableau"].clip(DECK - 1))
        return shown["tableau"][shown["tableau"] < DECK].tolist() if fits and shown["reserve"] else None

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
    seen = np.zeros(kernels.NO_CARD + 1, np.bool_)
    seen[:DECK] = shown["completed"].repeat(_RANKS)
    seen[shown["tableau"]] = True
    return tuple(np.flatnonzero(~seen[:DECK]).tolist())
