"""`card_rows`, the network of `ppo-tableau`, and its policy for MaskablePPO."""

import ast
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from sb3_contrib import MaskablePPO

from scorpion_agents import evaluate, tableau
from scorpion_agents.sb3 import ScorpionVecEnv, TableauPolicy
from scorpion_agents.tableau import CARD_FEATURES, TableauNetwork, card_rows
from scorpion_env import CARD_FACT_NAMES, DEAL, Game, Games, InputError, Rules, card_graph, solve
from tests.support import WINNABLE_DEAL, all_rules, seeds


def inputs(views):
    observation = {key: torch.tensor(part) for key, part in views.observation().items()}
    return observation, torch.tensor(views.action_mask())


def random_views(rules, seed, count=24):
    rng, games = np.random.default_rng(seed), []
    for deal in range(count):
        games.append(game := Game.deal(deal, rules=rules))
        for _ in range(rng.integers(30)):
            if not game.is_over:
                game.play(rng.choice(game.legal_actions()))
    return Games.of(games).views()


def winning_views(rules):
    """Return every position of a won game, because random play seldom finishes a suit."""
    deal = next(deal for deal in range(WINNABLE_DEAL, 999) if solve(Game.deal(deal, rules=rules)).actions)
    game = Game.deal(deal, rules=rules)
    games = [game.copy()]
    for action in solve(game).actions:
        game.play(action)
        games.append(game.copy())
    return Games.of(games).views()


def network(**sizes):
    torch.manual_seed(0)
    return TableauNetwork(**sizes).eval()


def check_against_the_card_graph(views):
    cards, graph = card_rows(inputs(views)[0]), card_graph(views)
    fact = dict(zip(CARD_FACT_NAMES, np.moveaxis(graph["cards"], 2, 0), strict=True))
    in_play = fact["lifted"] == 0
    assert np.array_equal(cards.column, graph["column"])
    assert np.array_equal(cards.row, fact["row"])
    assert np.array_equal(cards.neighbours[in_play], graph["neighbours"][in_play])
    assert (cards.neighbours[~in_play] == 52).all()
    unseen = np.pad(fact["unseen"], [(0, 0), (0, 1)])
    expected = [
        fact["face_up"],
        fact["unseen"],
        fact["rank"] == 12,
        fact["rank"] == views.rules.lowest_rank,
        fact["rank"] / 12,
        *(fact[name] for name in ("ends_column", "on_hidden", "on_table", "on_target")),
        fact["target_above"],
        fact["target_below"],
        *(np.take_along_axis(unseen, graph["neighbours"][..., link], 1) for link in (2, 3)),
        fact["column_hidden"] / 3,
        fact["undealt"],
        fact["takes_reserve"],
    ]
    assert cards.features.shape == (len(views), 52, CARD_FEATURES)
    assert np.allclose(cards.features[in_play], np.stack(expected, 2)[in_play])


@settings(max_examples=25)
@given(all_rules, seeds)
def test_the_rows_agree_with_the_card_graph_without_being_told_the_rules(rules, seed):
    check_against_the_card_graph(random_views(rules, seed))


@pytest.mark.parametrize("rules", ["scorpion", "scorpion-tiny", "scorpion-small,lift_suits=false"])
def test_finished_suits_and_the_won_position_are_read(rules):
    views = winning_views(Rules.from_text(rules))
    check_against_the_card_graph(views)
    for batch in (views, views[-1:]):
        assert all(output.isfinite().all() for output in network()(*inputs(batch)))


def test_a_position_gets_the_same_outputs_in_any_batch():
    views, module = random_views(Rules(), 0), network()
    logits, values = module(*inputs(views))
    assert len(logits[inputs(views)[1]].unique()) > len(views)
    for index in range(len(views)):
        alone = module(*inputs(views[index : index + 1]))
        torch.testing.assert_close(alone, (logits[index : index + 1], values[index : index + 1]))


def test_renaming_the_suits_renames_the_moves():
    (observation, mask), module = inputs(random_views(Rules(), 1)), network()
    cells = observation["tableau"]
    renamed = observation | {
        "tableau": ((cells + 13) % 52).where(cells < 52, cells),
        "completed": observation["completed"].roll(1, 1),
    }

    def rename(actions):
        return torch.cat([actions[:, :DEAL].roll(13 * 7, 1), actions[:, DEAL:]], 1)

    logits, values = module(observation, mask)
    torch.testing.assert_close(module(renamed, rename(mask)), (rename(logits), values))


def exported(module, example):
    batch = torch.export.Dim("batch")
    shapes = ({key: {0: batch} for key in example[0]}, {0: batch})
    return torch.export.export(module, example, dynamic_shapes=shapes).module()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "convert",
    [exported, torch.jit.trace, lambda module, _: torch.compile(module, backend="aot_eager", fullgraph=True)],
    ids=["export", "trace", "compile"],
)
def test_a_converted_network_scores_other_positions_the_same(convert):
    module = network(depth=2)
    converted = convert(module, inputs(random_views(Rules(), 2)))
    for rules, count in (("scorpion", 24), ("scorpion-small", 24), ("wasp", 7)):
        other = inputs(random_views(Rules.from_text(rules), 3, count))
        torch.testing.assert_close(converted(*other), module(*other))


def test_the_file_can_be_copied_because_it_imports_nothing_of_ours():
    imports = [
        getattr(node, "module", None) or node.names[0].name
        for node in ast.walk(ast.parse(Path(tableau.__file__).read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    assert {name.partition(".")[0] for name in imports} == {"collections", "typing", "torch"}


@pytest.mark.parametrize("sizes", [{"width": 30}, {"width": 0}, {"depth": -1}])
def test_impossible_sizes_are_refused(sizes):
    with pytest.raises(ValueError, match="multiple of 4"):
        TableauNetwork(**sizes)


@pytest.mark.filterwarnings("ignore:.*step limit")
def test_a_model_trained_on_a_small_deck_is_saved_and_plays_the_full_one(tmp_path):
    envs = ScorpionVecEnv(8, rules="scorpion-tiny", deals="winnable")
    options = {"network_kwargs": {"width": 8, "depth": 1}}
    model = MaskablePPO(TableauPolicy, envs, n_steps=8, n_epochs=1, policy_kwargs=options, seed=0).learn(64)
    assert len(model.policy.network.layers) == 1
    model.save(tmp_path / "model.zip")
    played = [evaluate(agent, deals=range(10)).to_frame() for agent in (model, tmp_path / "model.zip")]
    assert list(played[0]["moves"]) == list(played[1]["moves"])
    assert played[0]["steps"].min() > 0


def test_the_policy_refuses_another_network_and_another_env():
    with pytest.raises(InputError, match="use NetworkPolicy"):
        MaskablePPO(TableauPolicy, ScorpionVecEnv(2), policy_kwargs={"network_class": torch.nn.Linear})
    with pytest.raises(InputError, match="reads Scorpion-v0"):
        MaskablePPO(TableauPolicy, ScorpionVecEnv(2, env_id="ScorpionCards-v0"))
