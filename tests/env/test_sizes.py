"""Games with fewer ranks or columns than the full deck."""

import itertools
import json
import pickle
import random
import re

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given

from scorpion_env import (
    FIRST_TRAINING_DEAL,
    Game,
    Games,
    IllegalMoveError,
    InputError,
    PositionError,
    Replay,
    Rules,
    UndecidedError,
    View,
    action_mask,
    action_to_text,
    card_to_text,
    deal_verdicts,
    kernels,
    move_feature_names,
    permute_actions,
    permute_suits,
    solve,
    solve_deals,
    solver_limit,
    suite,
    to_prompt,
)
from scorpion_env.core.search.depth_first import PRUNING
from scorpion_env.solving import winnable_pool
from scorpion_env.solving.verdicts import decide_games
from tests.reference import Table, can_be_won
from tests.support import (
    SAMPLES,
    any_size_rules,
    few_and_many,
    few_ranks_rules,
    random_actions,
    seeds,
    small_table,
)

TINY, SMALL = Rules.named("scorpion-tiny"), Rules.named("scorpion-small")
ALL_IDS = ["Scorpion-v0", "ScorpionOpen-v0", "ScorpionMoves-v0", "ScorpionCards-v0", "ScorpionText-v0"]
SMALL_DEAL_0 = """Reserve: 7C JD TS
: <KD> <JS> TD 7S 8C QS QH
: <KH> <TH> 9S 7H QC KC
: 9D 8H 8D QD 8S JH
: JC 9H TC 7D 9C KS
"""


def test_the_presets():
    assert (TINY.ranks, TINY.columns, TINY.hidden_columns, TINY.hidden_rows) == (5, 3, 2, 1)
    assert (SMALL.lowest_rank, SMALL.heights, SMALL.cards[5:9]) == (6, (7, 6, 6, 6), (11, 12, 19, 20))
    assert gym.make("ScorpionTiny-v0").unwrapped.rules == TINY
    env = gym.make("ScorpionSmall-v0")
    env.reset(seed=0)
    assert env.unwrapped.game.to_text() == SMALL_DEAL_0


def some_table(seed, rules):
    """Return a scattered endgame, or a deal after a few random moves."""
    rng = random.Random(seed)
    if rng.random() < 0.3:
        return small_table(seed, rules)
    table = Table.deal(seed, rules)
    for _ in range(rng.randint(0, rules.ranks)):
        table = table.after(rng.choice(table.legal_actions())) if table.legal_actions() else table
    return table


def game_of(table):
    return Game.from_text(table.to_text(), rules=table.rules)


def test_a_suit_that_is_dealt_finished_is_lifted_at_once():
    rules = Rules(0, ranks=3, columns=3)
    games = Games.deal(range(1000), rules=rules)
    (deals,) = np.nonzero(games.observation()["completed"].any(axis=1))
    assert len(deals)
    assert [games[deal].to_text() for deal in deals] == [Table.deal(int(d), rules).to_text() for d in deals]


def test_every_small_combination_that_is_allowed_can_be_won():
    options = itertools.product([3, 4], range(3, 8), ["anytime", "when_stuck"], [True, False])
    for ranks, columns, reserve, lift_suits in options:
        if lift_suits or columns > 3:
            most_hidden = (4 * ranks - 3) // columns - 1
            rules = Rules(columns, "kings", reserve, lift_suits, ranks, columns, most_hidden)
            assert suite("validation-winnable", rules=rules, first=1)


