"""Sets of cards as bits."""

from scorpion_env.core.compiler.intrinsics import lowest_bit
from scorpion_env.core.compiler.jit import inlined


@inlined
def take_lowest(cards: int) -> tuple[int, int]:
    """The lowest card of a set that is not empty, and the rest of the set."""
    return lowest_bit(cards), cards & (cards - 1)
