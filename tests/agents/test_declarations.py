"""Every argument of the benchmark, and every attribute of a policy, either takes effect or is refused."""

import gymnasium as gym
import numba
import numpy as np
import pytest

from scorpion_agents import TextPolicy, avoid_repeats, bench, duel, evaluate, load_agent, play_game
from scorpion_env import Game, InputError, Rules, action_to_text, card_graph, move_features, to_prompt
from tests.support import first_legal, last_legal, moves, write


def declaring(function=last_legal, **attributes):
    def policy(observation, mask):
        return function(observation, mask)

    vars(policy).update(attributes)
    return policy


@pytest.mark.parametrize("rules", [Rules(), Rules.named("scorpion"), Rules.named("wasp")])
@pytest.mark.parametrize(
    "play",
    [
        lambda policy, **options: evaluate(policy, deals=[5], **options).summary()["rules"],
        lambda policy, **options: bench(["random", policy], deals=[5], **options)[0]["rules"],
    ],
)
def test_an_env_id_sets_the_rules_but_never_overrides_explicit_ones(play, rules):
    policy = declaring(env_id="ScorpionII-v0")
    assert play(policy) == "scorpion-ii"
    assert "lift_suits" in play(policy, rules=Rules(hidden_columns=3, lift_suits=False))
    with pytest.raises(InputError, match="rules scorpion-ii"):
        play(policy, rules=rules)


def test_retries_may_be_given_to_a_built_in_agent_like_any_other():
    assert len(evaluate("heuristic", deals=[5], retries=2)) == 1


def test_a_declaration_counts_wherever_it_is_set():
    class Late:
        def __init__(self):
            self.sees_hidden_cards = True

        __call__ = staticmethod(last_legal)

    assert evaluate(Late, deals=[5]).summary()["sees_hidden_cards"]
    wrapper = avoid_repeats(lambda features, masks: masks.argmax(1) * (features.ndim == 3))
    wrapper.env_id, wrapper.batched, wrapper.sees_hidden_cards = "ScorpionMoves-v0", True, True
    summary = evaluate(wrapper, deals=range(5)).summary()
    assert (summary["faults"], summary["sees_hidden_cards"]) == ({}, True)


def test_a_guarded_policy_keeps_its_env_id_in_a_loop_of_your_own():
    policy, game = avoid_repeats(declaring(first_legal, env_id="ScorpionMoves-v0")), Game.deal(5)
    expected = play_game(policy, game).actions
    policy.reset(seed=0, rules=Rules())
    while not game.is_over:
        game.play(policy(game.observation(), game.action_mask()))
    assert tuple(game.actions) == expected


@pytest.mark.parametrize(
    ("policy", "options", "cause"),
    [
        (declaring(env_id="ScorpionMoves-v0"), {"env_id": "ScorpionCards-v0"}, "declares"),
        (declaring(env_id="ScorpionMoves-v0"), {"transform": move_features}, "reads the tableau"),
        (declaring(batched="no"), {}, "True or False"),
        (lambda observation, masks, slots: None, {"batched": True, "retries": 1}, "retries"),
        (TextPolicy(str), {"workers": 2}, "in_flight"),
        (last_legal, {"resume": True}, "out"),
        (last_legal, {"resume_unchecked": True}, "out"),
        ("champion-v1", {}, "champion-v3"),
        ("champion-v2,samples=5", {}, "champion-v3"),
    ],
)
def test_what_cannot_take_effect_is_refused(policy, options, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(policy, deals=[5], **options)


@pytest.mark.parametrize(
    ("agent", "cause"), [("plain,avoid_repeats=maybe", "true or"), ("on,avoid_repeats=false", "already")]
)
def test_the_setting_for_the_loop_guard_is_never_ignored(scorpion, agent, cause):
    write(
        "mine.py", "import scorpion_agents as s\nplain = lambda _, m: m.argmax()\non = s.avoid_repeats(plain)"
    )
    with pytest.raises(InputError, match=cause):
        load_agent(f"mine:{agent}")


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize(
    "options",
    [{"env_id": "ScorpionCards-v0"}, {"transform": card_graph}, {"transform": lambda seen: card_graph(seen)}],
)
def test_the_loop_guard_narrows_the_mask_inside_an_observation(options, batched):
    def policy(observation, mask):
        np.testing.assert_equal(observation["action_mask"], mask)
        return mask.argmax(-1)

    results = evaluate(avoid_repeats(policy), deals=range(40), batched=batched, **options)
    assert moves(results) == moves(evaluate(avoid_repeats(first_legal), deals=range(40)))


def test_the_loop_guard_narrows_the_moves_that_a_prompt_lists():
    shown, narrowed = [], 0

    def policy(prompt, mask):
        shown.append((prompt, np.flatnonzero(mask).tolist()))
        return action_to_text(mask.argmax())

    results = evaluate(avoid_repeats(policy), deals=range(40), env_id="ScorpionText-v0")
    prompts = iter(shown)
    for deal in range(40):
        game = Game.deal(deal)
        for action in results.replay(deal).actions:
            prompt, allowed = next(prompts)
            assert prompt == to_prompt(game.view(), legal_moves=allowed)
            narrowed += prompt != to_prompt(game.view())
            game.play(action)
    assert narrowed


@pytest.mark.parametrize("env_id", ["Scorpion-v0", "ScorpionMoves-v0", "ScorpionCards-v0", "ScorpionOpen-v0"])
def test_a_transform_is_given_one_observation_unless_it_declares_otherwise(env_id):
    space, sizes = gym.make(env_id).observation_space, set()

    def one(observation):
        assert observation in space
        return {"flat": (gym.spaces.flatten(space, observation), 1)}

    def whole(observations):
        sizes.add(len(next(iter(observations.values())) if isinstance(observations, dict) else observations))
        return observations

    def policy(batch, masks):
        flat, ones = batch["flat"]
        assert (flat.shape, ones.shape) == ((len(masks), gym.spaces.flatdim(space)), (len(masks),))
        return last_of_each(batch, masks)

    def last_of_each(_, masks):
        return masks.shape[1] - 1 - masks[:, ::-1].argmax(1)

    whole.batched, options = True, {"deals": range(4), "env_id": env_id, "batched": True}
    expected = moves(evaluate(last_of_each, transform=whole, **options))
    assert moves(evaluate(policy, transform=one, **options)) == expected
    assert max(sizes) == 4


def test_compiling_is_not_counted_as_the_policys_cpu_time(monkeypatch):
    seconds = [0.0]
    monkeypatch.setattr("time.process_time", lambda: seconds[0])
    monkeypatch.setattr("time.thread_time", lambda: seconds[0])

    @numba.extending.intrinsic
    def slow_to_compile(_):
        seconds[0] += 100
        return numba.int64(), lambda context, *_: context.get_constant(numba.int64, 0)

    zero = numba.njit(lambda: slow_to_compile())

    def policy(observation, mask):
        seconds[0] += 1
        return last_legal(observation, mask) + zero()

    results = evaluate(policy, deals=[5])
    assert seconds[0] > 100
    assert results.summary()["cpu_seconds"] == len(results.replay(5).actions)


def test_a_duel_plays_the_rules_of_its_policies_env_id(tmp_path):
    found = duel(declaring(env_id="ScorpionII-v0"), "random", max_deals=20, out=tmp_path)
    assert found.deals and '"rules": "scorpion-ii"' in (tmp_path / "results.json").read_text()
