"""Games and screens that the browser tests share."""

import base64

from scorpion_env import Replay, card_to_text

PHONE = {"viewport": {"width": 375, "height": 720}, "has_touch": True, "is_mobile": True}
SPADES = "KS QS JS TS 9S 8S 7S 6S 5S 4S 3S 2S"
ONE_MOVE_FROM_WINNING = f"{SPADES}\nAS" + "\n:" * 5
KING_WITH_A_CHOICE = f"AS {SPADES}" + "\n:" * 6
# With these moves, `random` loses the winnable deal 6. The seventh is the losing move.
LOSING_GAME = "5C>7 4S>6 2S>1 3D>2 AC>6 5H>1 deal 2C>1 KD>5 QH>5 7S>4 JC>5 JD>1".split()  # noqa: SIM905
# After these moves, the proof that deal 3 is lost has nine steps.
LONG_PROOF = (  # noqa: SIM905
    "QC>1 QD>2 2H>4 4S>3 9D>2 QH>7 7C>3 AS>1 8D>2 deal 4H>1 5C>1 AC>7 8C>1 6H>3 JH>7 9H>7 KD>6 6C>1 4C>1 7H>5"
).split()


def link_to(position):
    return "#position=" + base64.urlsafe_b64encode(position.encode()).decode().rstrip("=")


def after(moves, deal=6):
    return Replay(deal=deal, actions=moves).end()


def long_column(length):
    """Return a link to a position whose first column has this length, and that column's cards."""
    cards = [card_to_text(card) for card in range(52)]
    columns = [cards[:length], *(cards[length + place :: 6] for place in range(6))]
    return link_to("\n".join(": " + " ".join(column) for column in columns)), cards[:length]
