"""The numbering of cards and actions.

A card is `13 * suit + rank`, so the target of a card other than a King is `card + 1`. A set of cards is an
integer in which bit `card` is set for each member.

These numbers describe the full game, and they are the sizes of all arrays. A smaller game keeps the same
numbering, and its position record says how many ranks and columns it uses.
"""

SUITS = 4
RANKS = 13
DECK = 52
COLUMNS = 7
RESERVE = 3  # The reserve's cards are dealt to the first three columns.

ACE = 0
KING = 12

CARD_BITS = 6  # This many bits hold a card, FACE_DOWN or NO_CARD.
FACE_DOWN = 52  # This stands for a card that the player cannot see.
NO_CARD = 53

DEAL = 364
"""The action that deals the reserve. Every other action is `7 * card + column`."""
ACTIONS = 365
MAX_MOVES = 313  # In Wasp, 52 cards can each move to 6 empty columns, and the reserve can be dealt.

ALL_CARDS = (1 << DECK) - 1
ONE_SUIT = (1 << RANKS) - 1
ACES = sum(1 << RANKS * suit for suit in range(SUITS))
KINGS = ACES << KING
NOT_KINGS = ALL_CARDS & ~KINGS
