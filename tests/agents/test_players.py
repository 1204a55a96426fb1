import hashlib

import numpy as np
import pytest

from scorpion_agents import evaluate, load_agent
from scorpion_agents.registry.builtin import WEIGHTS
from scorpion_agents.runs.weights import load_weights
from scorpion_agents.search.playout_kernels import choose_move
from scorpion_agents.search.playouts import pack_network
from scorpion_env import Game, InputError, Rules, action_mask, kernels, solve, suite
from tests.support import with_hidden_cards_permuted

HONEST = [
    "random",
    "heuristic",
    "rollout,samples=4",
    "ppo",
    "ppo-mlp",
    "planner,samples=20",
    "champion,samples=20",
]


def winnable(count, rules=None):
    deals = (
        deal
        for deal in suite("validation")
        if solve(Game.deal(deal, rules=rules or Rules()), max_positions=500).actions
    )
    return [next(deals) for _ in range(count)]


@pytest.mark.parametrize("name", HONEST)
def test_permuting_the_hidden_cards_never_changes_a_move(name):
    """One copy plays the real game, and the other is shown a newly permuted one at every move."""
    agent, twin = load_agent(name), load_agent(name)
    for deal in winnable(4):
        game = Game.deal(deal)
        agent.reset(seed=1, rules=game.rules)
        twin.reset(seed=1, rules=game.rules)
        while not game.is_over:
            real, other = (
                game.observation(),
                with_hidden_cards_permuted(game, len(game.actions)).observation(),
            )
            game.play(action := agent(real, action_mask(real)))
            assert twin(other, action_mask(other)) == action


@pytest.mark.parametrize("name", HONEST[1:])
@pytest.mark.parametrize("rules", ["scorpion", "scorpion-ii,reserve=when_stuck,lift_suits=false"])
def test_no_agent_loops_or_plays_illegally(name, rules):
    rules = Rules.from_text(rules)
    name += ",any_rules=true" if name.startswith(("ppo", "champion")) else ""
    assert not evaluate(name, deals=[*winnable(25, rules), *range(10)], rules=rules).summary()["faults"]


@pytest.mark.parametrize(
    "name",
    [
        "heuristic",
        "rollout,samples=2",
        "ppo,any_rules=true",
        "planner,samples=4",
        "champion,samples=4,any_rules=true",
    ],
)
def test_agents_play_wasp(name):
    summary = evaluate(name, deals=range(8), rules=Rules.named("wasp")).summary()
    assert summary["wins"] > 0
    assert not summary["faults"]


def test_the_champions_playouts_move_as_ppo_does_whatever_is_hidden():
    """They run a compiled copy of the network, inside worlds whose hidden cards it must not use."""
    network, compared = pack_network(load_weights(WEIGHTS / "ppo-v1.safetensors")), 0
    ppo = load_agent("ppo")
    for deal in winnable(10):
        game = Game.deal(deal)
        while not game.is_over:
            twins = (game, with_hidden_cards_permuted(game, 0))
            (action,) = {choose_move(network[0], kernels.to_positions(twin)[0]) for twin in twins}
            ppo.reset(seed=0, rules=game.rules)
            advised = ppo(game.observation(), None)
            if not all(view.is_provably_lost() for _, view in game.view().outcomes(advised)):
                assert action == advised
                compared += 1
            game.play(action)
            if len(game.actions) > 30:
                break
    assert compared > 200


@pytest.mark.parametrize("settings", ["lines=1", "playouts=false", "trust=0", "samples=1"])
def test_each_setting_of_the_champion_changes_its_play(settings):
    usual, changed = (
        evaluate(f"champion,{text}", deals=winnable(8))
        for text in ("samples=30", settings if "samples" in settings else f"samples=30,{settings}")
    )
    assert not changed.summary()["faults"]
    assert list(usual.to_frame()["moves"]) != list(changed.to_frame()["moves"])


def test_the_champion_plans_again_when_its_move_is_not_played():
    agent, overruled = load_agent("champion,samples=20"), 0
    for deal in winnable(6):
        game = Game.deal(deal)
        while not game.is_over and len(game.actions) < 15:
            action = agent(game.observation(), action_mask(game.observation()))
            assert action in game.legal_actions()
            game.play(played := game.legal_actions()[0])
            overruled += played != action
    assert overruled > 10


def test_random_wins_about_one_deal_in_45():
    low, high = evaluate("random", deals=suite("test-large")[:30_000], winnable_only=True).ci95
    assert low < 0.0223 < high


def test_the_oracle_wins_every_winnable_deal_and_says_how():
    results = evaluate(load_agent("oracle"), deals=range(300))
    assert results.wins == results.summary()["winnable"] > 0
    assert "sees hidden cards" in repr(results)


@pytest.mark.parametrize(
    ("version", "digest"),
    [
        ("random-v1", "ebaf5bb1623a"),
        ("heuristic-v1", "cd24ec4cbdfa"),
        ("rollout-v1", "38fecfa41996"),
        ("ppo-v1", "eaf837d7c1d2"),
        ("ppo-mlp-v1", "ba3d9f79c30d"),
        ("planner-v1", "b6fbcc377edb"),
        ("champion-v1", "e699d6f4ae67"),
    ],
)
def test_a_released_version_plays_as_it_always_did(version, digest):
    """If this fails, the change needs a new version of the agent."""
    deals = winnable(3 if version in ("rollout-v1", "planner-v1", "champion-v1") else 20)
    moves = "\n".join(evaluate(version, deals=deals).to_frame()["moves"])
    assert hashlib.sha256(moves.encode()).hexdigest()[:12] == digest


def test_the_bare_name_is_recorded_with_its_version_and_settings():
    summary = evaluate(load_agent("planner,samples=7"), deals=[0]).summary()
    assert (summary["agent"], summary["version"], summary["settings"]["samples"]) == (
        "planner,samples=7",
        "planner-v1",
        7,
    )


def test_settings_from_a_toml_file(tmp_path):
    (tmp_path / "mine.toml").write_text('agent = "planner"\nsamples = 9\npositions = 70\n')
    summary = evaluate(f"{tmp_path}/mine.toml,positions=80", deals=[0]).summary()
    assert summary["settings"] == {"samples": 9, "positions": 80, "trust": 0.0015}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("heurstic", "did you mean 'heuristic'"),
        ("planner,sample=3", "did you mean 'samples'"),
        ("planner,samples=0", "samples = 0"),
        ("random,samples=3", "unknown setting"),
        ("runs/none", "no run folder"),
        ("no_such_module:policy", "cannot load"),
        ("math:pi", "not callable"),
    ],
)
def test_bad_agents_are_refused(name, cause):
    with pytest.raises(InputError, match=cause):
        load_agent(name)


@pytest.mark.parametrize("name", ["ppo", "champion"])
def test_weights_are_not_silently_used_under_other_rules(name):
    with pytest.raises(InputError, match="trained under scorpion, not wasp"):
        evaluate(name, deals=[0], rules=Rules.named("wasp"))


def test_an_agent_notices_that_it_was_not_told_the_rules():
    rules = Rules(reserve="when_stuck")
    observation = Game.deal(5, rules=rules).observation()
    with pytest.raises(InputError, match="call reset"):
        load_agent("heuristic")(observation, action_mask(observation, rules=rules))


@pytest.mark.parametrize("name", HONEST)
def test_an_agent_refuses_a_finished_game(name):
    with pytest.raises(InputError, match="game is over"):
        load_agent(name)(Game.from_text(":\n" * 7).observation(), np.zeros(365, bool))
