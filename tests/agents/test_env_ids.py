"""A policy is scored on the env that it was trained on."""

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from scorpion_agents import avoid_repeats, bench, duel, evaluate, load_results, report
from scorpion_agents.sb3 import ScorpionVecEnv
from scorpion_env import InputError, Rules, action_to_text, card_graph, move_features
from tests.support import last_legal, moves

IDS = ["Scorpion-v0", "ScorpionII-v0", "Wasp-v0", "ScorpionOpen-v0", "ScorpionCards-v0", "ScorpionMoves-v0"]
IDS += ["ScorpionTiny-v0", "ScorpionSmall-v0"]


def dealing_first(observation, mask):
    """The same policy in actions and in slots, where it plays the last of each."""
    return mask.shape[-1] - 1 - mask[..., ::-1].argmax(-1)


def row_of(observations):
    return (
        {key: part[0] for key, part in observations.items()}
        if isinstance(observations, dict)
        else observations[0]
    )


@pytest.mark.filterwarnings("ignore:.*step limit")
@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("env_id", IDS)
def test_it_is_shown_what_that_env_shows_and_plays_what_that_env_would(env_id, batched):
    shown = []

    def policy(observation, mask):
        shown.append((row_of(observation), mask[0]) if batched else (observation, mask))
        return dealing_first(observation, mask)

    results, env = evaluate(policy, deals=[5], env_id=env_id, batched=batched), gym.make(env_id)
    observation, info = env.reset(seed=5)
    for seen, mask in shown:
        np.testing.assert_equal((seen, mask), (observation, info["action_mask"] != 0))
        observation, *_, info = env.step(dealing_first(seen, mask))
    assert env.unwrapped.game.key() == results.replay(5).end().key()
    assert results.summary()["sees_hidden_cards"] == (env_id == "ScorpionOpen-v0")


def test_a_text_policy_is_shown_the_prompt_and_its_answer_is_read():
    def policy(prompt, mask):
        assert "Legal moves" in prompt
        return f"I choose **{action_to_text(last_legal(None, mask))}**."

    assert moves(evaluate(policy, deals=[5], env_id="ScorpionText-v0")) == moves(
        evaluate(last_legal, deals=[5])
    )


@pytest.mark.parametrize("slot", [24, 25, -1, "deal", None])
def test_an_empty_slot_is_an_illegal_move(slot):
    with pytest.warns(UserWarning, match=": that slot holds no move"):
        assert evaluate(lambda *_: slot, deals=[5], env_id="ScorpionMoves-v0").replay(5).actions == ()


def test_the_loop_guard_narrows_the_slots():
    def first(features, mask):
        return mask.argmax()

    first.env_id = "ScorpionMoves-v0"
    assert not evaluate(avoid_repeats(first), deals=range(60)).summary()["faults"]


def test_hidden_cards_are_labelled_by_every_route_and_cannot_be_asked_for_later(tmp_path):
    class Open:
        env_id = "ScorpionOpen-v0"
        __call__ = staticmethod(last_legal)

    class Late:
        def reset(self, **_):
            self.env_id = "ScorpionOpen-v0"

        def __call__(self, observation, mask):
            assert "reserve_cards" not in observation
            return last_legal(observation, mask)

    bench([avoid_repeats(Open())], deals=[5], out=tmp_path)
    assert (
        "sees hidden cards" in repr(load_results(tmp_path)[0]) and "sees hidden" in report(tmp_path).to_html()
    )
    assert duel(Open, "random", max_deals=2).notes[0] == "Open sees hidden cards"
    assert not evaluate(Late(), deals=range(120)).summary()["faults"]


@pytest.mark.filterwarnings("ignore:.*step limit")
@pytest.mark.parametrize(
    ("options", "transform"),
    [
        ({"features": True}, move_features),
        ({"env_id": "ScorpionCards-v0"}, card_graph),
        ({"env_id": "ScorpionOpen-v0"}, None),
        ({"env_id": "ScorpionMoves-v0"}, None),
    ],
)
def test_a_models_env_follows_from_its_spaces(options, transform):
    envs = ScorpionVecEnv(1, **options)
    model = MaskablePPO("MultiInputPolicy" if envs.action_space.n == 365 else "MlpPolicy", envs, seed=0)
    results = evaluate(model, deals=range(3))
    envs.seed(0)
    (action,), _ = model.predict(envs.reset(), action_masks=envs.action_masks(), deterministic=True)
    assert results.replay(0).actions[0] == envs.reset_infos[0].get("actions", range(365))[action]
    assert set(results.summary()["faults"]) <= {"step_limit"}
    assert results.summary()["sees_hidden_cards"] == ("Open" in str(options))
    if transform:
        assert moves(evaluate(model, deals=range(3), transform=transform)) == moves(results)
    if "Moves" in str(options):
        with pytest.raises(InputError, match="25 actions"):
            evaluate(model, deals=[0], rules=Rules.named("wasp"))


@pytest.mark.parametrize(
    ("policy", "options", "cause"),
    [
        (last_legal, {"env_id": "ScorpionMove-v0"}, "did you mean"),
        ("heuristic", {"env_id": "ScorpionOpen-v0"}, "shown views"),
        (last_legal, {"env_id": "Wasp-v0", "rules": Rules()}, "rules wasp"),
    ],
)
def test_an_id_that_does_not_fit_is_refused(policy, options, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(policy, deals=[5], **options)
