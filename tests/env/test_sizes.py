"""Games with fewer ranks or columns than the full deck."""

import json
import pickle

import gymnasium as gym
import numpy as np
import pytest

from scorpion_env import Game, Games, Replay, Rules, solve
from tests.support import SAMPLES

TINY, SMALL = Rules.named("scorpion-tiny"), Rules.named("scorpion-small")
ALL_IDS = ["Scorpion-v0", "ScorpionOpen-v0", "ScorpionMoves-v0", "ScorpionCards-v0", "ScorpionText-v0"]
SMALL_DEAL_0 = """Reserve: 7C JD TS
: <KD> <JS> TD 7S 8C QS QH
: <KH> <TH> 9S 7H QC KC
: 9D 8H 8D QD 8S JH
: JC 9H TC 7D 9C KS
"""


def test_the_presets():
    assert (TINY.ranks, TINY.columns, TINY.hidden_columns, TINY.hidden_rows) == (5, 3, 2, 1)
    assert (SMALL.lowest_rank, SMALL.heights, SMALL.cards[5:9]) == (6, (7, 6, 6, 6), (11, 12, 19, 20))
    assert gym.make("ScorpionTiny-v0").unwrapped.rules == TINY
    env = gym.make("ScorpionSmall-v0")
    env.reset(seed=0)
    assert env.unwrapped.game.to_text() == SMALL_DEAL_0


def test_a_replay_stores_only_a_size_that_differs_from_the_full_deck():
    assert list(json.loads(Replay(deal=0).to_json())["rules"]) == [
        *("hidden_columns", "empty_column", "reserve", "lift_suits")
    ]
    for start in ({"deal": 0}, {"position": SMALL_DEAL_0}):
        replay = Replay(rules=SMALL, actions=["deal"], **start)
        assert Replay.from_json(replay.to_json()) == replay


@pytest.mark.skipif(np.__version__ < "2", reason="the sample holds arrays that NumPy 2 pickled")
def test_pickles_from_before_there_were_sizes_still_open():
    stored = pickle.loads((SAMPLES / "pickles-0.2.0.pickle").read_bytes())
    rules, game, view, games, views, replay, solution, pooled, envs = stored
    assert (rules, str(rules)) == (
        Rules(2, "any", "when_stuck", False),
        str(Rules(2, "any", "when_stuck", False)),
    )
    assert (game.key(), game.view()) == (replay.end().key(), view)
    assert (games, views) == (Games.deal(range(3), rules=rules), games.views())
    assert solution.reason == solve(Game.deal(1)).reason is not None
    pooled.reset()
    assert pooled.unwrapped.game.key() == Game.deal(7, rules=rules).key()
    for single, batch in envs:
        for old, new in ((single, gym.make(single.spec.id)), (batch, gym.make_vec(single.spec.id, 2))):
            new.reset(seed=5)
            action = {"ScorpionText-v0": "deal", "ScorpionMoves-v0": 0}.get(single.spec.id, 364)
            action = action if old is single else [action] * 2
            np.testing.assert_equal(old.step(action), new.step(action))
            np.testing.assert_equal(old.reset(), new.reset())