@few_and_many(1500)
def test_the_solvers_and_the_deadlock_test_agree_with_exhaustive_search(for_all):
    solvers, truths = [kernels.new_solver(100_000, max_moves=4096, version=version) for version in (1, 2)], []

    @for_all(seeds, few_ranks_rules)
    def check(seed, rules):
        table = some_table(seed, rules)
        game, truth = game_of(table), can_be_won(table, 1500)
        truths.append(truth)
        if truth is None:
            return
        positions, solution = kernels.to_positions(game), solve(game)
        assert [kernels.solve(positions[0], solver) for solver in solvers] == [truth, truth]
        assert solution.status == ("winnable" if truth else "unwinnable")
        assert not (truth and (kernels.is_deadlocked(positions[0]) or game.view().is_provably_lost()))
        after = Games.of([game]).move_verdicts()[0]
        for action in table.legal_actions()[:3]:
            assert can_be_won(table.after(action), 300) in (None, after[action])
        for action in solution.actions:
            table = table.after(action)
        assert table.is_won() == truth

    assert min(truths.count(True), truths.count(False)) > len(truths) / 10


@few_and_many(500)
def test_pruning_changes_no_verdict(for_all):
    """The compiled search without pruning is exhaustive too, and it reaches larger decks."""

    @for_all(seeds, any_size_rules.filter(lambda rules: rules.ranks <= 8))
    def check(seed, rules):
        games = kernels.to_positions(Games.deal(range(seed // 2, seed // 2 + 60), rules=rules))
        truths = decide_games(games, 2000, pruning=0)[0]
        for pruning in PRUNING.values():
            assert (decide_games(games, 2000, pruning=pruning)[0] + truths != 1).all()


def plain_counts(table):
    """Count what the outlook counts, from the reference implementation's lists of cards."""
    lowest, columns = 13 - table.rules.ranks, table.columns
    unseen = [card for column in columns for card, up in column if not up] + table.reserve
    ends = [column[-1][0] for column in columns if column]
    covered = columns[:3] if table.reserve else []
    loose = [
        card
        for column in columns
        for row, (card, up) in enumerate(column)
        if up and (row > 0 if card % 13 == 12 else column[:row][-1:] != [(card + 1, True)])
    ]
    return {
        "hidden": len(unseen) - len(table.reserve),
        "gaps": columns.count([]),
        "loose": len(loose),
        "unseen_kings": sum(card % 13 == 12 for card in unseen),
        "cards_unseen_aces": sum(card % 13 == lowest for card in unseen),
        "open_ends": sum(end % 13 != lowest for end in ends),
        "ends_awaiting_unseen": sum(end % 13 != lowest and end - 1 in unseen for end in ends),
        "ready_moves": sum(action < 364 and bool(columns[action % 7]) for action in table.legal_actions()),
        "reserve_covers_aces": sum(column[-1][0] % 13 == lowest for column in covered if column),
        "reserve_covers_gaps": covered.count([]),
    }, unseen


def plain_chain(table, card):
    """Return the length of the chain that starts on a bare card, and where it stops."""
    under = {
        upper: lower if is_up else "reveal"
        for column in table.columns
        for (lower, is_up), (upper, shown) in itertools.pairwise([("gap", True), *column])
        if shown
    }
    for length in range(52):
        if card in ("gap", "reveal"):
            return length, card
        if card % 13 == 13 - table.rules.ranks:
            return length, "ace"
        if card - 1 not in under:
            return length, "unseen"
        card = under[card - 1]
    return 52, "ace"


@few_and_many(1500)
def test_features_count_only_the_cards_and_columns_that_exist(for_all):
    names = [name.removeprefix("now_") for name in move_feature_names(2)[kernels.EFFECTS_SIZE :]]

    @for_all(seeds, any_size_rules)
    def check(seed, rules):
        table = some_table(seed, rules)
        views, (expected, unseen) = kernels.to_positions(game_of(table).view()), plain_counts(table)
        outlook = np.empty(kernels.OUTLOOK_SIZE, np.float32)
        kernels.write_outlook(views[0], outlook, np.empty(kernels.MAX_TRAITS, np.int16))
        counts = dict(zip(names, outlook.tolist(), strict=True))
        assert {name: counts[name] for name in expected} == expected
        by_chain = [name for name in names if name.startswith("unseen_") and name != "unseen_kings"]
        assert sum(map(counts.get, by_chain)) == kernels.unseen_count(views[0]) == len(unseen)
        stopped_at_ace = counts["stopped_end_ace"] + counts["stopped_reserve_end_ace"]
        assert stopped_at_ace == rules.columns - expected["gaps"] - expected["open_ends"]
        actions = np.array([action for action in table.legal_actions() if action < 364], np.int16)
        rows = np.empty(len(actions), kernels.FACTS)
        kernels.write_facts(views[0], actions, len(actions), rows)
        for card, facts in zip((actions // 7).tolist(), rows, strict=True):
            length, stop = plain_chain(table, next(c[-1][0] for c in table.columns if (card, True) in c))
            assert (facts["end_chain_length"], facts[f"end_chain_to_{stop}"]) == (length, 1)
            assert facts["suit_unseen"] == sum(other // 13 == card // 13 for other in unseen)
            assert facts["now_gaps"] == expected["gaps"]


@given(seeds, any_size_rules)
def test_a_view_survives_text_observations_and_a_change_of_suits(seed, rules):
    view, order = game_of(some_table(seed, rules)).view(), np.random.default_rng(seed).permutation(4)
    assert View.from_text(view.to_text(), rules=rules) == View.from_observation(view.observation()) == view
    renamed = View.from_observation(permute_suits(view.observation(), order))
    assert renamed.rules == rules
    assert renamed.legal_actions() == sorted(
        permute_actions(action, order) for action in view.legal_actions()
    )


def test_text_names_the_finished_suits_if_another_suit_is_wholly_unseen():
    rules = Rules(0, ranks=3, columns=3)
    view = Game.from_text("Reserve: KD QD JD\n: KH JS\n: QH JH KS\n: QS", rules=rules).view()
    assert view.to_text().endswith("Finished: C\n")
    assert View.from_text(view.to_text(), rules=rules) == view
    with pytest.raises(PositionError, match="add a line such as 'Finished"):
        View.from_text(view.to_text().replace("Finished: C", ""), rules=rules)
    with pytest.raises(PositionError, match="KH is not in play, since its suit is finished"):
        View.from_text(view.to_text().replace("Finished: C", "Finished: H"), rules=rules)


@pytest.mark.parametrize(
    ("text", "rules", "cause"),
    [
        (SMALL_DEAL_0.replace("7C", "6C"), SMALL, "6C is not in play, since the rules are scorpion-small"),
        (SMALL_DEAL_0.replace(" KS", ""), SMALL, "missing from the position: KS$"),
        (SMALL_DEAL_0 + ":\n", SMALL, "one column too many"),
        (SMALL_DEAL_0, Rules(), "a smaller game needs its rules"),
    ],
)
def test_a_position_of_another_size_is_refused(text, rules, cause):
    with pytest.raises(PositionError, match=cause):
        Game.from_text(text, rules=rules)


def test_an_observation_of_another_size_is_refused():
    observation = Game.deal(0, rules=SMALL).observation()
    with pytest.raises(InputError, match="has the rules scorpion-small"):
        action_mask(observation, rules=TINY)
    same_game = Rules.from_text("scorpion-small,hidden_columns=4,hidden_rows=1")
    assert (action_mask(observation, rules=same_game) == action_mask(observation)).all()
    rebuilt = {key: np.array(part.tolist()) for key, part in observation.items()}
    for rules, cause in (
        ("scorpion", "do not add up to 52 cards"),
        ("scorpion-small,columns=3", "does not exist"),
        ("scorpion-small,ranks=6", "does not exist"),
    ):
        with pytest.raises(PositionError, match=cause):
            action_mask(rebuilt, rules=Rules.from_text(rules))


@pytest.mark.parametrize(
    ("move", "reason"), [("KS>5", "there is no column 5"), ("6S>1", "6S is not in this deck")]
)
def test_a_move_outside_the_game_is_refused(move, reason):
    with pytest.raises(IllegalMoveError, match=reason):
        Game.deal(0, rules=SMALL).play(move)


def test_pysolfcs_numbers_need_the_full_size():
    assert Game.deal("pysol:1", rules=Rules(hidden_rows=1)).view().to_text().count("??") == 7
    for rules in (Rules(ranks=12), Rules(columns=6)):
        with pytest.raises(InputError, match="52 cards in 7 columns"):
            Game.deal("pysol:1", rules=rules)


@given(seeds, any_size_rules)
def test_a_prompt_mentions_only_what_exists(seed, rules):
    prompt = to_prompt(game_of(some_table(seed, rules)).view())
    assert set(re.findall(r"\b[A2-9TJQK][CDHS]\b", prompt)) <= set(map(card_to_text, rules.cards))
    assert max(map(int, re.findall(r"(?:[Cc]olumn |>)(\d)", prompt))) == rules.columns
    ranks = re.search(r"a rank \((.*?)\)", prompt)[1].split()
    assert ranks == [card_to_text(card)[0] for card in rules.cards[: rules.ranks]]
    assert [name[0] for name in re.findall(r"(?:goes on an?|down to) (\w+)", prompt)] == [ranks[0]] * 2


def test_the_text_env_asks_only_for_columns_that_exist():
    env = gym.make("ScorpionText-v0", rules=SMALL)
    env.reset(seed=0)
    assert env.step("KS to the empty column")[-1]["refusal"].endswith("from 1 to 4")


@pytest.mark.parametrize("env_id", ALL_IDS)
def test_every_env_plays_a_small_deck_with_the_same_spaces(env_id):
    native, synced = (gym.make_vec(env_id, 3, mode, rules=TINY) for mode in ("vector_entry_point", "sync"))
    full = gym.make(env_id)
    assert native.single_observation_space == full.observation_space
    assert native.single_action_space == full.action_space
    rng, step, wins = np.random.default_rng(0), native.reset(seed=[0, 1, 2]), 0
    np.testing.assert_equal(step, synced.reset(seed=0))
    for _ in range(200):
        actions = random_actions(step[-1]["action_mask"], rng)
        if env_id == "ScorpionText-v0":
            actions = tuple(map(action_to_text, actions))
        np.testing.assert_equal(step := native.step(actions), synced.step(actions))
        wins += step[-1]["is_success"].sum()
    assert wins


@pytest.mark.parametrize(
    ("name", "start"), [("test-winnable", 3_000_000), ("validation-winnable", 5_000_000)]
)
def test_a_winnable_suite_holds_the_first_winnable_deals(name, start):
    deals = suite(name, rules=TINY, first=400)
    winnable = start + np.flatnonzero(solve_deals(range(start, deals[-1] + 1), rules=TINY)[0])
    assert (len(deals), list(deals)) == (400, winnable.tolist())
    assert suite(name, first=5) == suite(name)[:5]


def test_a_small_wasp_has_winnable_suites():
    rules = Rules.from_text("scorpion-small,empty_column=any")
    deals = suite("test-winnable", rules=rules, first=2000)
    assert solve_deals(range(deals[0], deals[-1]), rules=rules)[1].max() > solver_limit(Rules.named("wasp"))


def test_a_winnable_suite_solves_only_the_deals_that_it_needs(monkeypatch):
    solved = []

    def counted(deals, rules):
        solved.extend(deals)
        return deal_verdicts(deals, rules=rules)

    monkeypatch.setattr(winnable_pool, "deal_verdicts", counted)
    for name in ("test-winnable", "train-winnable"):
        assert len(suite(name, rules=Rules(1, ranks=4, columns=3), first=100)) == 100
    assert 0 < len(solved) < 5000


def test_a_winnable_suite_refuses_to_guess_or_to_reach_the_next_suite(monkeypatch):
    def only(verdicts):
        monkeypatch.setattr(
            winnable_pool, "deal_verdicts", lambda deals, rules: np.array([verdicts.get(d, 0) for d in deals])
        )

    only({3_000_001: 1, 3_000_002: -1, 3_000_003: 1})
    assert suite("test-winnable", rules=Rules(ranks=11), first=1) == (3_000_001,)
    with pytest.raises(UndecidedError, match="cannot decide deal 3,000,002"):
        suite("test-winnable", rules=Rules(ranks=11), first=2)
    only({4_999_999: 1, 5_000_000: 1})
    with pytest.raises(InputError, match="only 1 of the 2,000,000 deals"):
        suite("test-winnable", rules=Rules(ranks=12), first=2)
    winnable_pool._suite_block.cache_clear()


@pytest.mark.parametrize("rules", [Rules(), TINY])
def test_the_training_suite_holds_the_deals_of_the_winnable_pool(rules):
    deals = suite("train-winnable", rules=rules, first=2000)
    verdicts = solve_deals(range(FIRST_TRAINING_DEAL, deals[-1] + 1), rules=rules)[0]
    assert list(deals) == (FIRST_TRAINING_DEAL + np.flatnonzero(verdicts)).tolist()
    envs = gym.make_vec("Scorpion-v0", 50, rules=rules, deals="winnable")
    envs.reset(seed=0)
    assert (envs.games.verdicts() == 1).all()
    with pytest.raises(InputError, match="train-winnable") as refused:
        suite("winnable", rules=rules)
    assert "test-winnable" not in str(refused.value)


def test_the_winnable_pool_skips_blocks_without_a_win_unless_there_is_none(monkeypatch):
    def wins_every(distance):
        monkeypatch.setattr(winnable_pool, "solved_bits", lambda block, _: bytes([block % distance == 1]))

    wins_every(9)
    deals = gym.make_vec("ScorpionTiny-v0", 20, deals="winnable").reset(seed=0)[1]["deal"]
    assert ((deals - FIRST_TRAINING_DEAL) // 4096 % 9 == 1).all()
    wins_every(1)
    with pytest.raises(InputError, match="too few deals can be won"):
        gym.make("ScorpionTiny-v0", deals="winnable").reset(seed=0)


def test_a_replay_stores_only_a_size_that_differs_from_the_full_deck():
    assert list(json.loads(Replay(deal=0).to_json())["rules"]) == [
        *("hidden_columns", "empty_column", "reserve", "lift_suits")
    ]
    for start in ({"deal": 0}, {"position": SMALL_DEAL_0}):
        replay = Replay(rules=SMALL, actions=["deal"], **start)
        assert Replay.from_json(replay.to_json()) == replay


@pytest.mark.skipif(np.__version__ < "2", reason="the sample holds arrays that NumPy 2 pickled")
def test_pickles_from_before_there_were_sizes_still_open():
    stored = pickle.loads((SAMPLES / "pickles-0.2.0.pickle").read_bytes())
    rules, game, view, games, views, replay, solution, pooled, envs = stored
    assert (rules, str(rules)) == (
        Rules(2, "any", "when_stuck", False),
        str(Rules(2, "any", "when_stuck", False)),
    )
    assert (game.key(), game.view()) == (replay.end().key(), view)
    assert (games, views) == (Games.deal(range(3), rules=rules), games.views())
    assert solution.reason == solve(Game.deal(1)).reason is not None
    pooled.reset()
    assert pooled.unwrapped.game.key() == Game.deal(7, rules=rules).key()
    for single, batch in envs:
        for old, new in ((single, gym.make(single.spec.id)), (batch, gym.make_vec(single.spec.id, 2))):
            new.reset(seed=5)
            action = {"ScorpionText-v0": "deal", "ScorpionMoves-v0": 0}.get(single.spec.id, 364)
            action = action if old is single else [action] * 2
            np.testing.assert_equal(old.step(action), new.step(action))
            np.testing.assert_equal(old.reset(), new.reset())
