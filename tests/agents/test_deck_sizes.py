"""The agents, the analysis and the trainers on games with fewer ranks or columns than the full deck."""

import numpy as np
import pytest
from hypothesis import given, settings
from sb3_contrib import MaskablePPO

from scorpion_agents import analyse, avoid_repeats, endgame_regret, evaluate, hint, load_agent, report, train
from scorpion_agents.policies.graph.batch import graph_batch
from scorpion_agents.sb3 import CardGraphPolicy, MovePolicy, ScorpionVecEnv
from scorpion_env import Game, Games, InputError, Rules, card_graph, solve, solve_view, suite
from tests.support import (
    any_size_rules,
    few_ranks_rules,
    moves,
    random_game,
    seeds,
    with_hidden_cards_permuted,
)

TINY, SMALL = Rules.named("scorpion-tiny"), Rules.named("scorpion-small")
NETWORKS = [f"{name},any_rules=true" for name in ("ppo", "ppo-mlp", "ppo-graph", "apprentice")]
SEARCHES = ["rollout,samples=8", "pomcp,simulations=30", "planner,samples=20"]
CHAMPION = "champion,samples=40,lines=30"
SLOW_SEARCHES = [
    pytest.param(name, marks=pytest.mark.slow) for name in [*SEARCHES, f"{CHAMPION},any_rules=true"]
]
SHORT_PPO = {"envs": 16, "rollout_steps": 16, "batch_size": 128, "validation_deals": 100, "device": "cpu"}
SHORT_APPRENTICE = {"layers": [16, 8], "channels": 16, "jobs": 1, "games": 16, "validation_deals": 100}
presets = pytest.mark.parametrize("rules", [TINY, SMALL], ids=str)


def played(agent, rules, count):
    results = evaluate(agent, suite="validation-winnable", first=count, rules=rules)
    assert not results.summary()["faults"]
    return results


@presets
@pytest.mark.parametrize(
    ("agent", "least", "most"),
    [
        ("random", 0.1, 0.22),
        ("deal-last", 0.15, 0.5),
        ("heuristic", 0.5, 0.68),
        ("ppo,any_rules=true", 0.5, 0.8),
        ("ppo-graph,any_rules=true", 0.45, 0.8),
        ("apprentice,any_rules=true", 0.5, 0.8),
        ("oracle", 1, 1),
    ],
)
def test_each_policy_has_a_sensible_strength(rules, agent, least, most):
    assert least <= played(agent, rules, 500).wins / 500 <= most


@presets
@pytest.mark.parametrize("agent", [*SEARCHES, CHAMPION])
@pytest.mark.slow
def test_each_search_beats_the_heuristic(rules, agent):
    assert played("heuristic", rules, 200).wins < played(agent, rules, 200).wins < 0.9 * 200


@presets
@pytest.mark.slow
def test_a_full_deck_network_is_used_only_on_request(rules):
    with pytest.raises(InputError, match=f"trained under scorpion, not {rules}"):
        played("ppo", rules, 1)
    assert moves(played(CHAMPION, rules, 10)) == moves(played(f"{CHAMPION},playouts=false", rules, 10))


@pytest.mark.parametrize("name", ["random", "deal-last", "heuristic", *NETWORKS, *SLOW_SEARCHES])
@settings(max_examples=8)
@given(seeds, any_size_rules)
@pytest.mark.filterwarnings("ignore:.*step limit")
def test_an_agent_finishes_games_of_any_size_and_ignores_their_hidden_cards(name, seed, rules):
    agent, game = load_agent(name), random_game(seed, rules, moves=seed % 4)
    choices = set()
    for twin in (game, with_hidden_cards_permuted(game, seed)):
        agent.reset(seed=0, rules=rules)
        choices.add(agent(twin.observation(), twin.action_mask()))
    assert len(choices) == 1 and choices <= set(game.legal_actions())
    # Random play can loop. So can any agent if the reserve waits for every Wasp move to run out.
    may_loop = name == "random" or (rules.empty_column, rules.reserve) == ("any", "when_stuck")
    faults = evaluate(name, deals=[seed], rules=rules).summary()["faults"]
    assert set(faults) <= ({"step_limit"} if may_loop else set())


@pytest.mark.parametrize("name", ["heuristic", *NETWORKS])
@settings(max_examples=10)
@given(seeds, any_size_rules)
def test_a_batch_gets_the_moves_of_single_games(name, seed, rules):
    agent, views = load_agent(name), Games.of(random_game(seed ^ row, rules) for row in range(4)).views()
    alone = []
    for view in views:
        agent.reset(seed=0, rules=views.rules)
        alone.append(agent(view))
    agent.reset(seed=0, rules=views.rules)
    assert agent(views).tolist() == alone
    assert np.array_equal(np.isfinite(agent.scores(views)), views.action_mask())


def test_the_graph_has_a_node_only_for_cards_that_exist_and_marks_the_lowest_rank():
    rules = Rules(0, ranks=3, columns=3)
    game = Game.from_text("Reserve: KS QS JS\n: JC QC KC\n: JD QD KD\n: JH QH KH", rules=rules)
    nodes = graph_batch(card_graph(Games.of([game]).views())).nodes
    empty_columns, is_king, is_lowest = nodes[:, [3, 11, 12]].T
    assert not empty_columns.any()
    assert (is_lowest.tolist(), is_king.tolist()) == ([1, 0, 0] * 4, [0, 0, 1] * 4)


