"""Policies as people really write them."""

import asyncio
import itertools
import multiprocessing
import os
import re
import time

import numba
import numpy as np
import pytest

from scorpion_agents import avoid_repeats, bench, evaluate, load_agent, load_results, report
from scorpion_env import Game, InputError, Rules, action_to_text, move_features, solve, suite
from tests.support import first_legal, last_legal, moves, write


def last_of_each(observation, masks):
    return 364 - masks[:, ::-1].argmax(1)


class Counter:
    """A recurrent policy in small: it plays by how many moves each game has had."""

    batched = True

    def __init__(self, failing_call=None):
        self.failing_call, self.calls = failing_call, []

    def reset(self, *, seed, rules):
        self.counts = {}

    def __call__(self, observation, masks, *, slots):
        self.calls.append(slots.tolist())
        if len(self.calls) == self.failing_call:
            raise RuntimeError("once")
        self.counts |= {slot: self.counts.get(slot, -1) + 1 for slot in slots.tolist()}
        legal = [np.flatnonzero(mask) for mask in masks]
        return [row[-1 - self.counts[slot] % len(row)] for row, slot in zip(legal, slots, strict=True)]


def test_slots_tell_games_apart_while_the_batch_is_kept_full():
    policy = Counter()
    assert moves(evaluate(policy, deals=range(32), batch_size=8)) == moves(
        evaluate(Counter(), deals=range(32), batch_size=1)
    )
    sizes = [len(slots) for slots in policy.calls]
    assert sizes == sorted(sizes, reverse=True)
    assert (sizes[0], len({*itertools.chain(*policy.calls)})) == (8, 32)
    assert policy.calls[0] != list(range(8))  # which would be the deals' numbers


def test_skipping_lost_deals_does_not_shrink_a_batch():
    evaluate(policy := Counter(), suite="validation", first=1000, winnable_only=True, batch_size=100)
    assert len(policy.calls[0]) == 100


def test_the_command_line_knows_a_batched_policy(scorpion):
    write("net.py", "def policy(_, masks):\n    return 364 - masks[:, ::-1].argmax(1)\npolicy.batched = True")
    scorpion("bench", "net:policy", "--deals", "0-49", "--batch-size", 8, "--out", "out")
    assert moves(load_results("out")[0]) == moves(evaluate(last_legal, deals=range(50)))


def test_a_batch_that_fails_once_is_counted():
    calls = itertools.count()

    def policy(observation, masks):
        return last_of_each(observation, masks) if next(calls) != 2 else 1 / 0

    with pytest.warns(UserWarning, match="failed on a batch"):
        results = evaluate(policy, deals=range(20), batched=True)
    assert moves(results) == moves(evaluate(last_legal, deals=range(20)))
    assert results.summary()["failed_calls"] == results.summary()["faults"]["failed_batch"]["count"] == 1


@pytest.mark.filterwarnings("ignore")
def test_a_policy_that_takes_slots_is_never_asked_twice():
    policy = Counter(failing_call=2)
    summary = evaluate(policy, deals=range(12), batch_size=4).summary()
    assert (summary["faults"]["error"]["count"], summary["failed_calls"]) == (4, 1)
    assert not set(policy.calls[1]) & {*itertools.chain(*policy.calls[2:])}


@pytest.mark.parametrize("batched", [False, True])
def test_retries_ask_again_and_are_counted(batched, tmp_path, waits):
    calls = itertools.count(1)

    def flaky(observation, mask):
        if next(calls) % 10 == 0:
            mask[:] = False
            raise ConnectionError
        return (last_of_each if batched else last_legal)(observation, mask)

    with pytest.warns(UserWarning, match="were retried"):
        results = evaluate(flaky, deals=range(10), retries=1, batched=batched, out=tmp_path)
    summary = load_results(tmp_path)[0].summary()
    assert moves(results) == moves(evaluate(last_legal, deals=range(10)))
    assert summary["retried_calls"] == summary["failed_calls"] == (next(calls) - 1) // 10 > 0
    assert (summary["faults"], len(waits)) == ({}, summary["failed_calls"])


def test_a_move_may_be_text():
    expected = moves(evaluate(last_legal, deals=range(9)))
    assert (
        moves(evaluate(lambda *shown: action_to_text(last_legal(*shown)).lower(), deals=range(9))) == expected
    )

    def mixed(observation, masks):
        return [
            action_to_text(action) if action % 2 else action for action in last_of_each(observation, masks)
        ]

    assert moves(evaluate(mixed, deals=range(9), batched=True)) == expected


