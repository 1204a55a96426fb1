"""Strategies and helpers that several test files share."""

import random
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scorpion_env import Game, Rules
from tests.reference import Table

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "tests" / "samples"
IDS = ["Scorpion-v0", "ScorpionII-v0", "Wasp-v0", "ScorpionOpen-v0"]
WINNABLE_DEAL = 5
TINY = "envs = 16\nrollout_steps = 16\nbatch_size = 128\nvalidate_every = 512\nvalidation_deals = 100\n"
GRAPH = "network = 'graph'\nlayers = [32, 32]\n"
LAST_MOVE = ": KH QH JH TH 9H 8H 7H 6H 5H 4H 3H 2H\n: AH\n:\n:\n:\n:\n:\n"

DEAL_0 = """Reserve: 2C TD 7S
: <KC> <TH> <9C> TS 3C JS KS
: <QC> <3H> <KD> 6D AD JD 3S
: <4C> <QS> <4H> 2D JH AC 5C
: <5H> <KH> <6S> 8H 5S 8S QD
: TC 4S AS 7H 2H 7C QH
: 5D 7D AH 9D 8D 6H 4D
: 2S JC 9H 8C 3D 6C 9S
"""

seeds = st.integers(0, 2**63 - 1)
any_rules = st.builds(
    Rules,
    hidden_columns=st.integers(0, 7),
    empty_column=st.sampled_from(["kings", "any"]),
    reserve=st.sampled_from(["anytime", "when_stuck"]),
    lift_suits=st.booleans(),
)


@st.composite
def _sized_rules(draw, most_ranks):
    ranks, columns = draw(st.integers(3, most_ranks)), draw(st.integers(3, 7))
    hidden_columns = draw(st.integers(0, columns))
    last_height = len(range(4 * ranks - 3)[max(hidden_columns - 1, 0) :: columns])
    return Rules(
        hidden_columns,
        draw(st.sampled_from(["kings", "any"])),
        draw(st.sampled_from(["anytime", "when_stuck"])),
        draw(st.booleans()) or columns == 3,
        ranks,
        columns,
        draw(st.integers(0, last_height - 1)),
    )


any_size_rules = _sized_rules(13)
all_rules = any_rules | any_size_rules  # About half of these have the full deck.
few_ranks_rules = _sized_rules(5)  # These games are small enough for exhaustive search.


def small_table(seed, rules):
    """Up to four suits, cut into a few ordered pieces and scattered, so that lifts and wins are common."""
    rng = random.Random(seed)
    suits = rng.sample(range(4), rng.randint(1, 4))
    cards = [13 * suit + 12 - below for suit in suits for below in range(rules.ranks)]
    reserve = rng.sample(cards, 3) if rng.random() < 0.6 else []
    cuts, pieces = set(rng.sample(cards, rng.randint(1, min(11, len(cards))))), []
    for card in cards:
        if card % 13 == 12 or card in cuts or card + 1 in reserve:
            pieces.append([])
        if card not in reserve:
            pieces[-1].append(card)
    rng.shuffle(pieces)
    columns = [[] for _ in range(rules.columns)]
    used = rng.sample(range(rules.columns), rng.randint(3, rules.columns))
    for piece in pieces:
        column = columns[rng.choice(used)]
        face_down = not any(up for _, up in column) and rng.random() < (0.7 if len(piece) == 1 else 0.03)
        column += [(card, not face_down) for card in piece]
    return Table(columns, reserve, rules)


def random_game(seed, rules=None, moves=None):
    """A numbered deal after some random moves, stopped short of its end."""
    rng, game = random.Random(seed), Game.deal(seed, rules=rules or Rules())
    for _ in range(rng.randint(0, 30) if moves is None else moves):
        game.play(rng.choice(game.legal_actions()))
        if game.is_over:
            game.undo()
    return game


def with_hidden_cards_permuted(game, seed):
    """Made through the text form, so that it does not rely on `View.sample`."""
    pattern = r"(?<=<)\w\w|(?<=Reserve: )\w\w|(?<=Reserve: .. )\w\w|(?<=Reserve: .. .. )\w\w"
    hidden = re.findall(pattern, game.to_text())
    random.Random(seed).shuffle(hidden)
    return Game.from_text(re.sub(pattern, lambda _: hidden.pop(), game.to_text()), rules=game.rules)


def random_actions(masks, rng):
    return (np.asarray(masks) * rng.uniform(0.1, 1, np.shape(masks))).argmax(-1)


def first_legal(observation, mask):
    """A policy that holds the reserve. It can shift a column back and forth for ever."""
    return int(np.flatnonzero(mask)[0])


def last_legal(observation, mask):
    """A policy that deals at once, so it cannot loop."""
    return int(np.flatnonzero(mask)[-1])


def moves(results):
    return list(results.to_frame()["moves"])


def write(name, text):
    Path(name).write_text(text)


def few_and_many(examples):
    """Gives a test `for_all`, which checks a property: on a tenth of the examples, and slowly on all."""

    def checker(count):
        return lambda *inputs: lambda check: settings(max_examples=count)(given(*inputs)(check))()

    few, many = checker(examples // 10), pytest.param(checker(examples), marks=pytest.mark.slow)
    return pytest.mark.parametrize("for_all", [few, many], ids=["few", "many"])
