"""Builds that lose nothing in any layout of a view. The solver's test for that reads the hidden cards."""

from scorpion_env.core.arrays import Record
from scorpion_env.core.bits import take_lowest
from scorpion_env.core.cards import ALL_CARDS, COLUMNS, KINGS, NOT_KINGS
from scorpion_env.core.compiler.intrinsics import lowest_bit, wide
from scorpion_env.core.compiler.jit import kernel
from scorpion_env.core.search.deadlock import pile_of


@kernel
def keep_only_safe_move(view: Record, links: Record, moves: Record) -> None:
    """If one of the moves is safe, drop the others. `links` are from a deadlock test that passed."""
    if view.undealt or view.any_fills_gap:
        return
    for index in range(moves.total):
        card = wide(moves.actions[index]) // COLUMNS
        if not (KINGS >> card) & 1 and is_always_safe(view, links, card):
            moves.actions[0], moves.total = moves.actions[index], 1
            return


@kernel
def is_always_safe(view: Record, links: Record, card: int) -> bool:
    """As `commute.is_safe`, but any unseen card may move sooner. It turns up alone, wherever it lies."""
    sooner, waiting = links.unseen & NOT_KINGS, links.loose & NOT_KINGS & ~(1 << card)
    while waiting:
        other, waiting = take_lowest(waiting)
        sooner |= (~links.needs[other] >> card & 1) << other

    carriers, done = _face_up_below(links, card + 1), 0
    while carriers & sooner & ~done:
        other = lowest_bit(carriers & sooner & ~done)
        done |= 1 << other
        carriers |= _face_up_below(links, other + 1)

    riders = pile_of(view, links, card)
    while True:
        joiners = (riders >> 1) & sooner
        if joiners & carriers:
            return False
        if not joiners & ~riders:
            return True
        other = lowest_bit(joiners & ~riders)
        riders |= 1 << other if (links.unseen >> other) & 1 else pile_of(view, links, other)


@kernel
def _face_up_below(links: Record, card: int) -> int:
    """The card, and those that can carry it. One that is face down moves only after all on it have left."""
    return 1 << card if (links.unseen >> card) & 1 else wide(links.below[card]) & ALL_CARDS
