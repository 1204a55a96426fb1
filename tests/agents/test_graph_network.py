import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sb3_contrib import MaskablePPO

from scorpion_agents import avoid_repeats, evaluate, load_agent
from scorpion_agents import train as train_in_python
from scorpion_agents.policies.graph.network import CardGraphNetwork, CardGraphPolicy
from scorpion_env import Game, Games, InputError, card_graph, permute_actions, permute_suits, suite
from tests.support import any_rules, random_game, seeds, small_table


def new_policy(**options):
    torch.manual_seed(0)
    env = gym.make("ScorpionCards-v0")
    return CardGraphPolicy(env.observation_space, env.action_space, lambda _: 0.1, **options)


def graphs(seed, rules):
    games = [Game.from_text(small_table(seed + index, rules).to_text(), rules=rules) for index in range(5)]
    return card_graph(Games.of([*games, random_game(seed, rules)]).views())


def outputs_of(policy, graph):
    tensors = policy.obs_to_tensor(graph)[0]
    return policy.get_distribution(tensors).distribution.probs, policy.predict_values(tensors)


@settings(max_examples=15)
@given(seeds, any_rules)
def test_the_compiled_layers_equal_plain_torch_with_their_gradients(seed, rules):
    graph, found = graphs(seed, rules), []
    for policy in (new_policy(), new_policy(network_kwargs={"compiled": False})):
        chances, values = outputs_of(policy, graph)
        (chances.square().sum() + values.square().sum()).backward()
        found.append([chances, values, *(parameter.grad for parameter in policy.parameters())])
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-3)


@settings(max_examples=15)
@given(seeds, any_rules, st.permutations(range(4)))
def test_a_game_is_scored_alike_in_any_batch_and_under_any_names_of_suits(seed, rules, order):
    policy, graph = new_policy(), graphs(seed, rules)
    chances, values = outputs_of(policy, graph)
    playing = graph["action_mask"].any(1)
    assert np.array_equal(chances[playing] > 0, graph["action_mask"][playing])
    renamed, same_values = outputs_of(
        policy, permute_suits({key: part[::-1] for key, part in graph.items()}, order)
    )
    torch.testing.assert_close(renamed.flip(0)[:, permute_actions(np.arange(365), order)], chances)
    torch.testing.assert_close(same_values.flip(0), values)


def test_arrays_that_are_no_card_graph_never_crash_the_kernels():
    policy, rng = new_policy(), np.random.default_rng(0)
    graph = card_graph(Games.deal(range(40)).views())
    noise = {
        key: rng.integers(int(part.max()) + 1, size=part.shape).astype(part.dtype)
        for key, part in graph.items()
    }
    noise["neighbours"][:, ::5, 0] = 52
    noise["cards"] %= 2
    assert outputs_of(policy, noise)[1].isfinite().all()
    with pytest.raises(InputError, match="do not normalise"):
        policy.predict(graph | {"cards": graph["cards"] / 3})


class Shallow(CardGraphNetwork):
    def encode(self, batch):
        return self.embed(batch.nodes)


@pytest.mark.filterwarnings("ignore:.*step limit")
def test_a_user_can_change_train_save_and_evaluate_the_policy(tmp_path):
    env = gym.make("ScorpionCards-v0", illegal="raise")
    options = {"n_steps": 64, "n_epochs": 1, "policy_kwargs": {"network_class": Shallow}}
    model = MaskablePPO(CardGraphPolicy, env, seed=0, **options).learn(64)
    model.save(tmp_path / "model")
    copies = [model, MaskablePPO.load(tmp_path / "model")]
    played = [evaluate(avoid_repeats(one), deals=range(20), transform=card_graph) for one in copies]
    assert played[0].summary()["faults"] == {}
    assert list(played[0].to_frame()["moves"]) == list(played[1].to_frame()["moves"])
    assert evaluate(avoid_repeats(model), deals=[0]).replay(0) == played[0].replay(0)


def test_a_run_of_any_size_plays_alike_alone_and_in_batches(train):
    train("run", config="network = 'graph'\nlayers = [12, 12, 12]", steps=256)
    agent, deals = load_agent("run"), suite("validation-winnable")[:30]
    results = evaluate("run", deals=deals)
    for deal in deals:
        game = Game.deal(deal)
        agent.reset(seed=0, rules=game.rules)
        for action in results.replay(deal).actions:
            assert agent(game.view()) == action
            game.play(action)
    assert agent.scores(Games.deal([]).views()).shape == (0, 365)


@pytest.mark.slow
def test_it_learns_from_the_rewards_and_then_plays_without_torch(scorpion):
    train_in_python("ppo-graph", "run", steps=250_000, layers=[32] * 4)
    code = (
        "import sys; sys.modules['torch'] = None; from scorpion_agents import evaluate; "
        "print(evaluate('run', suite='validation-winnable', first=1000).wins)"
    )
    wins = int(subprocess.check_output([sys.executable, "-c", code]))
    assert wins > 380  # The stock network plateaus near 340.
