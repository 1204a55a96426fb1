"""Sets of cards, stored as the bits of an integer."""

from scorpion_env.core.compiler.intrinsics import lowest_bit
from scorpion_env.core.compiler.jit import inlined


@inlined
def take_lowest(cards: int) -> tuple[int, int]:
    """Return the lowest card of a non-empty set, and the set without that card."""
    return lowest_bit(cards), cards & (cards - 1)
