import copy
import pickle
import random

import numpy as np
import pytest
from hypothesis import given

import scorpion_env as scorpion
from scorpion_env import DEAL, Game, IllegalMoveError, InputError, Rules
from tests.reference import Table
from tests.support import (
    DEAL_0,
    LAST_MOVE,
    all_rules,
    any_rules,
    any_size_rules,
    few_and_many,
    random_game,
    seeds,
    small_table,
)

full_and_any_size = pytest.mark.parametrize("variants", [any_rules, any_size_rules], ids=["full", "any_size"])


def play_beside_twin(game, table, seed, moves):
    rng = random.Random(seed)
    for _ in range(moves):
        legal = table.legal_actions()
        assert (game.to_text(), game.legal_actions()) == (table.to_text(), legal)
        assert (game.is_won, game.is_over) == (table.is_won(), not legal)
        assert game.observation()["completed"].tolist() == table.finished_suits()
        assert np.flatnonzero(scorpion.action_mask(game.observation(), rules=game.rules)).tolist() == legal
        for action in {DEAL, rng.randrange(365), rng.randrange(365)} - set(legal):
            with pytest.raises(IllegalMoveError):
                game.play(action)
        if not legal:
            break
        action = rng.choice(legal)
        game.play(action)
        table = table.after(action)
    assert Game.from_text(game.to_text(), rules=game.rules).key() == game.key()


@few_and_many(1000)
@full_and_any_size
def test_deals_play_as_the_plain_twin_does(for_all, variants):
    @for_all(seeds, variants)
    def check(seed, rules):
        play_beside_twin(Game.deal(seed, rules=rules), Table.deal(seed, rules), seed, 70)


@few_and_many(1500)
@full_and_any_size
def test_endgames_play_as_the_plain_twin_does(for_all, variants):
    @for_all(seeds, variants)
    def check(seed, rules):
        table = small_table(seed, rules)
        play_beside_twin(Game.from_text(table.to_text(), rules=rules), table, seed, 20)


def test_deal_0_never_changes():
    assert Game.deal(0).to_text() == DEAL_0


@pytest.mark.parametrize(
    ("move", "reason"),
    [
        ("9H>3", "9H needs TH at the end of column 3"),
        ("9C>1", "9C is not face up"),
        ("2C>1", "2C is not face up"),
        ("TS>1", "TS is already in column 1"),
        ("KS>2", "KS needs an empty column"),
    ],
)
def test_an_illegal_move_gives_its_reason_and_changes_nothing(move, reason):
    game = Game.deal(0)
    with pytest.raises(IllegalMoveError, match=reason):
        game.play(move)
    assert (game.to_text(), game.actions) == (DEAL_0, [])


@pytest.mark.parametrize(
    ("move", "reason"),
    [
        ("KH>3", "changes nothing"),
        ("QH>3", "only a King"),
        ("deal", "already been dealt"),
        ("2C>1", "clubs are finished"),
    ],
)
def test_reasons_in_the_endgame(move, reason):
    with pytest.raises(IllegalMoveError, match=reason):
        Game.from_text(LAST_MOVE).play(move)


def test_a_reserve_card_can_finish_a_suit_and_a_lift_can_uncover_another():
    hearts, spades = (" ".join(rank + suit for rank in "KQJT98765432") for suit in "HS")
    clubs = " ".join(rank + "C" for rank in "KQJT9876543")
    game = Game.from_text(f"Reserve: AS 2C AC\n: {hearts} AH {spades}\n: {clubs}\n:\n:\n:\n:\n:")
    game.play("deal")
    assert game.to_text() == f":\n: {clubs} 2C\n: AC\n:\n:\n:\n:\n"


@given(seeds, all_rules)
def test_undo_copy_and_pickle(seed, rules):
    game = random_game(seed, rules)
    key, actions = game.key(), game.actions
    for twin in (game.copy(), copy.copy(game), copy.deepcopy(game), pickle.loads(pickle.dumps(game))):
        assert twin.key() == key
        assert [twin.undo() for _ in actions] == actions[::-1]
        assert twin.key() == Game.deal(seed, rules=rules).key()
        with pytest.raises(IllegalMoveError, match="no move to undo"):
            twin.undo()
    assert (game.key(), game.actions) == (key, actions)


def test_every_action_round_trips():
    for action in range(DEAL):
        assert scorpion.action_from_text(scorpion.action_to_text(action)) == action
        assert scorpion.encode_action(*scorpion.decode_action(action)) == action
    assert scorpion.action_to_text(scorpion.encode_action(scorpion.card_from_text("9♥"), 2)) == "9H>3"
    assert scorpion.action_from_text(" Deal ") == DEAL


@given(all_rules)
def test_rules_round_trip_through_text(rules):
    assert Rules.from_text(str(rules)) == rules


@pytest.mark.parametrize("bad", [-1, 2**63, 1.5, True, None, float("nan"), "seven", "pysol:0", [1]])
def test_bad_deal_numbers_are_refused(bad):
    with pytest.raises(InputError):
        Game.deal(bad)


@pytest.mark.parametrize("bad", [-1, 365, 2**70, 3.0, True, None, "9H>8", "1H>2", np.array([1, 2])])
def test_bad_actions_are_refused(bad):
    with pytest.raises(InputError):
        Game.deal(0).play(bad)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("scorpoin", "did you mean 'scorpion'"),
        ("wasp,hidden_column=2", "did you mean 'hidden_columns'"),
        ("wasp,hidden_columns=8", "from 0 to 7"),
        ("wasp,lift_suits=maybe", "true or false"),
        ("wasp,reserve", "name=value"),
        ("ranks=2", "ranks must be a whole number from 3 to 13"),
        ("ranks=14", "ranks must be a whole number from 3 to 13"),
        ("columns=2", "columns must be a whole number from 3 to 7"),
        ("columns=8", "columns must be a whole number from 3 to 7"),
        ("hidden_rows=-1", "hidden_rows must be a whole number from 0"),
        ("hidden_rows=7", "hidden_rows must be from 0 to 6"),
        ("columns=3", "hidden_columns must be from 0 to 3"),
        ("scorpion-tiny,hidden_columns=3,hidden_rows=5", "column 3 starts with a height of 5"),
        ("scorpion-tiny,lift_suits=false", "cannot be won with 3 columns"),
    ],
)
def test_bad_rules_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        Rules.from_text(text)
