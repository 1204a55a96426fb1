import pickle

import numpy as np
import pyspiel
import pytest
from hypothesis import given
from hypothesis import strategies as st
from open_spiel.python.algorithms import mcts
from open_spiel.python.observation import make_observation

from scorpion_agents import avoid_repeats, evaluate, play_game
from scorpion_agents.openspiel import MCTS, BotPolicy
from scorpion_env import DEAL, Game, InputError, Rules, View, card_from_text, solve, suite
from tests.libraries.manual import run_section
from tests.support import any_rules, any_size_rules, moves, random_game, seeds, small_table

SMALL = Rules.named("scorpion-small")


def load(rules, **more):
    return pyspiel.load_game("python_scorpion", vars(rules) | more)


def leaves(state, chance=1.0):
    """Yield each view that the chance nodes lead to, with its probability."""
    if not state.is_chance_node():
        yield state.view, chance
    for card, share in state.chance_outcomes() if state.is_chance_node() else ():
        yield from leaves(state.child(card), chance * share)


@pytest.mark.parametrize(
    "name",
    [
        "python_scorpion",
        "python_scorpion(empty_column=any,max_moves=30)",
        "python_scorpion(hidden_columns=7,reserve=when_stuck,lift_suits=False)",
        "python_scorpion(ranks=5,columns=3,hidden_columns=2,hidden_rows=1)",
        "python_scorpion(ranks=3,columns=4,hidden_rows=1,empty_column=any,lift_suits=False,max_moves=30)",
    ],
)
def test_openspiels_own_checks_pass(name):
    game = pyspiel.load_game(name)
    pyspiel.random_sim_test(game, num_sims=5, serialize=True, verbose=False)
    state = game.new_initial_state()
    while state.is_chance_node():
        state.apply_action(state.legal_actions()[-1])
    assert pickle.loads(pickle.dumps(state)).view == state.view
    assert pickle.loads(pickle.dumps(game)).rules == game.rules


@given(seeds, any_rules | any_size_rules)
def test_the_chance_nodes_give_what_can_follow_a_move(seed, rules):
    view = Game.from_text(small_table(seed, rules).to_text(), rules=rules).view()
    for action in view.legal_actions() if view.to_text().count("??") < 7 else ():
        found = dict(leaves(load(rules).state_at(view).child(action)))
        assert found == pytest.approx({after: chance for chance, after in view.outcomes(action)})


def test_a_chance_outcome_is_the_card_that_turns_up_and_the_reserve_is_three_draws():
    game, state = Game.deal(0), load(Rules()).new_initial_state()
    assert state.chance_outcomes() == [(card, 1 / 52) for card in range(52)]
    tableau = game.observation()["tableau"]
    for card in tableau[tableau < 52]:
        state.apply_action(card)
    assert (state.view, state.legal_actions()) == (game.view(), game.legal_actions())
    state.apply_action(DEAL)
    for unseen, card in ((15, "2C"), (14, "TD"), (13, "7S")):
        assert len(state.chance_outcomes()) == unseen
        with pytest.raises(InputError, match="has been seen"):
            state.child(card_from_text("KS"))
        state.apply_action(card_from_text(card))
    game.play(DEAL)
    assert state.view == game.view()


@given(seeds, any_size_rules)
def test_the_opening_draws_the_face_up_cards_of_any_size(seed, rules):
    view, state = Game.deal(seed, rules=rules).view(), load(rules).new_initial_state()
    assert state.legal_actions() == list(rules.cards)
    for card in state.node.draws_to(view):
        state.apply_action(card)
    assert state.view == view


@pytest.mark.parametrize(
    ("rules", "draws", "expected"),
    [
        (
            Rules(1, ranks=4, columns=3, hidden_rows=1),
            "KS QS JS TS  KC QC JC KD  KH QH JH TH  TD",  # Lifting the spades reveals the TD.
            ": TD\n: KC QC JC KD\n:",
        ),
        (
            Rules(0, lift_suits=False, ranks=3, columns=4),
            "KH QH JH  KC QC  KD QD  KS QS",
            ": KH QH JH\n: KC QC\n: KD QD\n: KS QS",
        ),
    ],
)
def test_the_opening_may_finish_a_suit(rules, draws, expected):
    state, cards = load(rules).new_initial_state(), list(map(card_from_text, draws.split()))
    for card in cards:
        assert state.legal_actions() == sorted(set(rules.cards) - set(state.history()))
        state.apply_action(card)
    assert state.view == View.from_text(f"Reserve: ?? ?? ??\n{expected}", rules=rules)
    assert state.get_game().new_initial_state().node.draws_to(state.view) == cards


def test_an_ace_from_the_reserve_can_lift_a_suit_and_turn_up_a_fourth_card():
    view = View.from_text(
        "Reserve: ?? ?? ??\n: ?? ?? KH QH JH TH 9H 8H 7H 6H 5H 4H 3H 2H\n"
        ": KC QC JC TC 9C 8C 7C 6C 5C\n:\n:\n:\n:\n:"
    )
    state = load(Rules()).state_at(view).child(DEAL)
    for card in ("AH", "3C", "2C", "4C"):  # The leftmost column is drawn first.
        state.apply_action(card_from_text(card))
    assert state.view == View.from_text(": ?? 3C\n: KC QC JC TC 9C 8C 7C 6C 5C 2C\n: 4C\n:\n:\n:\n:")


