"""A service that is down is not a policy that plays badly."""

import itertools
import json
import traceback
import weakref
from pathlib import Path

import pytest

from scorpion_agents import PolicyError, PolicyOutageError, TextPolicy, duel, evaluate, load_results
from scorpion_env import Game, InputError, Views
from tests.support import first_legal, last_legal, moves, write

pytestmark = pytest.mark.filterwarnings("ignore:.*(raised an error|failed)")


class Service:
    """It plays the last legal move, but raises on the calls in `down`."""

    def __init__(self, down=(), batched=False):
        self.down, self.batched, self.calls = down, batched, itertools.count()

    def __call__(self, _, mask):
        if next(self.calls) in self.down:
            raise ConnectionError("429")
        return 364 - mask[..., ::-1].argmax(-1)


class Recurrent(Service):
    def __call__(self, observation, mask, slots):
        return super().__call__(observation, mask)


def test_each_retry_waits_longer(waits):
    assert not evaluate(Service(range(6)), deals=[5], retries=6).summary()["faults"]
    assert waits == pytest.approx([0.25, 1, 4, 16, 60, 60], abs=0.051)


@pytest.mark.parametrize("retries", [0, 2])
@pytest.mark.parametrize("batched", [False, True])
def test_calls_that_keep_failing_stop_the_run_and_cost_no_game(tmp_path, waits, batched, retries):
    options = {"deals": range(150), "batch_size": 4, "retries": retries, "out": tmp_path, "resume": True}
    with pytest.raises(PolicyOutageError, match="ConnectionError: 429"):
        evaluate(Service(range(400 if batched else 1200, 10**9), batched), **options)
    assert any(tmp_path.glob("*.parts/0.csv"))
    results = evaluate(Service((), batched), **options)
    assert (moves(results), results.summary()["faults"]) == (
        moves(evaluate(last_legal, deals=range(150))),
        {},
    )


def test_an_outage_is_seen_across_jobs_of_few_winnable_deals():
    with pytest.raises(PolicyOutageError):
        evaluate(Service(range(10**9)), deals=range(500), winnable_only=True)


@pytest.mark.parametrize("in_flight", [1, 4])
def test_a_language_model_that_is_down_stops_the_run(in_flight):
    with pytest.raises(PolicyOutageError, match="ConnectionError"):
        evaluate(TextPolicy(lambda _: Service(range(1))(None, None), in_flight=in_flight), deals=range(100))


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_the_command_exits_as_for_a_lost_worker(scorpion, workers):
    write("down.py", "def policy(*_): raise ConnectionError")
    outcome = scorpion("bench", "down:policy", "--deals", "0-99", "--workers", workers)
    assert (outcome.code, outcome.out, "keep failing" in outcome.err) == (1, "", True)


@pytest.mark.parametrize("retries", [0, 3])
@pytest.mark.parametrize(
    ("policy", "batched", "shape"),
    [
        (lambda _, masks: masks * 1.0, True, r"\(20,\), but .* \(20, 365\)"),
        (lambda _, masks: [364] * 99, True, r"\(99,\)"),
        (lambda _, mask: mask * 1.0, False, r"\(365,\)"),
    ],
)
def test_an_answer_of_the_wrong_shape_stops_the_run_at_once(waits, policy, batched, shape, retries):
    with pytest.raises(PolicyError, match=shape):
        evaluate(policy, deals=range(20), batched=batched, retries=retries)
    assert not waits


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_bug_is_no_outage_and_comes_with_its_traceback(workers):
    def policy(observation, mask):
        return observation["tablaeu"]

    with pytest.raises(PolicyError, match="KeyError") as caught:
        evaluate(policy, deals=range(20), workers=workers)
    assert "retries" not in str(caught.value)
    assert ", in policy\n" in "".join(traceback.format_exception(caught.value))


def test_the_first_bug_is_printed_once_when_play_goes_on(capsys):
    def policy(observation, mask):
        return last_legal(observation, mask) if observation["reserve"] else observation["tablaeu"]

    evaluate(policy, deals=range(120))
    printed = capsys.readouterr().err
    assert (printed.count('observation["tablaeu"]'), "scorpion_agents" in printed) == (1, False)
    evaluate(Service([2]), deals=[5])
    assert not capsys.readouterr().err


