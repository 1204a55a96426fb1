import collections
import hashlib
import importlib
import json

import gymnasium as gym
import numpy as np
import pytest

from scorpion_env import InputError, Rules, Views, endgames, solve_view, suite
from scorpion_env.endgame_suites import ENDGAMES
from tests.support import ROOT

NAMES = ["validation", "test"]


def unseen(view):
    return view.to_text().count("??")


@pytest.fixture
def maker(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "experiments")
    return importlib.import_module("make_endgames")


def test_the_suites_are_frozen():
    content = json.dumps(json.loads(ENDGAMES.read_text()))
    assert hashlib.sha256(content.encode()).hexdigest()[:16] == "0a3f8a3f6f04798d"


def test_no_view_appears_twice():
    views = Views.concatenate([endgames(name).views for name in NAMES])
    assert (len(np.unique(views.keys())), views.rules) == (2000, Rules())


@pytest.mark.parametrize("name", NAMES)
def test_each_position_is_from_a_deal_of_its_own_and_has_one_clearly_best_move(name):
    found = endgames(name)
    assert len(set(found.deals.tolist()) & set(suite(f"{name}-winnable"))) == len(found.views) == 1000
    assert collections.Counter(map(unseen, found.views)) == {5: 325, 6: 325, 7: 300, 8: 50}
    assert (np.isnan(found.values) != found.views.action_mask()).all()
    ranked = -np.sort(-found.values)
    assert (ranked[:, 0] - ranked[:, 1] > 0.02 - 1e-12).all()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("cards", "count"),
    [(5, 40), (6, 10), *(pytest.param(*size, marks=pytest.mark.slow) for size in [(7, 10), (8, 2)])],
)
def test_a_sample_has_the_values_of_solve_view_and_no_move_puts_the_choice_off(name, cards, count):
    found = endgames(name)
    rows = [row for row, view in enumerate(found.views) if unseen(view) == cards][:count]
    for view, values in zip(found.views[rows], found.values[rows], strict=True):
        best, legal = solve_view(view), view.legal_actions()
        assert best.moves == {action: (values[action], values[action]) for action in legal}
        _, after = next(view.outcomes(best.action))
        if unseen(after) == cards:
            later = solve_view(after).moves
            assert all(later[action][0] == best.lower for action in later.keys() & legal)


@pytest.mark.parametrize("name", NAMES)
def test_the_script_meets_the_same_positions_again(name, maker):
    found, deals = endgames(name), np.array(suite(f"{name}-winnable")[: maker.DEALS_PER_BLOCK])
    games, owners = maker.walk(deals)
    rows = np.isin(found.deals, deals)
    stored = set(zip(found.deals[rows].tolist(), found.views[rows], strict=True))
    assert set() < stored <= set(zip(owners.tolist(), games.views(), strict=True))
    assert all(maker.judge(view) for _, view in stored if unseen(view) == 5)


def test_the_positions_serve_as_starts():
    views = endgames("validation").views
    envs = gym.make_vec("Scorpion-v0", 8, starts=views.sample(np.random.default_rng(0)))
    assert set(Views.from_observation(envs.reset(seed=0)[0])) <= set(views)


def test_a_change_to_the_values_stays_with_its_caller():
    endgames("test").values[:] = 0
    assert np.isnan(endgames("test").values).any()


@pytest.mark.parametrize("name", ["test-winnable", "format_version", None, ["test"]])
def test_an_unknown_name(name):
    with pytest.raises(InputError, match="unknown endgame suite"):
        endgames(name)
