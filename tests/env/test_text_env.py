"""The game in words."""

import contextlib

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from scorpion_env import (
    Game,
    IllegalMoveError,
    InputError,
    Rules,
    View,
    action_to_text,
    move_from_answer,
    solve,
    to_prompt,
)
from tests.support import SAMPLES, WINNABLE_DEAL, all_rules, random_game, seeds, with_hidden_cards_permuted

MEANT = {
    "9H>3": [
        "9h > 3.",
        "9♥ to 3",
        "9 ♥\ufe0f → column 3",
        "9H-&gt;3",
        "`9H>3`",
        "```\n9H>3\n```",
        "**Move:** _9H>3_",
        '{"thought": "8S>7 is weak", "move": "9H>3"}',
        r"Either 8S>7 or this: $\boxed{\text{9H} \rightarrow 3}$",
        "Move the nine of hearts from column 5 to column 3.",
        "Move 9H onto 10H in column 3",
        "Move the 9 of hearts to the third column.",
        "9H to the 3rd column",
        "9H to column three",
        "8S>7 is weak. My move is:\n9H>3",
        "9H goes onto TH, so 9H>3",
        "I could deal, or try 8S>7.\r\n\r\nMove: 9H>3\r\n",
        "8S>7 looks good but buries the Ace.\n\n9H>3",
        "Options:\n- 8S>7\n- 9H>3\n\nSo I'll play 9H>3.",
        "Move: 8S>7\nNo, wait.\nFinal answer: 9H>3",
        "<think>8S>7?\nMove: 8S>7</think>9H>3",
        "Maybe deal. <answer>9H>3</answer>",
        "Not 8S>7 but 9H>3",
        "This deal is hard. 9H>3, and no need to deal yet.",
        "Move: 9H>3\nAfter 9H>3 a card turns up.",
    ],
    "TS>1": ["10♠ to 1", "ten of spades to col 1", "ts>1"],
    "KC>7": ["King of Clubs into the empty column 7"],
    "AS>2": ["as>2", "AS to 2"],
    "deal": ["Deal!", "I will deal the reserve.", "9H>3 loses.\nMove: deal", "**deal**"],
}
UNCLEAR = {
    "no move": [
        "",
        "I resign",
        "240",
        "9H",
        "as to 3 of them",
        "<think>9H>3",
        "Do not play 9H>3",
    ],
    "one column": [
        "9H>8",
        "9H>0",
        "9H>33",
        "9H onto TH",
        "9H to 3 of hearts",
        "KS to 4 or 5",
        "KS>4/5",
        "KS to a gap",
        "KS to the first empty column",
        "KS to column four or five",
        "KS to the fourth or fifth column",
    ],
    "more than one": [
        "9H>3 8S>7",
        "9H>3 or deal",
        'End with the line "Move: CARD>COLUMN" or "Move: deal".',
        "Move: 9H>3 or 8S>7",
        "Move KS to the empty column, and then deal.",
        "Move 9H to the third column, and then deal.",
        "Let me play 9H>3. The alternative is:\n8S>7",
        "9H>3 beats the rest.\n- 8S>7",
        "Options:\n8S>7\n9H>3",
        "9H>3\n8S>7",
        "- 9H>3\n- 8S>7",
        "1. 9H>3\n2. 8S>7",
        "Move: 9H>3\nMove: 8S>7",
        "Move: 9H>3\nWait, 8S>7 is better",
        "If I play 9H>3, then 8S>7",
        "Legal moves: 9H>3, 8S>7, deal",
        "First move: 9H>3. Next move: 8S>7",
        "8S>7\nMove: 9H>3\nthen\n8S>7",
        "Move: 8S>7\nOr else\nMove: 9H>3\nbut I like 8S>7",
    ],
    "is not a move": ["8S>7 is one way.\nMove: the red nine", "Maybe deal. Final answer: resign"],
    "does not choose": ["I don't think that 9H>3 helps", "9H>3 is illegal", "Should it be 9H>3?"],
}


@pytest.mark.parametrize(("move", "answer"), [(move, one) for move in MEANT for one in MEANT[move]])
def test_the_reader_forgives(move, answer):
    assert action_to_text(move_from_answer(answer)) == move


