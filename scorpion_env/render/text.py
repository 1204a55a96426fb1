"""Draw a position as text for a terminal."""

from scorpion_env.core import calls
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import RANKS, SUITS
from scorpion_env.text.notation import card_to_text, suit_name


def draw_text(position: Array, *, show_hidden: bool = False) -> str:
    """Draw the columns side by side, with `??` for each hidden card."""
    record = position[0]

    def cell(card: int, face_down: bool) -> str:
        if not face_down:
            return f" {card_to_text(card)} "
        return f"<{card_to_text(card)}>" if show_hidden else " ?? "

    reserve = " ".join(cell(card, True).strip() for card in record.reserve) if record.undealt else "dealt"
    finished = [suit_name(RANKS * suit) for suit in range(SUITS) if calls.finished(position) >> suit & 1]
    lines = [f"Reserve: {reserve}    Finished: {', '.join(finished) or 'none'}"]
    lines.append(" ".join(f"  {column + 1} " for column in range(record.columns)))
    for row in range(record.height.max()):
        cells = [
            cell(record.cards[column, row], row < record.hidden[column])
            if row < record.height[column]
            else "    "
            for column in range(record.columns)
        ]
        lines.append(" ".join(cells))
    return "".join(line.rstrip() + "\n" for line in lines)
