import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from hypothesis import given
from hypothesis import strategies as st

from scorpion_env import (
    CARD_FACT_NAMES,
    Game,
    Games,
    InputError,
    MoveFeatures,
    Rules,
    card_graph,
    move_features,
    permute_actions,
    permute_suits,
)
from tests.reference import Table
from tests.support import all_rules, random_actions, seeds, small_table, with_hidden_cards_permuted

orders = st.permutations(range(4))


@st.composite
def tables(draw):
    rules, seed = draw(all_rules), draw(seeds)
    table = small_table(seed, rules) if draw(st.booleans()) else Table.deal(seed, rules)
    for choice in draw(st.lists(st.integers(0, 400), max_size=12)):
        if actions := table.legal_actions():
            table = table.after(actions[choice % len(actions)])
    return table


def game_of(table):
    return Game.from_text(table.to_text(), rules=table.rules)


def plain_graph(table):
    shown = {
        card: (k, row)
        for k, column in enumerate(table.columns)
        for row, (card, up) in enumerate(column)
        if up
    }
    in_play = {card for column in table.columns for card, _ in column} | set(table.reserve)
    graph = {"cards": [], "column": [], "neighbours": []}
    lowest = 13 - table.rules.ranks
    for card in range(52):
        target = card + 1 if lowest <= card % 13 < 12 else 52
        follower = card - 1 if card % 13 > lowest else 52
        facts = {
            "rank": card % 13,
            "unseen": card in in_play and card not in shown,
            "lifted": card not in in_play,
            "undealt": bool(table.reserve),
            "gaps": table.columns.count([]),
        }
        k, row = shown.get(card, (7, 0))
        under = over = 52
        if card in shown:
            cards = [other if up else 52 for other, up in table.columns[k]]
            under, over = [52, *cards][row], [*cards, 52][row + 1]
            facts |= {
                "face_up": True,
                "column_hidden": cards.count(52),
                "takes_reserve": k < 3 and bool(table.reserve),
                "row": row,
                "covered_by": len(cards[row + 1 :]),
                "ends_column": cards[-1] == card,
                "on_target": under == target != 52,
                "on_hidden": row > 0 and under == 52,
                "on_table": row == 0,
                "target_above": target != 52 and target in cards[row:],
                "target_below": target != 52 and target in cards[:row],
            }
        graph["cards"].append([facts.get(name, 0) for name in CARD_FACT_NAMES])
        graph["column"].append(k)
        graph["neighbours"].append([under, over, target, follower])
    mask = np.isin(np.arange(365), table.legal_actions())
    return {key: np.array(part, np.int8) for key, part in graph.items()} | {"action_mask": mask}


@given(tables(), seeds)
def test_the_graph_says_where_each_card_is_and_shows_no_hidden_one(table, seed):
    game, expected = game_of(table), plain_graph(table)
    np.testing.assert_equal(card_graph(game.observation(), rules=table.rules), expected)
    batch = card_graph(Games.of([game, game]).views())
    np.testing.assert_equal({key: part[1] for key, part in batch.items()}, expected)
    if not game.is_over:
        env = gym.make("ScorpionCards-v0", rules=table.rules, open_cards=seed % 2 == 0, render_mode="ansi")
        shown, _ = env.reset(options={"game": with_hidden_cards_permuted(game, seed)})
        np.testing.assert_equal(shown, expected)
        assert shown in env.observation_space


def test_the_names_of_version_1_never_change():
    assert " ".join(CARD_FACT_NAMES) == (
        "rank unseen lifted undealt gaps face_up column_hidden takes_reserve row covered_by ends_column "
        "on_target on_hidden on_table target_above target_below"
    )
    with pytest.raises(InputError, match="no version 2"):
        card_graph(Game.deal(0).observation(), version=2)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_the_env_passes_the_checker():
    check_env(gym.make("ScorpionCards-v0").unwrapped, skip_render_check=True)
    with pytest.raises(InputError, match="tableau"):
        MoveFeatures(gym.make("ScorpionCards-v0"))


