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
        return records.legal_actions(self._position)

    def action_mask(self) -> Array:
        return legal_masks(self._position).reshape(-1)

    def observation(self) -> Observation:
        return observe(self._position, self._rules)

    def to_text(self) -> str:
        return write_position(self._position)

    __str__ = to_text
