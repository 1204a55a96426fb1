"""The rules, written the slow and obvious way, to check the kernels against."""

import copy

RANKS, SUITS = "A23456789TJQK", "CDHS"
DEAL = 364


def name(card):
    return RANKS[card % 13] + SUITS[card // 13]


def shuffled_deck(number, ranks=13):
    deck, state = [card for card in range(52) if card % 13 >= 13 - ranks], number
    for i in range(len(deck) - 1, 0, -1):
        state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        j = ((z ^ z >> 31) >> 32) * (i + 1) >> 32
        deck[i], deck[j] = deck[j], deck[i]
    return deck


RUNS = [[(13 * suit + rank, True) for rank in reversed(range(13))] for suit in range(4)]


class Table:
    """Columns are lists of (card, is face up), from the table upward. Absent columns are left out."""

    def __init__(self, columns, reserve, rules):
        self.columns, self.reserve, self.rules = columns, reserve, rules
        self.runs = [run[: rules.ranks] for run in RUNS]
        self.settle()

    @classmethod
    def deal(cls, number, rules):
        deck, columns = shuffled_deck(number, rules.ranks), []
        places = range(len(deck) - 3)
        for k in range(rules.columns):
            hidden = rules.hidden_rows if k < rules.hidden_columns else 0
            columns.append([(deck.pop(0), row >= hidden) for row in range(len(places[k :: rules.columns]))])
        return cls(columns, deck, rules)

    def settle(self):
        for column in self.columns:
            while column:
                column[-1] = (column[-1][0], True)
                if not (self.rules.lift_suits and column[-self.rules.ranks :] in self.runs):
                    break
                del column[-self.rules.ranks :]

    def finished_suits(self):
        cards = [card for column in self.columns for card, _ in column] + self.reserve
        return [
            all(card // 13 != suit for card in cards)
            or (
                not self.rules.lift_suits
                and any(
                    column[row : row + self.rules.ranks] == self.runs[suit]
                    for column in self.columns
                    for row in range(len(column))
                )
            )
            for suit in range(4)
        ]

    def is_won(self):
        return not self.reserve and all(not column or column in self.runs for column in self.columns)

    def legal_actions(self):
        if self.is_won():
            return []
        actions, only_shifts = [], True
        places = {
            card: (source, row)
            for source, column in enumerate(self.columns)
            for row, (card, face_up) in enumerate(column)
            if face_up
        }
        for destination, column in enumerate(self.columns):
            if column:
                end = column[-1][0]
                fitting = [end - 1] if end % 13 != 0 else []
            else:
                fitting = range(52) if self.rules.empty_column == "any" else [12, 25, 38, 51]
            for card in places.keys() & fitting:
                source, row = places[card]
                shift = row == 0 and not column
                idle = shift and not (self.reserve and (source < 3 or destination < 3))
                if source != destination and not idle:
                    actions.append(7 * card + destination)
                    only_shifts &= shift
        if self.reserve and (self.rules.reserve == "anytime" or only_shifts):
            actions.append(DEAL)
        return sorted(actions)

    def after(self, action):
        table = copy.copy(self)
        table.columns = [list(column) for column in self.columns]
        if action == DEAL:
            for column, card in zip(table.columns, self.reserve, strict=False):
                column.append((card, True))
            table.reserve = []
        else:
            card, destination = divmod(action, 7)
            source = next(column for column in table.columns if (card, True) in column)
            row = source.index((card, True))
            table.columns[destination] += source[row:]
            del source[row:]
        table.settle()
        return table

    def to_text(self):
        lines = ["Reserve: " + " ".join(map(name, self.reserve))] if self.reserve else []
        for column in self.columns:
            lines.append(" ".join([":", *(name(card) if up else f"<{name(card)}>" for card, up in column)]))
        return "\n".join(lines) + "\n"


def can_be_won(table, limit):
    """Exhaustive search with no pruning; None if it takes more than `limit` moves."""
    seen, waiting = set(), [(table, None)]
    for _ in range(limit):
        if not waiting:
            return False
        table, action = waiting.pop()
        table = table if action is None else table.after(action)
        if table.is_won():
            return True
        fixed = 3 if table.reserve else 0  # the other columns differ in nothing but their number
        columns = list(map(tuple, table.columns))
        key = (*columns[:fixed], *sorted(columns[fixed:]), bool(table.reserve))
        if key not in seen:
            seen.add(key)
            builds_last = sorted(
                table.legal_actions(), key=lambda move: move == DEAL or bool(table.columns[move % 7])
            )
            waiting += [(table, action) for action in builds_last]
    return None