@pytest.mark.parametrize(
    ("mode", "rules"), list(zip(AutoresetMode, ["scorpion", "wasp", "scorpion-ii"], strict=True))
)
def test_the_batch_is_scorpion_seen_as_graphs(mode, rules):
    shared = {"num_envs": 5, "max_episode_steps": 20, "rules": rules, "hidden_info": True}
    ours = gym.make_vec("ScorpionCards-v0", autoreset_mode=mode, threads=2, **shared)
    plain = gym.make_vec("Scorpion-v0", autoreset_mode=mode, **shared)
    sync = gym.make_vec(
        "ScorpionCards-v0", vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **shared
    )
    assert ours.observation_space == sync.observation_space
    rng, steps = np.random.default_rng(0), [envs.reset(seed=[3, 4, 5, 6, 7]) for envs in (ours, plain, sync)]
    for _ in range(50):
        np.testing.assert_equal(steps[0][0], card_graph(steps[1][0], rules=Rules.from_text(rules)))
        for key, part in steps[2][-1].items():
            np.testing.assert_equal(
                *(list(one) if key == "final_obs" else one for one in (steps[0][-1][key], part))
            )
        np.testing.assert_equal(steps[0][:-1], steps[2][:-1])
        ours = pickle.loads(pickle.dumps(ours))
        if (
            mode == AutoresetMode.DISABLED
            and len(steps[0]) == 5
            and (done := steps[0][2] | steps[0][3]).any()
        ):
            steps = [envs.reset(options={"reset_mask": done}) for envs in (ours, plain, sync)]
        else:
            actions = random_actions(steps[0][0]["action_mask"], rng)
            steps = [envs.step(actions) for envs in (ours, plain, sync)]


def test_graphs_that_were_handed_out_are_never_written_again():
    envs, rng = gym.make_vec("ScorpionCards-v0", 1500), np.random.default_rng(0)
    held = [envs.reset(seed=0)[0]]
    copies = copy.deepcopy(held)
    for _ in range(6):
        held.append(envs.step(random_actions(held[-1]["action_mask"], rng))[0])
        copies.append(copy.deepcopy(held[-1]))
    for shown, kept in zip(held, copies, strict=True):
        assert all(np.array_equal(shown[key], kept[key]) for key in kept)


@pytest.mark.parametrize("name", ["Scorpion-v0", "ScorpionCards-v0"])
def test_hidden_cards_are_in_the_info_only_on_request(name):
    assert "hidden_cards" not in gym.make(name).reset(seed=0)[1] | gym.make_vec(name, 2).reset(seed=0)[1]
    env, table, rng = gym.make(name, hidden_info=True), Table.deal(5, Rules()), np.random.default_rng(0)
    info = env.reset(seed=5)[1]
    while table.legal_actions():
        places = {card: [7, slot] for slot, card in enumerate(table.reserve)} | {
            card: [k, row]
            for k, column in enumerate(table.columns)
            for row, (card, up) in enumerate(column)
            if not up
        }
        assert info["hidden_cards"].tolist() == [places.get(card, [-1, -1]) for card in range(52)]
        action = rng.choice(table.legal_actions())
        table, info = table.after(action), env.step(action)[-1]


@given(tables(), orders)
def test_renaming_the_suits_gives_the_renamed_game(table, order):
    def renamed(card):
        return 13 * order[card // 13] + card % 13

    columns = [[(renamed(card), up) for card, up in column] for column in table.columns]
    game, other = game_of(table), game_of(Table(columns, list(map(renamed, table.reserve)), table.rules))
    assert sorted(permute_actions(action, order) for action in game.legal_actions()) == other.legal_actions()
    np.testing.assert_equal(permute_suits(game.observation(), order), other.observation())
    views, others = Games.of([game] * 2).views(), Games.of([other] * 2).views()
    np.testing.assert_equal(permute_suits(card_graph(views), order), card_graph(others))
    offered = permute_suits(move_features(views), order)["actions"]
    assert sorted(offered[0]) == sorted(move_features(others)["actions"][0])
    if not game.is_over:
        env = gym.make("ScorpionOpen-v0", rules=table.rules, hidden_info=True)
        parts = [permute_suits(part, order) for part in env.reset(options={"game": game})]
        np.testing.assert_equal(parts, list(env.reset(options={"game": other})))


@pytest.mark.parametrize(
    "call",
    [
        lambda: permute_actions(3, [0, 1, 2, 2]),
        lambda: permute_actions(3, "CDHS"),
        lambda: permute_actions(365, range(4)),
        lambda: permute_actions(np.ones(365, bool), range(4)),
        lambda: permute_suits([1, 2], range(4)),
        lambda: permute_suits({"tableau": np.full((7, 52), 60)}, range(4)),
        lambda: permute_suits({"completed": np.zeros(5)}, range(4)),
        lambda: permute_suits({"obs": {}}, range(4)),
        lambda: gym.make("Scorpion-v0", hidden_info="no"),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(InputError):
        call()