def test_an_error_that_cannot_be_printed_loses_only_its_deal():
    class Unprintable(Exception):
        def __str__(self):
            return self.missing

    def policy(*_):
        raise Unprintable

    assert evaluate(policy, deals=[5]).summary()["faults"]["error"]["note"].startswith("Unprintable")


@pytest.mark.parametrize("retries", [0, 1])
def test_a_batch_that_ran_out_of_memory_frees_it_for_its_halves(waits, retries):
    live = weakref.WeakSet()

    class Tensor:
        def __init__(self, rows):
            if sum(one.rows for one in live) + rows > 30:
                raise MemoryError
            self.rows = rows
            live.add(self)

    def policy(observation, masks):
        tensors = [Tensor(len(masks))]
        try:
            tensors.append(Tensor(len(masks)))
        except MemoryError as error:
            raise OSError from error
        return 364 - masks[:, ::-1].argmax(1)

    results = evaluate(policy, deals=range(20), batched=True, retries=retries)
    assert moves(results) == moves(evaluate(last_legal, deals=range(20)))


def test_a_policy_that_fails_late_in_every_game_is_no_outage():
    def policy(observation, mask):
        return last_legal(observation, mask) if observation["reserve"] else 1 / 0

    assert evaluate(policy, deals=range(40)).summary()["faults"]["error"]["count"] > 30


@pytest.mark.parametrize(("kind", "batched", "lost"), [(Service, False, 1), (Recurrent, True, 20)])
def test_a_resumed_run_plays_a_failed_deal_again(tmp_path, capsys, kind, batched, lost):
    options = {"deals": range(20), "out": tmp_path, "resume": True}
    assert evaluate(kind([2], batched), **options).summary()["faults"]["error"]["count"] == lost
    results = evaluate(kind((), batched), **options)
    assert f"{lost} that were lost to a failed call" in capsys.readouterr().err
    assert moves(results) == moves(load_results(tmp_path)[0]) == moves(evaluate(last_legal, deals=range(20)))
    assert not load_results(tmp_path)[0].summary()["faults"]


def test_a_failed_deal_is_not_finished_by_another_policy(tmp_path):
    evaluate(Service([2]), deals=[0], name="mine", out=tmp_path)
    with pytest.raises(InputError, match="no longer plays deal 0"):
        evaluate(first_legal, deals=[0], name="mine", out=tmp_path, resume=True)


def test_deals_that_always_fail_do_not_block_a_resumed_run(tmp_path):
    openings = {Game.deal(deal).observation()["tableau"].tobytes() for deal in range(0, 40, 2)}

    def policy(observation, mask):
        return 1 / 0 if observation["tableau"].tobytes() in openings else last_legal(observation, mask)

    for _ in range(2):
        results = evaluate(policy, deals=range(40), out=tmp_path, resume=True)
        assert results.summary()["faults"]["error"]["count"] == 20


def test_one_failed_call_decides_no_duel():
    found = duel(Recurrent([0], True), Recurrent((), True), max_deals=100)
    assert (found.winner, found.difference) == (None, 0)
    assert any("1 failed call" in note for note in found.notes)


def test_a_duel_tells_apart_two_policies_of_one_name():
    found = duel(lambda *_: None, lambda *shown: last_legal(*shown))
    assert found.winner == found.second != found.first


@pytest.mark.parametrize("retries", [0, 1])
def test_an_error_names_its_line_in_the_policys_own_file(retries):
    def policy(observation, mask):
        return Views.of([observation])

    with pytest.warns(UserWarning, match="takes_views = True"):
        note = evaluate(policy, deals=[5], retries=retries).summary()["faults"]["error"]["note"]
    assert note.endswith(f"(test_outages.py, line {policy.__code__.co_firstlineno + 1})")


def test_endgames_keep_the_scores_from_before_an_outage(scorpion):
    Path("broken.py").write_text("def policy(observation, mask):\n    raise OSError('down')\n")
    outcome = scorpion("endgames", "heuristic", "broken:policy", "--first", 20, "--json")
    assert outcome.code == 1
    assert "broken:policy: the policy's calls keep failing" in outcome.err
    assert [score["agent"] for score in json.loads(outcome.out)] == ["heuristic"]
