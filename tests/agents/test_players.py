"""The built-in agents: their honesty, their settings, and calling them directly."""

import re

import numpy as np
import pytest

from scorpion_agents import avoid_repeats, evaluate, load_agent, play_game
from scorpion_env import (
    Game,
    Games,
    InputError,
    Rules,
    action_mask,
    solve,
    suite,
)
from tests.support import random_game, with_hidden_cards_permuted

NETWORKS = ["ppo", "ppo-mlp", "ppo-graph", "ppo-tableau", "apprentice"]
HONEST = [
    "random",
    "heuristic",
    "rollout,samples=4",
    "ppo",
    "ppo-mlp",
    "ppo-graph",
    "ppo-tableau",
    "apprentice",
    "pomcp,simulations=10",
    "planner,samples=20",
    "champion,samples=20,lines=30",
]


def winnable(count, rules=None):
    deals = (
        deal
        for deal in suite("validation")
        if solve(Game.deal(deal, rules=rules or Rules()), max_positions=500).actions
    )
    return [next(deals) for _ in range(count)]


@pytest.mark.parametrize("name", HONEST)
def test_the_referee_lets_no_hidden_card_change_a_move(name):
    """Two games that differ only in their hidden cards get the same moves until their views differ."""
    compared = 0
    for deal in winnable(4):
        real = Game.deal(deal)
        for twin in (with_hidden_cards_permuted(real, deal), with_last_hidden_cards_swapped(real)):
            games, lines = (real.copy(), twin), [play_game(name, game).actions for game in (real, twin)]
            for actions in zip(*lines, strict=False):
                if games[0].view() != games[1].view():
                    break
                assert actions[0] == actions[1]
                compared += 1
                for game in games:
                    game.play(actions[0])
    assert compared > 30


def with_last_hidden_cards_swapped(game):
    """Swap the bottom cards of two columns, which are revealed late."""
    bottom = re.findall(r": <(..)>", game.to_text())[:2]
    return Game.from_text(re.sub("|".join(bottom), lambda card: bottom[card[0] == bottom[0]], game.to_text()))


def test_that_comparison_catches_the_oracle():
    real = Game.deal(winnable(1)[0])
    assert (
        play_game("oracle", real).actions[:1]
        != play_game("oracle", with_hidden_cards_permuted(real, 0)).actions[:1]
    )


@pytest.mark.parametrize(
    "name",
    ["heuristic", *(f"{name},any_rules=true" for name in NETWORKS)],
)
@pytest.mark.parametrize("rules", [Rules(), Rules.named("wasp")])
@pytest.mark.slow
def test_a_batch_is_played_and_scored_as_its_games_are_alone(name, rules):
    agent, deals = load_agent(name), range(40)

    class Alone:
        reset, __call__ = agent.reset, lambda _, observation, mask: agent(observation, mask)

    class Greedy:
        batched = takes_views = True

        def __call__(self, views, masks):
            scores = agent.scores(views)
            assert (np.isfinite(scores) == views.action_mask()).all()
            return np.where(masks, scores, -np.inf).argmax(1)

    together, alone = (
        evaluate(policy, deals=deals, rules=rules, batch_size=7) for policy in (agent, Alone())
    )
    assert list(together.to_frame()["moves"]) == list(alone.to_frame()["moves"])
    views = Games.deal(deals, rules=rules).views()
    scores, firsts = agent.scores(views), [together.replay(deal).actions[0] for deal in deals]
    np.testing.assert_allclose(scores[np.arange(40), firsts], scores.max(1), atol=1e-3)
    assert not evaluate(avoid_repeats(Greedy()), deals=deals, rules=rules).summary()["faults"]


@pytest.mark.parametrize("name", HONEST[1:])
@pytest.mark.parametrize("rules", ["scorpion", "scorpion-ii,reserve=when_stuck,lift_suits=false"])
@pytest.mark.slow
def test_no_agent_loops_or_plays_illegally(name, rules):
    rules = Rules.from_text(rules)
    name += ",any_rules=true" if name.startswith(("ppo", "apprentice", "champion")) else ""
    assert not evaluate(name, deals=[*winnable(25, rules), *range(10)], rules=rules).summary()["faults"]


@pytest.mark.parametrize(
    "name",
    [
        "heuristic",
        "rollout,samples=2",
        "ppo,any_rules=true",
        "planner,samples=4",
        "pomcp,simulations=4",
        "champion,samples=4,lines=10,any_rules=true",
    ],
)
@pytest.mark.slow
def test_agents_play_wasp(name):
    summary = evaluate(name, deals=range(8), rules=Rules.named("wasp")).summary()
    assert summary["wins"] > 0
    assert not summary["faults"]


