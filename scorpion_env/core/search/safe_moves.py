"""Safe moves: builds that can be played at once, because they never turn a won game into a lost one.

Take any winning line and move one of its builds to the front. Every card is then uncovered at least as early
as before, so a later move can only become illegal if its target has ended up inside its own pile. That needs
a card that could have moved before the build, that can carry the build's target in its pile, and whose own
target can be in the build's pile. If there is no such card, the build is safe.

The argument needs the reserve to be dealt, and it does not hold in Wasp. On a view, the test assumes that any
unseen card may move first, so a build that passes is safe in every layout.
"""

from scorpion_env.core.arrays import Record
from scorpion_env.core.bits import take_lowest
from scorpion_env.core.cards import ALL_CARDS, COLUMNS, KINGS, NOT_KINGS
from scorpion_env.core.compiler.intrinsics import lowest_bit, wide
from scorpion_env.core.compiler.jit import kernel
from scorpion_env.core.search.deadlock import pile_of


@kernel
def keep_only_safe_move(position: Record, links: Record, moves: Record) -> bool:
    """Reduce `moves` to its first safe move, if it has one, and return whether it had one.

    `links` must come from a deadlock test that found no deadlock in this position.
    """
    if position.undealt or position.any_fills_gap:
        return False
    for index in range(moves.total):
        card = wide(moves.actions[index]) // COLUMNS
        if not (KINGS >> card) & 1 and is_safe(position, links, card):
            moves.actions[0], moves.total = moves.actions[index], 1
            return True
    return False


@kernel
def is_safe(position: Record, links: Record, card: int) -> bool:
    """Return whether building `card` now can never leave another card's target inside that card's pile."""
    # Find the cards that may move before `card` does.
    sooner, waiting = links.unseen & NOT_KINGS, links.loose & NOT_KINGS & ~(1 << card)
    while waiting:
        other, waiting = take_lowest(waiting)
        sooner |= (~links.needs[other] >> card & 1) << other

    # Find the cards that may have the target of `card` in their pile by then.
    carriers, done = _carriers_of(links, card + 1), 0
    while carriers & sooner & ~done:
        other = lowest_bit(carriers & sooner & ~done)
        done |= 1 << other
        carriers |= _carriers_of(links, other + 1)

    # Grow the pile of `card` by every card that may join it. The build is unsafe if a carrier may join.
    pile = pile_of(position, links, card)
    while True:
        joiners = (pile >> 1) & sooner
        if joiners & carriers:
            return False
        if not joiners & ~pile:
            return True
        other = lowest_bit(joiners & ~pile)
        pile |= 1 << other if (links.unseen >> other) & 1 else pile_of(position, links, other)


@kernel
def _carriers_of(links: Record, card: int) -> int:
    """Return the known cards whose pile contains `card`, including `card` itself.

    An unseen card can only move after it is revealed, and nothing lies on it then. So it carries no other
    card, and no other card carries it while it is hidden.
    """
    return 1 << card if (links.unseen >> card) & 1 else wide(links.below[card]) & ALL_CARDS
