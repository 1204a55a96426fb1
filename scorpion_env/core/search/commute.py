"""Moves that can be played at once without losing any win. docs/results/solver.md has the argument."""

from scorpion_env.core.arrays import Record
from scorpion_env.core.bits import take_lowest
from scorpion_env.core.cards import NOT_KINGS
from scorpion_env.core.compiler.intrinsics import lowest_bit
from scorpion_env.core.compiler.jit import kernel
from scorpion_env.core.search.deadlock import pile_of


@kernel
def is_safe(position: Record, links: Record, card: int) -> bool:
    """Whether putting `card` on its target now can never trap another card under its own target.

    For a full position after the deal, with `links` from a deadlock test that passed.
    """
    sooner, waiting = 0, links.loose & NOT_KINGS & ~(1 << card)
    while waiting:
        other, waiting = take_lowest(waiting)
        sooner |= (~links.needs[other] >> card & 1) << other

    carriers = links.below[card + 1]  # cards that may have the target in their pile before `card` moves
    done = 0
    while carriers & sooner & ~done:
        other = lowest_bit(carriers & sooner & ~done)
        done |= 1 << other
        carriers |= links.below[other + 1]

    riders = pile_of(position, links, card)  # cards that may be in the pile of `card` by then
    while True:
        joiners = (riders >> 1) & sooner
        if joiners & carriers:
            return False
        if not joiners & ~riders:
            return True
        riders |= pile_of(position, links, lowest_bit(joiners & ~riders))
