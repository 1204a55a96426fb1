import numpy as np

from scorpion_agents import avoid_repeats, evaluate
from scorpion_env import Games, suite
from tests.libraries.manual import run_section
from tests.test_examples import example


def test_the_search_finds_the_move_that_keeps_a_layout_winnable():
    found = example("mctx_search")
    games, misled = Games.deal(suite("validation-winnable")[:60]), []
    for _ in range(15):  # to the positions in which the prior's own move loses
        after = games.step(found["guide"].scores(games.views()).argmax(1))
        lost = after.verdicts() == 0
        misled += games[lost]
        games = after[~lost]
    weights = [found["search"](*found["describe"](Games.of([game] * 2)), 8) for game in misled]
    chosen = [game.legal_actions()[np.argmax(row)] for game, row in zip(misled, weights, strict=True)]
    assert len(misled) >= 5
    assert Games.of(misled).step(chosen).verdicts().mean() > 0.5


def test_it_plays_the_benchmark():
    policy = avoid_repeats(example("mctx_search")["Search"]())
    summary = evaluate(policy, suite="validation-winnable", first=3).summary()
    assert (summary["wins"] >= 1, summary["faults"]) == (True, {})


def test_the_manual(scorpion):
    assert run_section("JAX", scorpion)["ended"].shape == (64,)
