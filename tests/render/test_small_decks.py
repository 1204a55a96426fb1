import io

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from PIL import Image

from scorpion_env import DEAL, Game, Replay, Rules, card_to_text, render, solve, suite
from scorpion_env.render import sprites
from tests.support import any_size_rules, seeds, small_table

TINY, SMALL = Rules.named("scorpion-tiny"), Rules.named("scorpion-small")


def picture(game):
    return np.array(Image.open(io.BytesIO(render.to_png(game))))


@settings(max_examples=25)
@given(seeds, any_size_rules)
def test_a_picture_has_exactly_the_columns_of_its_game(seed, rules):
    game = Game.from_text(small_table(seed, rules).to_text(), rules=rules)
    assert render.to_table(game).splitlines()[1].split() == list("1234567"[: rules.columns])
    pixels = picture(game)
    is_felt = (pixels[200] == pixels[0, 0]).all(1)  # This row of pixels crosses every column.
    assert np.count_nonzero(np.diff(is_felt)) == 2 * rules.columns
    assert abs(is_felt.argmin() - is_felt[::-1].argmin()) <= 1, "the columns are not centred"
    assert pixels.shape[0] % 16 == pixels.shape[1] % 16 == 0


@pytest.mark.parametrize(("rules", "size"), [(TINY, (480, 560)), (SMALL, (480, 624))], ids=str)
def test_a_whole_game_has_one_size_and_draws_only_the_cards_of_its_deck(rules, size, monkeypatch):
    (deal,) = suite("validation-winnable", rules=rules, first=1)
    env, drawn, face = gym.make("Scorpion-v0", rules=rules, render_mode="rgb_array"), set(), sprites.face

    def recorded_face(card, *arguments, **options):
        drawn.add(card)
        return face(card, *arguments, **options)

    monkeypatch.setattr(sprites, "face", recorded_face)
    env.reset(seed=deal)
    for action in solve(Game.deal(deal, rules=rules)).actions:
        env.step(action)
        assert env.render().shape == (size[1], size[0], 3)
    assert drawn == set(rules.cards)
    assert Image.open(io.BytesIO(render.to_gif(Replay(deal=deal, rules=rules, actions=[DEAL])))).size == size


@pytest.mark.parametrize("rules", [TINY, SMALL, Rules(0, ranks=10, columns=6), Rules(0, columns=3)], ids=str)
def test_the_last_card_of_the_longest_column_shows(rules):
    def drawn(cards):
        text = " ".join(map(card_to_text, cards)) + "\n:" * (rules.columns - 1)
        return picture(Game.from_text(text, rules=rules))

    first, *middle, last = rules.cards
    changed = (drawn(rules.cards) != drawn([last, *middle, first])).any(axis=(1, 2))
    assert changed[len(changed) // 2 :].sum() > 12
