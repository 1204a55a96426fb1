"""The cycles of version 2 of the move features, compared with a slow search for them."""

import itertools
from collections import Counter

import numba
import numpy as np
import pytest
from hypothesis import given, settings

from scorpion_env import View, card_from_text, kernels, permute_suits
from tests.support import all_rules, random_game, seeds

pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")
EXAMPLES = 6 if numba.config.DISABLE_JIT else 300


def cycles(view, room=4 * kernels.MAX_TRAITS):
    """Return the trait names of each cycle."""
    outlook, traits = np.empty(kernels.OUTLOOK_SIZE, np.float32), np.full(room + 1, 7777, np.int16)
    kernels.write_outlook(kernels.to_positions(view)[0], outlook, traits[:room])
    assert traits[room] == 7777
    traits = traits[: traits.tolist().index(-1)]
    *parts, rest = np.split(traits, np.flatnonzero(traits < kernels.CYCLE_SHAPES) + 1)
    assert not len(rest)
    return [tuple(kernels.CYCLE_TRAITS[trait] for trait in part) for part in parts]


def slow_cycles(view):
    """Count the cycles within one suit and across two suits."""
    lines = [line[1:].split() for line in view.to_text().splitlines() if line.startswith(":")]
    columns = [[word if word == "??" else card_from_text(word) for word in line] for line in lines]
    under = {
        card: column[:row][::-1] for column in columns for row, card in enumerate(column) if card != "??"
    }
    on = {below[0]: card for card, below in under.items() if below}
    loose = {card for card, below in under.items() if below[:1] != ([] if card % 13 == 12 else [card + 1])}
    unseen = {
        card
        for card in view.rules.cards
        if card not in under and not view.observation()["completed"][card // 13]
    }

    def earlier(card):
        chain = [card]
        while chain[-1] in loose and chain[-1] % 13 < 12 and chain[-1] + 1 in on:
            if on[chain[-1] + 1] == card:
                return set()
            chain.append(on[chain[-1] + 1])
        return set(chain[1:])

    def unmoved_between(low, high):
        return (loose | unseen) & set(range(low, high + 1)) if low // 13 == high // 13 else set()

    def is_open(members, separators):
        return not separators & members.union(*map(earlier, members & loose))

    arcs = []
    for card in loose | unseen:
        if card % 13 < 12 and card + 1 in under:
            pile = [one for one in [card + 1, *under[card + 1]] if one in loose]
            arcs += [
                (card, onto, set(pile[:depth]))
                for depth, onto in enumerate(pile)
                if 0 < depth <= 4 and onto % 13 < 12
            ]
    found = Counter()
    for card, onto, separators in arcs:
        found["one"] += 0 < len(unmoved_between(onto, card)) <= 5 and is_open(
            unmoved_between(onto, card), separators
        )
    for (card, onto, separators), (other, back, more) in itertools.combinations(arcs, 2):
        there, home = unmoved_between(onto, other), unmoved_between(back, card)
        if there and home and card // 13 != other // 13 and max(len(separators), len(more)) <= 3:
            found["two"] += (
                len(separators | more) <= 4
                and len(there | home | separators | more) <= 7
                and is_open(there | home, separators | more)
            )
    return +found


@settings(max_examples=EXAMPLES)
@given(seeds, all_rules)
def test_the_kernel_finds_what_the_slow_search_does(seed, rules):
    view = random_game(seed, rules, moves=seed % 20).view()
    assert Counter(cycle[-1].split("_")[1] for cycle in cycles(view)) == slow_cycles(view)


@settings(max_examples=EXAMPLES)
@given(seeds, all_rules)
def test_the_suits_names_change_no_trait(seed, rules):
    view = random_game(seed, rules, moves=seed % 20).view()
    renamed = permute_suits(view.observation(), np.random.default_rng(seed).permutation(4))
    ours, theirs = (
        sorted(map(sorted, cycles(one))) for one in (view, View.from_observation(renamed, rules=rules))
    )
    assert ours == theirs


@settings(max_examples=EXAMPLES)
@given(seeds, all_rules)
def test_a_short_array_gets_whole_cycles(seed, rules):
    view = random_game(seed, rules, moves=seed % 20).view()
    assert Counter(cycles(view, 1 + seed % 150)) <= Counter(cycles(view))
