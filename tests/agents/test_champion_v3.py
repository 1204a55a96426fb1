"""`champion-v3`: its exactness in endgames, its settings, and its play under other rules."""

import numpy as np
import pytest

from scorpion_agents import evaluate, hint, load_agent, score_endgames
from scorpion_env import Game, InputError, Rules, deal_verdicts, endgames
from tests.support import SAMPLES

SMALL = "champion-v3,samples=64,lines=50"


def winnable(count, rules):
    return np.flatnonzero(deal_verdicts(range(100 * count), rules=rules) == 1)[:count]


def moves(agent, rules):
    results = evaluate(agent, deals=winnable(4, rules), rules=rules)
    assert not results.summary()["faults"]
    return list(results.to_frame()["moves"])


def test_its_search_is_exact_once_the_sample_holds_every_layout():
    suite, agent = endgames("validation"), load_agent("champion-v3,samples=120,playouts=false")
    columns = suite.views.sample(np.random.default_rng(0)).hidden_cards()[..., 0]
    few = np.flatnonzero((columns >= 0).sum(1) == 5)[:25]
    assert len(few) == 25
    for index in few.tolist():
        agent.reset(seed=0, rules=Rules())
        assert suite.values[index, agent(suite.views[index])] == np.nanmax(suite.values[index])


@pytest.mark.slow
def test_it_errs_less_in_endgames_than_the_apprentice():
    ours, theirs = (
        score_endgames(name, suite="validation", first=150)["regret"]
        for name in ("champion-v3,samples=600", "apprentice")
    )
    assert ours < theirs / 3


@pytest.mark.parametrize("setting", ["samples=2", "lines=1", "positions=30", "playouts=false"])
@pytest.mark.slow
def test_each_setting_changes_its_play(setting):
    settings = {"samples": "64", "lines": "50"} | dict([setting.split("=")])
    changed = ",".join(["champion-v3", *map("=".join, settings.items())])
    assert moves(changed, Rules()) != moves(SMALL, Rules())


@pytest.mark.parametrize("rules", ["scorpion-ii", "hidden_columns=0", "hidden_columns=6"])
@pytest.mark.slow
def test_under_other_rules_it_plays_without_its_network(rules):
    rules = Rules.from_text(rules)
    assert moves(SMALL, rules) == moves(f"{SMALL},playouts=false", rules)
    assert hint(Game.deal(5, rules=rules).view()).agent == "champion-v3"


def test_it_refuses_wasp_and_names_an_agent_that_plays_it():
    with pytest.raises(InputError, match="wasp has too many lines for champion-v3; use planner"):
        evaluate("champion-v3", deals=[0], rules=Rules.named("wasp"))


def test_a_setting_that_would_have_no_effect_is_refused():
    with pytest.raises(InputError, match="trained under scorpion, not scorpion-ii"):
        evaluate("champion,playouts=true", deals=[0], rules=Rules.named("scorpion-ii"))
    with pytest.raises(InputError, match="only for playouts"):
        load_agent(f"champion,network={SAMPLES / 'run-v2-apprentice'},playouts=false")


@pytest.mark.slow
def test_any_rules_brings_the_network_back_under_other_rules():
    rules = Rules.named("scorpion-ii")
    assert moves(f"{SMALL},any_rules=true", rules) != moves(SMALL, rules)
