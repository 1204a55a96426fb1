"""Released agents always play the same moves. A change that fails here needs a new version of the agent.

Each digest was made with the agent's first release. The games are numerous enough that a small change to a
tuned constant changes a digest. One constant seldom changes a move, so its value is checked directly.
"""

import hashlib
import random
import re

import pytest

from scorpion_agents import evaluate
from scorpion_agents.policies.search import belief_kernels
from scorpion_env import Game, Rules, move_features, solve, suite

ODD = "scorpion-ii,reserve=when_stuck,lift_suits=false"
slow = pytest.mark.slow


def digest(parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def winnable(count, rules):
    deals = (
        deal for deal in suite("validation") if solve(Game.deal(deal, rules=rules), max_positions=500).actions
    )
    return [next(deals) for _ in range(count)]


def moves(agent, rules, count):
    rules = Rules.from_text(rules)
    return list(evaluate(agent, deals=winnable(count, rules), rules=rules).to_frame()["moves"])


def features_digest(rules, version=1):
    rules, parts = Rules.from_text(rules), hashlib.sha256()
    for seed in range(300):
        rng, game = random.Random(seed), Game.deal(seed, rules=rules)
        for _ in range(rng.randint(0, 45)):
            if not game.is_over:
                game.play(rng.choice(game.legal_actions()))
        shown = move_features(game.observation(), rules=rules, version=version)
        parts.update(shown["actions"].tobytes() + shown["features"].tobytes())
    return parts.hexdigest()[:12]


@pytest.mark.parametrize(
    ("agent", "rules", "count", "expected"),
    [
        ("random-v1", "scorpion", 50, "624bcf2cf48e"),
        ("optimal-v1", "scorpion-tiny", 50, "956c279269f2"),
        ("oracle-v1", "scorpion", 50, "b19749ff9d80"),
        ("heuristic-v1", "scorpion", 1000, "978229da439d"),
        ("heuristic-v1", "wasp", 100, "066b84f36a62"),
        ("heuristic-v1", ODD, 200, "e5a3aaf5242f"),
        ("ppo-v1", "scorpion", 200, "9a080f207f4e"),
        ("ppo-v1,any_rules=true", "wasp", 30, "14a4639f93c7"),
        ("ppo-mlp-v1", "scorpion", 200, "1d22f6130446"),
        ("ppo-graph-v1", "scorpion", 100, "d7dc0feebcc6"),
        ("apprentice-v1", "scorpion", 300, "352b4d2846d8"),
        ("pomcp-v1,simulations=20", "scorpion", 10, "4f64ac63c5cd"),
        ("rollout-v1", "scorpion", 8, "c22a7294d8d4"),
        ("rollout-v1,samples=4", "wasp", 6, "2c4bca70679e"),
        ("planner-v1,samples=30", "scorpion", 20, "c49cc2358ddb"),
        ("planner-v1,samples=30,trust=0", "scorpion", 10, "d2ed0bd3c3ec"),
        ("planner-v1,samples=6", "wasp", 10, "6a66117e606a"),
        pytest.param("rollout-v1", "scorpion", 100, "c97c520eba04", marks=slow),
        pytest.param("rollout-v1", ODD, 20, "62afdb5a43a8", marks=slow),
        pytest.param("planner-v1", "scorpion", 20, "e9a96dabf360", marks=slow),
        pytest.param("planner-v1,samples=30", ODD, 30, "9007cf06f15a", marks=slow),
        pytest.param("champion-v3", "scorpion", 6, "2ca6c8c49115", marks=slow),
        pytest.param("champion-v3,samples=100,lines=50", ODD, 20, "b3502ce3dcd3", marks=slow),
    ],
)
def test_an_agent_makes_the_same_moves(agent, rules, count, expected):
    assert digest(moves(agent, rules, count)) == expected


@pytest.mark.parametrize(
    ("agent", "count", "expected"), [("ppo-v1", 1000, "ed745df97ac2"), ("ppo-tableau-v1", 60, "f69b6bef5007")]
)
def test_a_network_moves_the_same_cards(agent, count, expected):
    """Ignore destinations, because in about one game in 150 rounding picks one of two empty columns."""
    assert digest([re.sub(r">\d", "", game) for game in moves(agent, "scorpion", count)]) == expected


def test_a_constant_that_rarely_changes_a_move():
    assert belief_kernels.MAX_WINNING_LINE == 128


@pytest.mark.parametrize(
    ("agent", "settings"),
    [
        ("rollout-v1", {"samples": 24}),
        ("pomcp-v1", {"simulations": 200, "exploration": 0.3}),
        ("planner-v1", {"samples": 1200, "positions": 500, "trust": 0.0015}),
        (
            "champion-v3",
            {"any_rules": False, "samples": 2000, "positions": 1024, "lines": 1000, "playouts": True},
        ),
    ],
)
@pytest.mark.slow
def test_an_agent_keeps_its_defaults(agent, settings):
    assert evaluate(agent, deals=[1], winnable_only=True).summary()["settings"] == settings


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("scorpion", "643d35c125e7"),
        ("wasp", "2794c42105cc"),
        (ODD, "06ae6a99ec16"),
        ("wasp,hidden_columns=7,lift_suits=false", "9d18a6c5447b"),
    ],
)
def test_features_version_1_keep_their_values(rules, expected):
    assert features_digest(rules) == expected


@pytest.mark.parametrize(
    ("rules", "expected"), [("scorpion", "44429d221c03"), ("wasp", "2dfd866c4254"), (ODD, "6c8ee8860ade")]
)
def test_features_version_2_keep_their_values(rules, expected):
    assert features_digest(rules, 2) == expected
