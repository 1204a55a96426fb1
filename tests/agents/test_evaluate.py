import sys
import time

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from scorpion_agents import compare, evaluate, load_results
from scorpion_env import DEAL, Game, InputError, Rules, move_features
from tests.support import first_legal, last_legal


def games(results):
    return results.to_frame().drop(columns="cpu_seconds").to_dict("records")


def test_results_describe_each_deal():
    results = evaluate("heuristic", deals=range(200))
    frame = results.to_frame()
    assert frame["deal"].tolist() == results.deals.tolist() == list(range(200))
    assert results.wins == frame["won"].sum() == sum(results.replay(deal).end().is_won for deal in range(200))
    assert results.ci95 == pytest.approx(stats.binomtest(results.wins, 200).proportion_ci(method="wilson"))
    assert results.summary()["share_of_winnable"] == results.wins / (frame["verdict"] == "winnable").sum()


@pytest.mark.parametrize("rules", [Rules(), Rules(lift_suits=False)])
def test_the_frame_counts_reveals_and_suits_as_the_env_does(rules):
    results, env = evaluate("heuristic", deals=range(40), rules=rules), gym.make("Scorpion-v0", rules=rules)
    frame = results.to_frame()
    for row in frame.itertuples():
        _, info = env.reset(options={"deal": row.deal})
        for action in results.replay(row.deal).actions:
            *_, info = env.step(action)
        assert (row.revealed, row.suits) == (info["revealed"], info["suits"])
    assert (frame["revealed"].max(), frame["suits"].max()) == (12, 4)


@pytest.mark.slow
def test_workers_order_and_skipping_change_no_game():
    alone = evaluate("random", deals=range(300), seed=4)
    assert games(evaluate("random", deals=range(300), seed=4, workers=2)) == games(alone)
    assert games(evaluate("random", deals=range(299, -1, -1), seed=4)) == games(alone)[::-1]
    assert games(evaluate("random", deals=range(300), seed=5)) != games(alone)
    skipping = evaluate("random", deals=range(300), seed=4, winnable_only=True)
    assert (skipping.won == alone.won).all()
    assert skipping.summary()["skipped"] == 300 - alone.summary()["winnable"]


@pytest.mark.slow
def test_a_closure_reaches_the_workers():
    last = -1
    results = evaluate(lambda _, mask: np.flatnonzero(mask)[last], deals=range(120), workers=2)
    assert games(results) == games(evaluate(last_legal, deals=range(120)))


def test_a_policy_is_shown_the_visible_cards_and_a_seed_made_from_them():
    class Spy:
        def reset(self, *, seed, rules):
            seeds.append((seed, rules))

        def __call__(self, observation, mask):
            shown.append((observation, mask))
            return last_legal(observation, mask)

    seeds, shown, rules = [], [], Rules(hidden_columns=3)
    evaluate(Spy(), deals=[7, 8], rules=rules)
    np.testing.assert_equal(shown[0][0], Game.deal(7, rules=rules).observation())
    assert shown[0][1].dtype == bool
    assert [given for _, given in seeds] == [rules, rules]
    assert len({seed for seed, _ in seeds} | {7, 8}) == 4


def test_a_batched_policy_is_called_once_for_many_games():
    sizes = []

    def policy(features, masks):
        sizes.append(len(masks))
        return features["actions"].max(1)

    results = evaluate(policy, deals=range(100), transform=move_features, batched=True)
    assert games(results) == games(evaluate(last_legal, deals=range(100)))
    assert sizes[0] == 100
    assert len(sizes) < 60


def fails_on_deal_3(observation, mask):
    if (observation["tableau"] == Game.deal(3).observation()["tableau"]).all((-1, -2)).any():
        raise KeyError("oops")
    return 364 - mask[..., ::-1].argmax(-1)


@pytest.mark.parametrize(
    ("policy", "batched", "fault", "count", "first"),
    [
        (lambda *_: DEAL, False, "illegal", None, 0),
        (lambda *_: "pass", False, "illegal", 10, 0),
        (lambda *_: float("nan"), False, "illegal", 10, 0),
        (lambda *_: sys.exit(), False, "error", 10, 0),
        (fails_on_deal_3, False, "error", 1, 3),
        (fails_on_deal_3, True, "error", 1, 3),
    ],
)
def test_a_fault_loses_the_deal_and_is_reported(policy, batched, fault, count, first):
    with pytest.warns(UserWarning, match=f"the first was deal {first}"):
        found = evaluate(policy, deals=range(10), batched=batched).summary()["faults"]
    assert list(found) == [fault]
    assert count in (None, found[fault]["count"])


def test_a_loop_ends_at_the_step_limit():
    with pytest.warns(UserWarning, match="step limit"):
        frame = evaluate(first_legal, deals=range(100)).to_frame()
    assert set(frame[frame["ending"] == "step_limit"]["steps"]) == {200}


def test_a_policy_that_never_returns_is_cut_off():
    with pytest.warns(UserWarning, match="no move after"):
        assert evaluate(lambda *_: time.sleep(1000), deals=[5], move_seconds=0.05).wins == 0


def test_compare_is_an_exact_mcnemar_test():
    first, second = evaluate("heuristic", deals=range(400)), evaluate("random", deals=range(499, 99, -1))
    mine, theirs = (
        set(first.deals[first.won]) - set(range(100)),
        set(second.deals[second.won]) & set(range(400)),
    )
    ahead, behind, found = len(mine - theirs), len(theirs - mine), compare(first, second)
    assert (found.deals, found.only_first, found.only_second) == (300, ahead, behind)
    assert found.p_value == pytest.approx(2 * stats.binom.cdf(behind, ahead + behind, 0.5))
    assert found.ci95[0] < found.difference == (ahead - behind) / 300 < found.ci95[1]
    assert compare(first, first).p_value == 1
    with pytest.raises(InputError, match="played scorpion-ii"):
        compare(first, evaluate("random", deals=[0], rules=Rules.named("scorpion-ii")))


def test_results_survive_saving(tmp_path):
    results = evaluate(last_legal, deals=[9, 5, 2**62], name="mine")
    results.save(tmp_path)
    (loaded,) = load_results(tmp_path)
    assert loaded.summary() == results.summary()
    assert loaded.to_frame().equals(results.to_frame())
    with pytest.raises(InputError, match="already holds results"):
        results.save(tmp_path)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"suite": "test", "deals": [1]},
        {"deals": [1, 1]},
        {"deals": []},
        {"deals": [1], "workers": 0},
        {"deals": [1], "rules": "wasp"},
        {"deals": [1], "batched": True},
    ],
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(InputError):
        evaluate("random", **arguments)