@pytest.mark.slow
def test_a_champion_plans_again_when_its_move_is_not_played():
    agent, overruled = load_agent("champion,samples=20"), 0
    for deal in winnable(6):
        game = Game.deal(deal)
        while not game.is_over and len(game.actions) < 15:
            action = agent(game.observation(), action_mask(game.observation()))
            assert action in game.legal_actions()
            game.play(played := game.legal_actions()[0])
            overruled += played != action
    assert overruled > 10


@pytest.mark.slow
def test_random_wins_about_one_deal_in_45():
    low, high = evaluate("random", deals=suite("test-large")[:30_000], winnable_only=True).ci95
    assert low < 0.0223 < high


def test_the_oracle_wins_every_winnable_deal_and_says_how():
    results = evaluate(load_agent("oracle"), deals=range(300))
    assert results.wins == results.summary()["winnable"] > 0
    assert "sees hidden cards" in repr(results)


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
        ("champion,max_gap=3", "unknown setting"),
        ("random,samples=3", "unknown setting"),
        ("champion,network=runs/none", "not a training run"),
        ("planner,network=runs/none", "takes no network"),
        ("runs/none", "no run folder"),
        ("no_such_module:policy", "cannot load"),
        ("math:pi", "not callable"),
    ],
)
def test_bad_agents_are_refused(name, cause):
    with pytest.raises(InputError, match=cause):
        load_agent(name)


@pytest.mark.parametrize("name", ["ppo", "apprentice"])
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


@pytest.mark.parametrize("name", HONEST[1:])
def test_an_agent_refuses_a_mask_that_is_not_the_legal_moves(name):
    agent, game = load_agent(name), Game.deal(5)
    full = action_mask(game.observation())
    narrowed = full.copy()
    narrowed[game.legal_actions()[0]] = False
    for mask in (narrowed, np.roll(full, 1), np.ones_like(full)):
        for shown in (game.observation(), game.view()):
            with pytest.raises(InputError, match="narrowed mask"):
                agent(shown, mask)
    with pytest.raises(InputError, match="365 entries"):
        agent(game.view(), full[:25])


def test_a_batch_is_refused_if_its_masks_belong_to_other_games():
    agent, views = load_agent("heuristic"), Games.deal([5, 6]).views()
    with pytest.raises(InputError, match="differs from the legal moves"):
        agent(views, views.action_mask()[::-1])


def test_random_obeys_the_mask_of_one_game_and_refuses_anything_else():
    agent, views = load_agent("random"), Games.deal([5, 6]).views()
    assert {agent(views[0], np.arange(365) == 364) for _ in range(9)} == {364}
    for mask in (views.action_mask(), None):
        with pytest.raises(InputError, match="mask of one game"):
            agent(views, mask)
    with pytest.raises(InputError, match="seed"):
        agent.reset(seed=None, rules=Rules())


@pytest.mark.parametrize("name", HONEST[1:])
def test_an_agent_refuses_a_view_under_other_rules_than_it_was_reset_with(name):
    with pytest.raises(InputError, match="has the rules wasp"):
        load_agent(name)(Game.deal(5, rules=Rules.named("wasp")).view())


@pytest.mark.parametrize("name", ["ppo", "champion,samples=4"])
def test_rules_that_an_agent_has_refused_stay_refused(name):
    agent, wasp = load_agent(name), Rules.named("wasp")
    with pytest.raises(InputError, match="any_rules"):
        agent.reset(seed=0, rules=wasp)
    with pytest.raises(InputError, match="has the rules wasp"):
        agent(Game.deal(5, rules=wasp).view())


@pytest.mark.parametrize("name", NETWORKS)
def test_scores_follow_the_rules_of_the_views_without_a_reset(name):
    agent, wasp = load_agent(f"{name},any_rules=true"), Rules.named("wasp")
    views = Games.of([random_game(seed, moves=25, rules=wasp) for seed in range(20)]).views()
    before = agent.scores(views)
    agent.reset(seed=0, rules=wasp)
    np.testing.assert_array_equal(before, agent.scores(views))


@pytest.mark.parametrize(
    ("usual", "changed"),
    [
        ("rollout,samples=2", "rollout,samples=6"),
        ("pomcp,simulations=30", "pomcp,simulations=2"),
        ("pomcp,simulations=30", "pomcp,simulations=30,exploration=50"),
        ("planner,samples=10", "planner,samples=2"),
        ("planner,samples=10", "planner,samples=10,positions=30"),
        ("planner,samples=10", "planner,samples=10,trust=1"),
    ],
)
def test_each_setting_of_a_search_changes_its_play(usual, changed):
    first, second = (evaluate(name, deals=winnable(4)).to_frame()["moves"] for name in (usual, changed))
    assert list(first) != list(second)
