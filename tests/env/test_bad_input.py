"""Whatever is passed, the public API raises InputError or works."""

import contextlib

import numpy as np
import pytest

import scorpion_env as env
from scorpion_env import Game, Games, InputError, Replay, Rules, View, Views, kernels, render

ODD = [None, b"{}", 1.5, -1, "", "\0", [None], {}, object(), np.zeros((2, 2)), Rules]
CALLS = {
    **{
        function.__qualname__ + str(place): function
        for place, function in enumerate(
            [
                *(Rules.from_text, Rules.named, Replay.from_json, Replay.from_bytes, Replay.load),
                *(Game.deal, Game.from_text, Game.load, View.from_text, View.load, View.from_observation),
                *(Games.deal, Games.of, Games.concatenate, Views.of, Views.from_observation),
                *(env.solve, env.solve_deals, env.deal_verdicts, env.solver_limit, env.suite),
                *(env.action_mask, env.move_features, env.move_feature_names),
                *(env.action_from_text, env.action_to_text, env.card_from_text, env.decode_action),
                *(render.to_gif, render.to_png, render.to_table, kernels.to_positions, kernels.to_views),
            ]
        )
    },
    "actions": lambda value: Replay(deal=1, actions=value),
    "position": lambda value: Replay(position=value),
    "rules": lambda value: Replay(deal=1, rules=value),
    "save": lambda value: Replay(deal=1).save(value),
    "field": lambda value: Rules(empty_column=value),
    "play": lambda value: Game.deal(1).play(value),
    "step": lambda value: Games.deal([1]).step(value),
    "index": lambda value: Games.deal([1])[value],
}


@pytest.mark.parametrize("name", CALLS)
def test_odd_values_raise_no_other_error(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    refused = len(ODD)
    for value in ODD:
        with contextlib.suppress(InputError):
            CALLS[name](value)
            refused -= 1
    assert refused >= len(ODD) - 2
