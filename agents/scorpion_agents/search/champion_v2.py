"""`champion-v2`: lines scored by an apprentice's values, and raced by its playouts."""

import functools

import numpy as np

from scorpion_agents.players.moves import count_cards
from scorpion_agents.players.network import Apprentice
from scorpion_agents.runs.weights import Weights
from scorpion_agents.search.line_planner import LinePlanner
from scorpion_agents.search.lines import Line, action_table
from scorpion_agents.search.race import race
from scorpion_agents.search.value_kernels import mean_value, new_memo, play_lines_on
from scorpion_agents.search.worlds import Belief, Worlds, count_layouts
from scorpion_env import InputError, Rules
from scorpion_env.kernels import Array

_SOLVER_VERSION = 2
_FEW_UNSEEN = 4  # so late, the values are as good as playouts
_FEWEST_SCOUTS = 8
_STEADY_SCOUTS = 80  # the votes of fewer are mostly luck, so the network's advice must weigh more
_DRAWS_A_LAYOUT = 3  # a race in few layouts has soon met them all


class ChampionV2(LinePlanner):
    """Its belief holds the scouts, which find the lines. A race there would repeat their luck."""

    _MARGIN, _CLOSE, _MOST_PLAYED_OUT = 24.0, 0.08, 40

    def __init__(
        self,
        weights: Weights,
        *,
        any_rules: bool,
        trust: float,
        samples: int,
        positions: int,
        lines: int,
        playouts: bool,
        scouts: float,
        reveals: int,
        values: bool,
    ) -> None:
        if weights.network != "apprentice":
            raise InputError(
                f"champion-v2 needs an apprentice's values, which a {weights.network!r} network lacks; "
                "champion-v1 takes a move network"
            )
        guide = Apprentice(weights, any_rules)
        self._network, self._values, self._samples = guide.network, values, samples
        self._reveals = reveals if playouts else 0
        held = max(round(scouts * samples), min(samples, _FEWEST_SCOUTS))
        trust *= max(_STEADY_SCOUTS / held, 1)
        super().__init__(guide, trust, Belief(held, positions, _SOLVER_VERSION), lines)

    def reset(self, *, seed: int, rules: Rules) -> None:
        super().reset(seed=seed, rules=rules)
        self._memo = new_memo()  # a view's hash leaves its rules out

    def _plays_out(self, view: Array) -> bool:
        return self._reveals > 0 and count_cards(view)[1] > _FEW_UNSEEN

    def _appraise(self, worlds: Worlds, action: int) -> float:
        return mean_value(self._network, *worlds, action, self._memo) if self._values else 1.0

    def _counted(self, line: Line, worlds: Worlds) -> int:
        return min(max(round(line.score * worlds.total), 0), len(line.kept))

    def _shortfalls(self, view: Array, lines: list[Line]) -> Array:
        actions, solver = action_table(lines), self._belief.solver

        def play_out(worlds: Array, racing: Array, deep: bool) -> Array:
            values, reveals = np.empty((len(worlds), len(racing))), self._reveals if deep else 1
            play_lines_on(self._network, worlds, actions[racing], reveals, self._memo, solver, values)
            return values if self._values else np.sign(values)

        priors = np.array([line.score for line in lines])
        samples = min(self._samples, _DRAWS_A_LAYOUT * count_layouts(view))
        return race(priors, samples, functools.partial(self._belief.draw, view), play_out)
