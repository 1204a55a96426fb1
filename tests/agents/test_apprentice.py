"""Training an apprentice, checking its values, and using it in the champion's search."""

import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import torch

from scorpion_agents import analyse, bench, evaluate, hint, load_agent, load_results, train
from scorpion_agents.policies.networks import network_player
from scorpion_agents.policies.search.belief_kernels import LAYOUT, solve_layout
from scorpion_agents.policies.search.playouts import best_move, new_cache, play_out_lines
from scorpion_agents.policies.weights import Weights
from scorpion_agents.training.apprentice.network import ApprenticeNetwork
from scorpion_agents.training.apprentice.self_play import Job, play_games
from scorpion_env import Game, Games, InputError, Replay, Rules, kernels, suite
from tests.support import SAMPLES, random_game, with_hidden_cards_permuted, write

SMALL = """
network = "apprentice"
layers = [16, 8]
jobs = 2
games = 8
batch_size = 64
validation_deals = 100
"""
WINNABLE = suite("validation-winnable")


def trained(out, steps=1500, **changes):
    write("small.toml", SMALL)
    return train("small.toml", out, steps=steps, **changes)


def scores(run):
    return load_agent(f"{run},latest=true").scores(Games.deal(range(20)).views()).tobytes()


@pytest.mark.slow
def test_the_command_learns_to_beat_random_twice_over(scorpion):
    write("quick.toml", SMALL + "learning_rate = 0.005")
    assert scorpion("train", "quick.toml", "--steps", 40_000, "--out", "run").code == 0
    random, learnt = bench(["random", "./run"], deals=WINNABLE[:300])
    assert learnt["wins"] > 2 * random["wins"]


@pytest.mark.slow
def test_neither_workers_nor_a_stop_change_the_weights(scorpion):
    def interrupt(_, done, *__):
        if done:
            signal.raise_signal(signal.SIGINT)

    trained("plain")
    trained("spread", workers=2)
    trained("other", seed=1)
    with pytest.raises(KeyboardInterrupt):
        trained("stopped", on_progress=interrupt)
    assert scores("stopped") != scores("plain")
    assert len(trained("stopped")) == 1
    assert scores("plain") == scores("spread") == scores("stopped") != scores("other")


@pytest.mark.slow
def test_a_killed_run_goes_on_from_its_last_checkpoint(scorpion):
    def die_after_a_validation(_title, _done, _total, note):
        if "validation" in note:
            raise SystemExit

    trained("whole", validate_every=600)
    with pytest.raises(SystemExit):
        trained("killed", validate_every=600, on_progress=die_after_a_validation)
    trained("killed", validate_every=600)
    assert scores("killed") == scores("whole")


@pytest.mark.parametrize("changes", [{"rules": "wasp"}, {"deals": 5}, {"channels": 0}, {"layouts": 4}])
def test_it_trains_under_other_rules_and_on_fixed_deals(scorpion, changes):
    (row,) = trained("run", 1, validation_deals=10, **changes)
    assert row["steps"] > 0
    assert ("share_of_trained_on" in row) == ("deals" in changes)


def test_what_cannot_be_trained_is_refused(scorpion):
    write("small.toml", SMALL)
    write("lost.txt", "1\n")
    with pytest.raises(InputError, match="too few of these deals"):
        trained("lost", deals=Path("lost.txt"))
    with pytest.raises(InputError, match="channels"):
        trained("a", channels=20)
    with pytest.raises(InputError, match="gamma"):
        trained("a", gamma=0.5)
    assert scorpion("train", "ppo", "--out", "b", "--workers", 2).refuses("takes one core")
    assert scorpion("train", "small.toml", "--out", "c", "--seeds", 2, "--scheduler", "x").code == 2


def player_of(network):
    return network_player(Weights("apprentice", Rules(), network.playing_tensors(), {}))


def lessons_of(network, deals, games=1, layouts=1):
    return play_games(Job(player_of(network).network, Rules(), np.array(deals), games, layouts, 0.8, (0,)))[0]


@pytest.mark.parametrize("deal", WINNABLE[:3])
@pytest.mark.slow
def test_with_many_layouts_a_move_is_labelled_with_its_risk(deal):
    torch.manual_seed(0)
    views, lessons = Games.deal([deal]).views(), lessons_of(ApprenticeNetwork(0, [4]), [deal], layouts=1000)
    (batch,) = lessons.batches(np.array([0]), 1)
    risks = views.move_risks(np.random.default_rng(0), samples=1000)[views.action_mask()]
    np.testing.assert_allclose(np.sort(batch.winnable), np.sort(1 - risks), atol=0.08)


def test_the_gradient_for_the_cycles_is_their_slope():
    torch.manual_seed(0)
    network = ApprenticeNetwork(32, [4])
    lessons = lessons_of(network, WINNABLE[:9], games=4)
    (batch,) = lessons.batches(np.arange(len(lessons.steps)), 1000)
    logs, mix = network.cycles.logs, torch.randn(2, len(batch.view_index), 32)

    def total():
        return (torch.stack(network.cycles(batch.move_cycles, 2)) * mix).sum()

    total().backward()
    for step in 1e-4 * torch.randn(3, *logs.shape):
        logs.data += step
        high = total().item()
        logs.data -= 2 * step
        low = total().item()
        logs.data += step
        assert (high - low) / 2 == pytest.approx((logs.grad * step).sum().item(), rel=0.02)


