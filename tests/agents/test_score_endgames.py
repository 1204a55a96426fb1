import numpy as np
import pytest

from scorpion_agents import TextPolicy, avoid_repeats, load_agent, score_endgames
from scorpion_env import InputError, action_to_text, endgames, to_prompt
from tests.support import first_legal, write


class Knowing:
    """It looks each view up, and plays the move that `pick` finds among its values."""

    takes_views = True

    def __init__(self, pick, suite="validation"):
        found = endgames(suite)
        self.moves = dict(zip(found.views, pick(found.values, axis=1).tolist(), strict=True))

    def __call__(self, view, mask):
        return self.moves[view]


@pytest.mark.parametrize("suite", ["validation", "test"])
def test_the_best_and_the_worst_moves(suite):
    best, worst = (score_endgames(Knowing(pick, suite), suite=suite) for pick in (np.nanargmax, np.nanargmin))
    values = endgames(suite).values
    assert (best["positions"], best["best_move_rate"], best["regret"], worst["best_move_rate"]) == (
        1000,
        1,
        0,
        0,
    )
    assert worst["regret"] == pytest.approx(np.mean(np.nanmax(values, 1) - np.nanmin(values, 1)))
    assert worst["regret_ci95"][0] < worst["regret"] < worst["regret_ci95"][1]


def test_a_batched_agent_plays_its_highest_score():
    views = endgames("validation").views[:60]
    found = score_endgames("heuristic", first=60, batch_size=7)
    scores = load_agent("heuristic").scores(views)
    assert (scores[np.arange(60), found["actions"]] == scores.max(1)).all()


@pytest.mark.parametrize("guard", [lambda policy: policy, avoid_repeats])
def test_a_language_model_gets_one_question_for_each_position(guard):
    found, asked = endgames("validation"), []
    answers = {
        to_prompt(view): f"Move: {action_to_text(np.nanargmax(values))}"
        for view, values in zip(found.views[:20], found.values, strict=False)
    }

    def complete(prompt):
        asked.append(prompt)
        return answers[prompt]

    assert score_endgames(guard(TextPolicy(complete, in_flight=4)), first=20)["best_move_rate"] == 1
    assert sorted(asked) == sorted(answers)


@pytest.mark.parametrize(
    ("policy", "fault"), [(lambda *_: "nonsense", "illegal"), (lambda *_: 1 / 0, "error")]
)
def test_a_fault_loses_the_position(policy, fault):
    with pytest.warns(UserWarning, match="4 of 4 positions"):
        found = score_endgames(policy, first=4)
    assert (found["actions"], found["faults"][fault]["count"], found["best_move_rate"]) == ([-1] * 4, 4, 0)
    assert found["regret"] == pytest.approx(np.nanmax(endgames("validation").values[:4], 1).mean())


def test_a_policy_is_shown_no_hidden_card_unless_it_is_labelled():
    shown = []

    def look(observation, mask):
        shown.append(set(observation["tableau"][observation["face_down"] == 1].tolist()))
        return first_legal(observation, mask)

    assert not score_endgames(look, first=5)["sees_hidden_cards"]
    assert set.union(*shown) == {52}
    assert score_endgames(look, first=5, env_id="ScorpionOpen-v0")["sees_hidden_cards"]
    assert set.union(*shown) != {52}


def test_the_command(scorpion):
    write("mine.py", "def policy(observation, mask):\n    print('chatter')\n    return mask.argmax()\n")
    found = scorpion("endgames", "mine:policy", "oracle", "--suite", "test", "--first", 30, "--json").json
    assert [(one["agent"], one["positions"], one["faults"]) for one in found] == [
        ("mine:policy", 30, {}),
        ("oracle", 30, {}),
    ]
    assert found[0]["actions"] == endgames("test").views[:30].action_mask().argmax(1).tolist()
    assert "oracle (sees hidden cards)" in scorpion("endgames", "oracle", "--first", 1).out
    assert scorpion("endgames", "random", "--suite", "test-winnable").refuses("endgame suite")
    assert scorpion("endgames", "random", "--first", 1001).refuses("first")
    assert scorpion("endgames", "random", "nobody").refuses("unknown agent")
    with pytest.raises(InputError, match="rules wasp"):
        score_endgames(first_legal, env_id="Wasp-v0")


@pytest.mark.slow
def test_workers_give_the_same_moves():
    for policy in ("random", first_legal):
        assert (
            score_endgames(policy, first=120, workers=2)["actions"]
            == score_endgames(policy, first=120)["actions"]
        )