@given(seeds, st.integers(0, 30))
def test_the_observation_tensor_holds_the_whole_view(seed, count):
    view, game = random_game(seed, moves=count).view(), load(Rules())
    (observer := make_observation(game)).set_from(state := game.state_at(view), 0)
    assert state.observation_tensor() == observer.tensor.tolist()
    for column, cards in enumerate(view.observation()["tableau"].tolist()):
        assert observer.dict["hidden"][column] == cards.count(52)
        for card, under in zip(cards, [53, *cards], strict=False):
            if card < 52:
                assert observer.dict["column"][card, column] == observer.dict["lies_on"][card, under] == 1
    assert observer.dict["column"].sum() == (view.observation()["tableau"] < 52).sum()


class Scripted(pyspiel.Bot):
    """A bot that tracks the game in its own state, as a bot that keeps a search tree does."""

    def __init__(self, game, line):
        super().__init__()
        self.game, self.line = game, list(line)

    def restart(self):
        self.state = self.game.new_initial_state()

    def inform_action(self, state, player, action):
        assert (state.history(), player) == (self.state.history(), pyspiel.PlayerId.CHANCE)
        self.state.apply_action(action)

    def step(self, state):
        assert (state.history(), state.returns()) == (self.state.history(), [0])
        self.state.apply_action(action := self.line.pop(0))
        return action


@pytest.mark.parametrize("rules", [Rules(), SMALL], ids=str)
def test_a_bot_is_told_of_every_card_and_a_win_returns_one(rules):
    bots, (deal,) = [], suite("validation-winnable", rules=rules, first=1)

    def make_bot(game, seed):
        bots.append(Scripted(game, solve(Game.deal(deal, rules=rules)).actions))
        return bots[-1]

    assert evaluate(BotPolicy(make_bot), deals=[deal], rules=rules).wins == 1
    (bot,) = bots
    assert (bot.state.is_terminal(), bot.state.returns()) == (True, [1])


def test_the_game_ends_at_max_moves():
    state = load(Rules(hidden_columns=0), max_moves=1).state_at(
        Game.deal(0, rules=Rules(hidden_columns=0)).view()
    )
    state.apply_action(state.legal_actions()[0])
    assert (state.is_terminal(), state.returns(), state.view.is_over) == (True, [0], False)


def python_mcts(game, seed):
    rng = np.random.RandomState(seed)
    return mcts.MCTSBot(game, 2, 3, mcts.RandomRolloutEvaluator(1, rng), random_state=rng)


@pytest.mark.parametrize(
    "make",
    [
        lambda: MCTS(3),
        lambda: BotPolicy(python_mcts),
        lambda: BotPolicy(lambda game, seed: pyspiel.make_uniform_random_bot(0, seed)),
    ],
)
@pytest.mark.parametrize("rules", [Rules(hidden_columns=3), SMALL], ids=str)
def test_bots_play_the_benchmark_and_repeat_their_moves(make, rules):
    options = {"deals": range(3), "rules": rules}
    results = evaluate(make(), **options)
    assert (results.summary()["faults"], moves(results)) == ({}, moves(evaluate(make(), **options)))
    assert play_game(make(), random_game(1, rules, moves=4)).ending in ("won", "stuck")


def test_mcts_cannot_tell_two_layouts_of_one_view_apart():
    view = Game.deal(3).view()
    layouts = [view.sample(np.random.default_rng(seed)) for seed in range(3)]
    assert (
        len({play_game(MCTS(20), game, resign=iter([False, True]).__next__).actions for game in layouts}) == 1
    )


class FirstLegal(pyspiel.Bot):
    def step(self, state):
        return state.legal_actions()[0]


def test_the_loop_guard_may_overrule_a_bot():
    guarded = evaluate(avoid_repeats(BotPolicy(lambda game, seed: FirstLegal())), deals=range(12))
    with pytest.warns(UserWarning, match="step limit"):
        evaluate(BotPolicy(lambda game, seed: FirstLegal()), deals=range(12))
    assert guarded.summary()["faults"] == {}


def test_bad_input_is_refused():
    for call in (
        lambda: pyspiel.load_game("python_scorpion(empty_column=queens)"),
        lambda: load(Rules()).state_at(Game.deal(0)),
        lambda: load(Rules()).state_at(Game.deal(0).view()).child(0),
        lambda: pyspiel.load_game("python_scorpion(columns=3)"),
        lambda: load(SMALL).new_initial_state().child(card_from_text("AC")),
        lambda: MCTS(0),
        lambda: BotPolicy("mcts"),
    ):
        with pytest.raises(InputError):
            call()


def test_the_manual(scorpion):
    run_section("OpenSpiel", scorpion)