@pytest.mark.parametrize("answer", [-1, 365, "9H>9", None, 2.0])
def test_one_bad_answer_in_a_batch_loses_one_game(answer):
    def policy(observation, masks):
        answers = last_of_each(observation, masks).tolist()
        return [answer, *answers[1:]] if len(answers) == 5 else answers

    with pytest.warns(UserWarning, match=re.escape(f"action {answer!r}")):
        assert evaluate(policy, deals=range(5), batched=True).summary()["faults"]["illegal"]["count"] == 1


def test_a_masked_answer_is_no_move():
    def policy(observation, masks):
        return np.ma.array(last_of_each(observation, masks), mask=np.arange(len(masks)) == 4)

    with pytest.warns(UserWarning, match="illegal move in 1 of 5"):
        evaluate(policy, deals=range(5), batched=True)


def test_a_cancelled_call_loses_its_deal_and_not_the_run():
    def cancelled(*_):
        raise asyncio.CancelledError

    with pytest.warns(UserWarning, match="CancelledError"):
        assert evaluate(cancelled, deals=range(3)).summary()["faults"]["error"]["count"] == 3


@pytest.mark.parametrize("rules", [Rules(), Rules.named("wasp")])
def test_avoid_repeats_ends_loops_and_is_recorded(rules):
    options = {"deals": range(60), "rules": rules}
    with pytest.warns(UserWarning, match="avoid_repeats"):
        evaluate(first_legal, **options)
    guarded = evaluate(avoid_repeats(first_legal), **options)
    assert (guarded.summary()["faults"], guarded.summary()["settings"]) == ({}, {"avoid_repeats": True})
    assert any("loop guard" in note for note in report(guarded).notes)
    assert moves(evaluate(avoid_repeats(lambda _, masks: masks.argmax(1)), batched=True, **options)) == moves(
        guarded
    )
    heedless = avoid_repeats(lambda features, _: features["actions"][0])
    assert not evaluate(heedless, transform=move_features, **options).summary()["faults"]

    policy, deal = avoid_repeats(first_legal), guarded.to_frame()["steps"].argmax()
    game = Game.deal(deal, rules=rules)
    policy.reset(seed=0, rules=rules)
    while not game.is_over:
        game.play(policy(game.observation(), game.action_mask()))
    assert tuple(game.actions) == guarded.replay(deal).actions


def test_the_command_line_offers_the_loop_guard(scorpion):
    write("mine.py", "def policy(_, mask):\n    return mask.argmax()")
    assert "avoid_repeats=true" in scorpion("bench", "mine:policy", "--deals", "0-99").out
    assert not scorpion("bench", "mine:policy,avoid_repeats=true", "--deals", "0-99", "--json").json[0][
        "faults"
    ]


def test_an_overrun_counts_though_the_policy_swallows_the_alarm():
    def stubborn(observation, mask):
        try:
            time.sleep(10)
        except BaseException:
            return last_legal(observation, mask)

    with pytest.warns(UserWarning, match="no move after"):
        assert evaluate(stubborn, deals=[5], move_seconds=0.05, retries=2).summary()["failed_calls"] == 1


@pytest.mark.slow
def test_on_workers_a_stuck_policy_is_killed_and_loses_that_deal_alone():
    stuck_at = Game.deal(3)
    stuck_at.play("deal")
    tableau = stuck_at.observation()["tableau"]

    def policy(observation, mask):
        if (observation["tableau"] == tableau).all():
            sum(itertools.repeat(1))  # native code, which holds the GIL and looks for no signal
        return int(np.flatnonzero(mask)[-1])

    with pytest.warns(UserWarning, match="deal 3 .Overdue"):
        results = evaluate(policy, deals=range(6), workers=2, move_seconds=0.5)
    expected = moves(evaluate(last_legal, deals=range(6)))
    assert moves(results) == [*expected[:3], "deal", *expected[4:]]


def test_compiling_does_not_count_against_the_time_limit():
    @numba.extending.intrinsic
    def slow_to_compile(_):
        time.sleep(0.6)
        return numba.int64(), lambda context, *_: context.get_constant(numba.int64, 0)

    zero = numba.njit(lambda: slow_to_compile())
    assert not evaluate(lambda *shown: last_legal(*shown) + zero(), deals=[5], move_seconds=0.5).summary()[
        "faults"
    ]


