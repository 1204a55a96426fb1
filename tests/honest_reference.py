"""A slow, simple expectimax on the reference rules, and small positions to compare the belief search on."""

import itertools
import random
from fractions import Fraction

import numpy as np

from scorpion_env import Game, Rules, solve
from tests.reference import Table


class TooLargeError(Exception):
    pass


def hidden_cards(table):
    return [card for column in table.columns for card, up in column if not up] + table.reserve


def layouts_of(table):
    for order in itertools.permutations(hidden_cards(table)):
        cards = iter(order)
        columns = [[(card if up else next(cards), up) for card, up in column] for column in table.columns]
        yield Table(columns, list(cards), table.rules)


def shown_of(table):
    return tuple(tuple(card if up else -1 for card, up in column) for column in table.columns)


def seen_of(table):
    """Return a key for what the player sees, in which interchangeable columns are sorted."""
    columns = shown_of(table)
    fixed = [-1 in column or (bool(table.reserve) and place < 3) for place, column in enumerate(columns)]
    free = iter(sorted(column for column, stays in zip(columns, fixed, strict=True) if not stays))
    order = [column if stays else next(free) for column, stays in zip(columns, fixed, strict=True)]
    return (*order, bool(table.reserve))


class Expectimax:
    """Expectimax without a solver, which prunes only after it has found a certain win.

    The methods take `tables`, a list of layouts that have all revealed the same cards.
    """

    def __init__(self, limit):
        self.limit, self.known = limit, {}

    def wins(self, tables):
        key = seen_of(tables[0]), tuple(sorted(tuple(hidden_cards(table)) for table in tables))
        if key not in self.known:
            self.known[key] = self._search(tables)
        return self.known[key]

    def wins_after(self, tables, action):
        groups = {}
        for table in tables:
            self.limit -= 1
            if self.limit < 0:
                raise TooLargeError
            groups.setdefault(shown_of(after := table.after(action)), []).append(after)
        return sum(map(self.wins, groups.values()))

    def _search(self, tables):
        best, seen, waiting = 0, {seen_of(tables[0])}, [tables]
        while waiting and best < len(tables):
            here = waiting.pop()
            if here[0].is_won():
                return len(tables)
            builds_last = sorted(
                here[0].legal_actions(), key=lambda move: move == 364 or bool(here[0].columns[move % 7])
            )
            for action in builds_last:
                after = here[0].after(action)
                self.limit -= 1
                if len(hidden_cards(after)) < len(hidden_cards(here[0])):
                    best = max(best, self.wins_after(here, action))
                elif seen_of(after) not in seen:
                    seen.add(seen_of(after))
                    waiting.append([table.after(action) for table in here])
                    self.limit -= len(here)
            if self.limit < 0:
                raise TooLargeError
        return best


def best_chances(table, limit):
    """Return the probability of winning, and that after each move, or None if `limit` moves are too few."""
    tables, search = list(layouts_of(table)), Expectimax(limit)
    try:
        after = {
            move: Fraction(search.wins_after(tables, move), len(tables)) for move in table.legal_actions()
        }
    except TooLargeError:
        return None
    return max(after.values(), default=Fraction(table.is_won())), after


def most_wins(games):
    """Return the most layouts that one honest policy wins. This trusts the solver, but prunes no move."""
    best, seen, waiting = 0, set(), [games]
    while waiting:
        here = waiting.pop()
        if len(here) <= best or (key := here[0].key()) in seen:
            continue
        if len(np.unique(here.keys())) == 1:
            best = max(best, len(here) * int(here[:1].verdicts()[0]))
            continue
        seen.add(key)
        verdicts, unseen = here.move_verdicts(), here[0].view().to_text().count("??")
        for action in np.flatnonzero(verdicts.sum(0) > best):
            kept = here[verdicts[:, action] == 1]
            after = kept.step(np.full(len(kept), action))
            if after[0].view().to_text().count("??") == unseen:
                waiting.append(after)
            elif len(after) > best:
                keys = after.views().keys()
                best = max(best, sum(most_wins(after[keys == key]) for key in np.unique(keys)))
    return best


def endgame(seed, rules, most_unseen=4):
    """Return a random endgame with few empty columns, so that the player often has to guess."""
    rng = random.Random(seed)
    suits = rng.sample(range(4), rng.randint(2, 4))
    cards = [13 * suit + rank for suit in suits for rank in reversed(range(13))]
    unseen = rng.sample(cards, rng.randint(2, most_unseen))
    reserve = unseen[:3] if len(unseen) > 2 and rng.random() < 0.5 else []
    cuts, pieces = set(rng.sample(cards, rng.randint(2, 6))), []
    for card in cards:
        if card not in unseen:
            if card % 13 == 12 or card in cuts or card + 1 in unseen:
                pieces.append([])
            pieces[-1].append((card, True))
    rng.shuffle(pieces)
    columns, used = [[] for _ in range(7)], rng.sample(range(7), rng.choice([5, 6, 7, 7, 7, 7]))
    for card in unseen[len(reserve) :]:
        columns[rng.choice(used[:3])].append((card, False))
    for place, piece in enumerate(pieces):
        columns[used[place] if place < len(used) else rng.choice(used)] += piece
    return Table(columns, reserve, rules)


def game_of(table):
    return Game.from_text(table.to_text(), rules=table.rules)


def guesses(rules=None):
    """Return rare endgames in which, under the default rules, the best play loses some winnable layouts."""
    return [
        endgame(seed, rules or Rules(), 3) for seed in (949, 1627, 1906, 2694, 4870, 6575, 7271, 8596, 8817)
    ]


def late_view(deal, unseen):
    """Follow the solver's winning line until at most `unseen` cards are hidden, and return the view."""
    game = Game.deal(deal)
    moves = iter(solve(game).actions)
    while game.view().to_text().count("??") > unseen:
        game.play(next(moves))
    return game.view()


def small_opening(seed):
    """Return an opening with three to five unseen cards, under random rules with at most five ranks."""
    rng = random.Random(seed)
    ranks, columns = rng.randint(3, 5), rng.choice([3, 3, 3, 4, 4, 5, 7])
    hidden_columns, hidden_rows = rng.choice([(0, 0), (1, 1), (2, 1), (1, 2)])
    rules = Rules(
        hidden_columns=hidden_columns,
        empty_column=rng.choice(["kings", "kings", "any"]),
        reserve=rng.choice(["anytime", "when_stuck"]),
        lift_suits=columns == 3 or rng.random() < 0.5,
        ranks=ranks,
        columns=columns,
        hidden_rows=min(hidden_rows, (4 * ranks - 4) // columns),
    )
    return Table.deal(seed, rules)
