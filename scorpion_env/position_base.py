"""The methods that `Game` and `View` share."""

from typing import TYPE_CHECKING

from scorpion_env._util import records
from scorpion_env.core import calls
from scorpion_env.core.arrays import Array
from scorpion_env.observations.tableau import Observation, legal_masks, observe
from scorpion_env.rules import Rules
from scorpion_env.text.position import write_position


class PositionBase:
    """One position under one set of rules. A subclass provides the position record as `_position`."""

    __slots__ = ("_rules",)
    _rules: Rules

    if TYPE_CHECKING:

        @property
        def _position(self) -> Array: ...

    @property
    def rules(self) -> Rules:
        """The variant that is played."""
        return self._rules

    @property
    def is_won(self) -> bool:
        """Whether all four suits are finished."""
        return calls.won(self._position)

    @property
    def is_over(self) -> bool:
        """Whether the game is won, or lost because no legal move is left."""
        return not self.legal_actions()

    def legal_actions(self) -> list[int]:
        """List the legal actions.

        Returns:
            The action numbers in ascending order. The list is empty when the game is over.
        """
        return records.legal_actions(self._position)

    def action_mask(self) -> Array:
        """Mark the legal actions.

        Returns:
            A bool array of shape `(365,)` that is true for each legal action.
        """
        return legal_masks(self._position).reshape(-1)

    def observation(self) -> Observation:
        """Return the observation that `Scorpion-v0` gives for this position.

        Returns:
            A dict with `tableau` and `face_down` (int8, `(7, 52)`), `reserve` (an int64 scalar) and
            `completed` (int8, `(4,)`). It identifies no hidden card.
        """
        return observe(self._position, self._rules)

    def to_text(self) -> str:
        """Write the position in the format that `from_text` reads.

        Returns:
            A line for the reserve, if it is undealt, and a line for each column. A `Game` writes a face-down
            card as `<9H>`, and a `View` writes it as `??`.
        """
        return write_position(self._position)

    __str__ = to_text