def test_the_kernels_compute_what_torch_does():
    torch.manual_seed(0)
    network, views = ApprenticeNetwork(32, [12, 7, 5]), Games.deal([5]).views()
    lessons = lessons_of(network, [5])
    network.outlook.fit_inputs(len(lessons.steps), lessons.view_indices, lessons.view_values)
    player, (batch,) = player_of(network), lessons.batches(np.array([0]), 1)
    moves, _, value = network(batch)
    ours = player.scores(views)[views.action_mask()]
    np.testing.assert_allclose(np.sort(ours), np.sort(moves.detach()), atol=1e-4)
    np.testing.assert_allclose(player.values(views), value.detach().sigmoid(), atol=1e-5)
    assert sorted(batch.winnable) == sorted(Games.deal([5]).move_verdicts()[views.action_mask()])


@pytest.mark.slow
def test_the_values_of_openings_are_calibrated():
    deals = WINNABLE[:3000]
    values = load_agent("apprentice").values(Games.deal(deals).views())
    won = evaluate("apprentice", deals=deals).won
    for third in np.array_split(values.argsort(), 3):
        assert won[third].mean() == pytest.approx(values[third].mean(), abs=0.05)
    assert won[values > np.median(values)].mean() > won[values <= np.median(values)].mean() + 0.1


def test_values_take_views_alone():
    agent = load_agent("apprentice")
    assert agent.values(Games.of([Game.from_text(":\n" * 7)]).views()).tolist() == [1]
    assert agent.values(Games.deal([0])[:0].views()).shape == (0,)
    with pytest.raises(InputError, match="takes Views"):
        agent.values(Games.deal([0]))
    with pytest.raises(InputError, match="trained under scorpion"):
        agent.values(Games.deal([0], rules=Rules.named("wasp")).views())


def test_the_champions_playouts_and_values_are_the_apprentices_whatever_is_hidden():
    agent, layouts = load_agent("apprentice"), np.zeros(1, LAYOUT)
    solver, value, valued = kernels.new_solver(500, max_moves=128), np.empty((1, 1)), 0
    for game in (random_game(seed, moves=seed % 12) for seed in range(100)):
        views = Games.of([game]).views()
        for twin in (game, with_hidden_cards_permuted(game, 0)) if not game.is_over else ():
            layouts["position"] = kernels.to_positions(twin)
            (expected,) = agent.scores(views)
            assert expected[best_move(agent.network, layouts["position"][0], new_cache())] == expected.max()
            if solve_layout(layouts[0], solver) == 1:
                play_out_lines(agent.network, layouts, np.full((1, 1), -1), 0, new_cache(), solver, value)
                assert value[0] == pytest.approx(agent.values(views))
                valued += 1
    assert valued > 5


@pytest.mark.slow
def test_a_champion_searches_with_a_users_network(scorpion):
    shutil.copytree(SAMPLES / "run-v2-apprentice", "mine")
    shutil.copytree(SAMPLES / "run-v1", "moves")
    ours, theirs = (
        evaluate(f"champion,samples=10{more}", deals=WINNABLE[:4], out=f"results-{len(more)}")
        for more in ("", ",network=mine")
    )
    assert theirs.version.startswith("champion-v3+weights-")
    assert load_results("results-13")[0].version == theirs.version
    assert list(ours.to_frame()["moves"]) != list(theirs.to_frame()["moves"])
    with pytest.raises(InputError, match="needs an apprentice's values"):
        load_agent("champion,network=moves")
    with pytest.raises(InputError, match="trained under scorpion, not scorpion-ii"):
        evaluate("champion,network=mine", deals=[5], rules=Rules.named("scorpion-ii"))


def test_a_stored_apprentice_trains_on(scorpion):
    shutil.copytree(SAMPLES / "run-v2-apprentice", "run")
    assert len(train("run/config.toml", "run", steps=2000)) == 2


def test_hints_and_post_mortems_name_their_agent():
    found = hint(Game.deal(5).view())
    assert found.agent == "champion-v3"
    assert all(0 <= move.votes <= move.layouts_kept for move in found.moves)
    played = evaluate("random", deals=WINNABLE[:10])
    lost = played.replay(played.deals[~played.won][0])
    assert analyse(lost, risks=False).agent == "champion-v3"
    assert analyse(Replay(deal=1, actions=[])).agent is None


def test_the_arguments_of_hints_and_post_mortems_take_effect():
    view, replay = Game.deal(5).view(), evaluate("heuristic", deals=[5_000_043]).replay(5_000_043)
    assert hint(view, seed=1) == hint(view, seed=1) != hint(view, seed=2)
    first, second, quick = analyse(replay, seed=1), analyse(replay, seed=2), analyse(replay, risks=False)
    assert first.risks != second.risks and first.move_number == second.move_number
    assert quick.risks == quick.costs == ()
    assert quick.layouts == 256
    with pytest.raises(InputError, match="risks must be True or False"):
        analyse(replay, risks="no")
