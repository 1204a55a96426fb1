"""`champion-v2`: PIMC over lines, with the apprentice's policy and values, and a race in fresh layouts.

A line scores the share of the layouts that it keeps, times the value of the views that it leads to. A few
layouts propose lines in that way. A race in those would repeat their luck, so fresh ones evaluate the
close lines, by truncated playouts that end in the value network.
"""

import functools
from typing import ClassVar

import numpy as np
from pydantic import Field

from scorpion_agents.policies.apprentice.forward import Network
from scorpion_agents.policies.apprentice.inference import Apprentice
from scorpion_agents.policies.search.belief import Belief, Layouts, count_layouts
from scorpion_agents.policies.search.champion import Champion, ChampionSettings, Evaluator, Tries
from scorpion_agents.policies.search.lines import Line, action_table, unit_value
from scorpion_agents.policies.search.pimc import Guide, Positions, Samples, Trust
from scorpion_agents.policies.search.playouts import mean_value, new_cache, play_out_lines
from scorpion_agents.policies.search.race import race
from scorpion_agents.policies.trained_player import check_has_values
from scorpion_agents.policies.weights import Weights
from scorpion_env.kernels import Array


class ChampionV2Settings(ChampionSettings):
    samples: Samples = 1600  # the most that a race draws
    positions: Positions = 500
    lines: Tries = 120
    trust: Trust = 0.001
    scouts: float = Field(default=0.05, gt=0, le=1)  # the layouts that propose lines, as a share of `samples`
    reveals: int = Field(default=2, ge=1, le=25)  # the length of a deep playout
    values: bool = True  # otherwise a layout that can be won counts as won

    solver_version: ClassVar[int] = 2
    max_gap: ClassVar[float] = 24.0
    race_slack: ClassVar[float] = 0.08
    max_raced: ClassVar[int] = 40
    race_min_hidden: ClassVar[int] = 0
    race_min_unseen: ClassVar[int] = 5  # with fewer, the values are as good as playouts
    min_belief: ClassVar[int] = 8  # layouts that propose lines, however small `scouts` is
    steady_belief: ClassVar[int] = 80  # the votes of fewer are mostly luck, so `trust` grows in proportion
    draws_per_layout: ClassVar[int] = 3  # a race in a view with few layouts has soon met them all


def champion_v2(weights: Weights, settings: ChampionV2Settings) -> Champion:
    check_has_values(weights, "champion-v2")
    apprentice = Apprentice(weights, settings.any_rules)
    size = max(round(settings.scouts * settings.samples), min(settings.samples, settings.min_belief))
    guide = Guide(apprentice, settings.trust * max(settings.steady_belief / size, 1))
    belief = Belief(samples=size, positions=settings.positions, solver_version=settings.solver_version)
    return Champion(guide, belief, functools.partial(_new_evaluator, apprentice.network, settings), settings)


def _new_evaluator(network: Network, settings: ChampionV2Settings) -> Evaluator:
    cache = new_cache()  # one for each deal, since a view's hash leaves its rules out
    return Evaluator(
        functools.partial(_network_value, network=network, cache=cache) if settings.values else unit_value,
        functools.partial(race_in_fresh_layouts, network=network, cache=cache, settings=settings),
    )


def _network_value(layouts: Layouts, action: int, *, network: Network, cache: Array) -> float:
    return mean_value(network, *layouts, action, cache)


def race_in_fresh_layouts(
    view: Array,
    belief: Belief,
    lines: list[Line],
    *,
    network: Network,
    cache: Array,
    settings: ChampionV2Settings,
) -> Array:
    """How far each line is behind the best.

    A line meets few different views one reveal on, so the cache makes such a shallow playout cheap.
    """
    actions = action_table([line.actions for line in lines])

    def play_out(layouts: Array, racing: Array, deep: bool) -> Array:
        values, reveals = np.empty((len(layouts), len(racing))), settings.reveals if deep else 1
        play_out_lines(network, layouts, actions[racing], reveals, cache, belief.solver, values)
        return values if settings.values else np.sign(values)

    return race(
        np.array([line.score for line in lines]),
        draw_fn=functools.partial(belief.draw, view),
        play_out_fn=play_out,
        samples=min(settings.samples, settings.draws_per_layout * count_layouts(view)),
    )