@pytest.mark.parametrize(("cause", "answer"), [(cause, one) for cause in UNCLEAR for one in UNCLEAR[cause]])
def test_the_reader_never_guesses(cause, answer):
    with pytest.raises(InputError, match=cause):
        move_from_answer(answer)


@given(st.integers(0, 364), st.integers(0, 364), st.sampled_from([" ", ", ", " or ", "\n", " then ", "/"]))
def test_one_move_is_read_and_two_are_refused(first, second, between):
    answer = action_to_text(first) + between + action_to_text(second)
    assert move_from_answer(f"{answer}\nMove: {action_to_text(first)}") == first
    with contextlib.nullcontext() if first == second else pytest.raises(InputError):
        assert move_from_answer(answer) == first


@pytest.mark.parametrize("answer", [None, b"deal", "deal " * 10**6, "&#" + "9" * 5000 + ";"])
def test_odd_answers_raise_no_other_error(answer):
    with pytest.raises(InputError):
        move_from_answer(answer)


@given(seeds, all_rules)
def test_a_prompt_holds_the_view_and_nothing_else(seed, rules):
    game = random_game(seed, rules)
    prompt = to_prompt(game.view())
    assert prompt == to_prompt(with_hidden_cards_permuted(game, seed).view())
    lines = [line for line in prompt.splitlines() if line.startswith(("Column", "Reserve: ?"))]
    assert View.from_text("\n".join(lines).replace("empty", ""), rules=rules) == game.view()
    assert f"Legal moves: {', '.join(map(action_to_text, game.legal_actions()))}\n" in prompt
    assert "Legal moves" not in to_prompt(game.view(), legal_moves=False)
    said = ["takes any card" in prompt, "at any time" in prompt, "is removed" in prompt]
    assert said == [rules.empty_column == "any", rules.reserve == "anytime", rules.lift_suits]


def test_a_prompt_is_not_made_from_hidden_cards():
    with pytest.raises(InputError, match="View"):
        to_prompt(Game.deal(0))
    with pytest.raises(InputError, match="open_cards"):
        gym.make("ScorpionText-v0", open_cards=True)


def test_the_wording_is_frozen():
    env = gym.make("ScorpionText-v0")
    env.reset(seed=0)
    assert env.step("AC>1")[0] + "\n" == (SAMPLES / "prompt-v0.txt").read_text()


@pytest.mark.filterwarnings("ignore")
def test_the_env_checker_passes():
    check_env(gym.make("ScorpionText-v0", rules=Rules.named("wasp")).unwrapped, skip_render_check=True)
    envs = gym.make_vec("ScorpionText-v0", 2, legal_moves=False)
    envs.reset(seed=0)
    assert envs.step(["deal", "?"])[1].tolist() == [0, -0.01]


def test_it_pays_as_the_plain_env_does():
    words, numbers = gym.make("ScorpionText-v0"), gym.make("Scorpion-v0")
    for env in (words, numbers):
        env.reset(seed=WINNABLE_DEAL)
    for action in solve(Game.deal(WINNABLE_DEAL)).actions:
        prompt, *outcome, info = words.step(f"Let me see.\nMove: {action_to_text(action)}")
        assert outcome == list(numbers.step(action)[1:4])
        assert prompt in words.observation_space
    assert (prompt.endswith("You have won."), info["legal_moves"], info["refusal"]) == (True, "", "")


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("♥ pass", "names no move"),
        (None, "names no move"),
        ("AC>1", "AC needs 2C"),
        ("KC>5", "KC is not face up"),
    ],
)
def test_a_refused_answer_moves_nothing_and_gets_its_reason(answer, reason):
    env = gym.make("ScorpionText-v0", max_episode_steps=1)
    env.reset(seed=0)
    prompt, *outcome, info = env.step(answer)
    assert (outcome, info["illegal_action"], reason in info["refusal"]) == ([-0.01, False, True], True, True)
    assert prompt == to_prompt(Game.deal(0).view(), refusal=info["refusal"])
    assert prompt in env.observation_space
    strict = gym.make("ScorpionText-v0", illegal="raise").unwrapped
    strict.reset(seed=0)
    with pytest.raises(IllegalMoveError, match=reason):
        strict.step(answer)
    with pytest.raises(InputError, match="is text"):
        strict.step(364)
