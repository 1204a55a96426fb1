"""PySolFC's numbered games. The `pysol-cards` package shuffles the deck, and this module deals it."""

from pysol_cards.cards import createCards, ms_rearrange
from pysol_cards.random import LCRandom31, MTRandom

from scorpion_env.core.cards import COLUMNS, RANKS

# PySolFC switches to the Mersenne Twister at this game. `pysol_cards.random.shuffle` switches one game
# later, so it is not used.
_FIRST_TWISTER_GAME = 32_000
_OUR_SUIT = (0, 3, 2, 1)  # PySolFC's order is clubs, spades, hearts, diamonds.


def pysol_deck(number: int) -> list[int]:
    """Return the game's cards in the order that `lay_out` expects: each column in turn, then the reserve."""
    if number < _FIRST_TWISTER_GAME:
        shuffled = LCRandom31(number).shuffle(ms_rearrange(createCards(1)))
    else:
        shuffled = MTRandom(number).shuffle(createCards(1))
    dealt = [RANKS * _OUR_SUIT[card.suit] + card.rank - 1 for card in reversed(shuffled)]
    rows, reserve = dealt[: COLUMNS * COLUMNS], dealt[COLUMNS * COLUMNS :]
    return [card for column in range(COLUMNS) for card in rows[column::COLUMNS]] + reserve