@pytest.mark.slow
def test_on_workers_a_policy_may_hold_a_large_model():
    def policy(*shown, held=[]):  # noqa: B006
        if not held:
            held.append(np.ones(50_000_000))
            time.sleep(1.1)  # loky looks at a worker's memory once a second
        return last_legal(*shown)

    assert moves(evaluate(policy, deals=range(250), workers=2)) == moves(
        evaluate(last_legal, deals=range(250))
    )


@pytest.mark.slow
def test_on_workers_a_policy_may_start_processes():
    def policy(_, mask):
        child = multiprocessing.get_context("fork" if os.name == "posix" else "spawn").Process()
        child.start()
        child.join()
        return int(np.flatnonzero(mask)[-1])

    assert not evaluate(policy, deals=[1], workers=2, move_seconds=20).summary()["faults"]


def test_what_a_policy_declares_is_recorded_and_earns_it_no_cards():
    class Peeker:
        sees_hidden_cards = True

        def line(self, game):
            pytest.fail("only the oracle is handed a game")

        __call__ = staticmethod(last_legal)

    assert "sees hidden cards" in repr(evaluate(Peeker(), deals=[5]))


def test_a_wrapper_does_not_inherit_what_its_agent_declares():
    class Wrapper:
        agent = load_agent("heuristic")

        def __getattr__(self, name):
            return getattr(self.agent, name)

        def __call__(self, observation, mask):
            assert observation["tableau"].shape == (7, 52)
            return self.agent(observation, mask)

    assert moves(evaluate(Wrapper(), deals=range(5))) == moves(evaluate("heuristic", deals=range(5)))


def test_fresh_deals_are_new_winnable_recorded_and_kept_on_resuming(tmp_path):
    first, again = (evaluate("heuristic", deals="fresh:12", out=tmp_path) for _ in range(2))
    assert first.deals.tolist() == again.deals.tolist() == load_results(tmp_path)[0].deals.tolist()
    assert not set(first.deals) & set(evaluate("heuristic", deals="fresh:12").deals)
    assert {solve(Game.deal(deal)).status for deal in first.deals} == {"winnable"}
    assert load_results(tmp_path)[0].summary()["fresh_deals"]


def test_first_takes_the_start_of_a_suite():
    assert tuple(evaluate("random", suite="test-winnable", first=7).deals) == suite("test-winnable")[:7]
    assert [row["agent"] for row in bench({"a": "random", "b": last_legal}, suite="test", first=3)] == [
        "a",
        "b",
    ]


@pytest.mark.parametrize("name", ["validation-winnable", "test-winnable", "train-winnable"])
@pytest.mark.parametrize("preset", ["scorpion", "scorpion-ii", "scorpion-tiny"])
def test_a_winnable_suite_follows_the_rules_and_keeps_its_name(tmp_path, name, preset):
    evaluate("random", suite=name, first=30, rules=Rules.named(preset), out=tmp_path)
    summary = load_results(tmp_path)[0].summary()
    assert (summary["suite"], summary["winnable"], summary["rules"]) == (name, 30, preset)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"suite": "winnable"}, "train-winnable"),
        ({"suite": "test", "first": 10_001}, "only 10,000"),
        ({"suite": "test", "first": 0}, "first"),
        ({"deals": "fresh:many"}, "fresh:1000"),
        ({"deals": "fresh:0"}, "from 1"),
        ({"deals": itertools.count(2**32)}, "at most"),
        ({"deals": [5], "batch_size": 0}, "batch_size"),
        ({"deals": [5], "retries": -1}, "retries"),
        ({"deals": "x" * 5000}, "not a range"),
        ({"deals": [5], "out": 7}, "path"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        evaluate("random", **arguments)


@pytest.mark.parametrize("rules", [Rules(), Rules.named("wasp")])
def test_deal_last_plays_a_deal_the_same_in_any_batch(rules):
    alone = [moves(evaluate("deal-last", deals=[deal], rules=rules, seed=3))[0] for deal in range(12)]
    for batch_size in (5, 500):
        together = evaluate("deal-last", deals=range(12), rules=rules, seed=3, batch_size=batch_size)
        assert moves(together) == alone


def test_a_guarded_policy_refuses_a_mask_of_the_wrong_shape():
    game = Game.deal(5)
    with pytest.raises(InputError, match="shape"):
        avoid_repeats(first_legal)(game.observation(), game.action_mask()[:25])