@presets
def test_a_hint_for_an_opening_is_exact(rules):
    view = Game.deal(suite("validation-winnable", rules=rules, first=1)[0], rules=rules).view()
    advice, best = hint(view), solve_view(view)
    assert (advice.chance, advice.moves[0].chance) == (best.lower, best.upper) != (0, 0)


@settings(max_examples=10)
@given(seeds, few_ranks_rules)
@pytest.mark.slow
def test_following_the_hints_never_repeats_a_position(seed, rules):
    game, seen = Game.deal(seed, rules=rules), set()
    while (advice := hint(game.view())).moves:
        assert game.key() not in seen
        assert sorted(move.action for move in advice.moves) == game.legal_actions()
        seen.add(game.key())
        game.play(advice.moves[0].action)


@presets
def test_a_post_mortem_finds_the_losing_move_and_the_cost_of_every_move(rules):
    results = played("random", rules, 4)
    for deal in results.deals[~results.won].tolist():
        found, game = analyse(results.replay(deal)), Game.deal(deal, rules=rules)
        for action in results.replay(deal).actions[: found.move_number]:
            assert solve(game).status == "winnable"
            game.play(action)
        assert (found.outcome, solve(game).status) == ("thrown_away", "unwinnable")
        assert len(found.costs) == found.move_number and None not in found.costs
    assert results.wins < 4


@pytest.mark.slow
def test_risk_and_regret_add_up_to_the_known_shares():
    results = played("heuristic", TINY, 400)
    (record,) = report(results, risk=True).to_json()["leaderboard"]
    assert record["share_by_risk"] == pytest.approx(0.62, abs=0.05)
    regret = endgame_regret(results)  # Even an opening has few enough unseen cards to be an endgame.
    assert (regret.reached, regret.inexact) == (400, 0)
    assert regret.lower == pytest.approx(0.797 - 0.62, abs=0.05)


@pytest.mark.slow
def test_risks_are_reported_for_more_unseen_cards_than_the_classic_variants_have():
    rules = Rules(hidden_columns=6, hidden_rows=4, ranks=11)
    (record,) = report(played("random", rules, 12), risk=True).to_json()["risk_stages"]
    assert record["unseen 27"] > 0


@pytest.mark.parametrize(
    ("policy", "options"),
    [
        ("MultiInputPolicy", {"env_id": "ScorpionTiny-v0"}),
        (MovePolicy, {"env_id": "ScorpionTiny-v0", "features": True}),
        (MovePolicy, {"env_id": "ScorpionSmall-v0", "features": True}),
        (CardGraphPolicy, {"env_id": "ScorpionCards-v0", "rules": SMALL}),
    ],
)
def test_stable_baselines3_trains_on_a_small_deck(policy, options):
    envs = ScorpionVecEnv(8, deals="winnable", illegal="raise", **options)
    model = MaskablePPO(policy, envs, n_steps=32, batch_size=128, n_epochs=1, seed=0).learn(512)
    assert envs.games.rules == (TINY if "Tiny" in options["env_id"] else SMALL)
    assert len(played(avoid_repeats(model), envs.games.rules, 20)) == 20


@pytest.mark.parametrize("config", ["ppo", "ppo-mlp", "ppo-graph", "apprentice"])
def test_each_config_trains_validates_and_plays_on_a_small_deck(tmp_path, config):
    short = SHORT_APPRENTICE if config == "apprentice" else SHORT_PPO
    (row,) = train(config, tmp_path, steps=512, rules=SMALL, **short)
    assert row["wins"] == evaluate(tmp_path, suite="validation", first=100, rules=SMALL).wins > 0
    with pytest.raises(InputError, match="trained under scorpion-small, not scorpion;"):
        evaluate(tmp_path, deals=[0])


@pytest.mark.slow
def test_the_command_learns_the_small_deck(scorpion):
    assert scorpion("train", "ppo", "--rules", SMALL, "--steps", 150_000, "--out", "run").code == 0
    assert played("run", SMALL, 1000).wins > 550


@pytest.mark.parametrize("network", ["moves", "graph", "mlp"])
def test_a_curriculum_changes_the_size_between_stages(tmp_path, monkeypatch, network):
    seen, step = [], ScorpionVecEnv.step_wait
    monkeypatch.setattr(ScorpionVecEnv, "step_wait", lambda envs: seen.append(envs.games.rules) or step(envs))
    stages = [{"rules": str(rules), "steps": 256} for rules in (TINY, SMALL)]
    train("ppo", tmp_path, steps=768, stages=stages, network=network, layers=[32, 32], **SHORT_PPO)
    assert seen == [TINY] * 16 + [SMALL] * 16 + [Rules()] * 16


def test_a_count_of_winnable_deals_is_refused_for_a_curriculum_of_several_sizes(tmp_path):
    with pytest.raises(InputError, match="winnable at one deck size only"):
        train("ppo", tmp_path, deals=100, stages=[{"rules": str(TINY), "steps": 100_000}])


def test_the_apprentices_extra_layouts_take_effect_with_few_hidden_cards(tmp_path):
    views, scores = Games.deal(range(20), rules=TINY).views(), []
    for layouts in (1, 4):
        train("apprentice", tmp_path / str(layouts), steps=1, rules=TINY, layouts=layouts, **SHORT_APPRENTICE)
        scores.append(load_agent(tmp_path / str(layouts)).scores(views))
    assert not np.array_equal(*scores)
