"""`champion-v2`: lines scored by an apprentice's values, and raced by its playouts."""

import numpy as np

from scorpion_agents.players.moves import count_cards
from scorpion_agents.players.network import Apprentice
from scorpion_agents.runs.weights import Weights
from scorpion_agents.search.line_planner import LinePlanner
from scorpion_agents.search.lines import Line, action_table
from scorpion_agents.search.value_kernels import mean_value, new_memo, play_lines_on
from scorpion_agents.search.worlds import Belief, Worlds
from scorpion_env import InputError, Rules
from scorpion_env.kernels import Array

_SOLVER_VERSION = 2
_FEW_UNSEEN = 6  # so late, the values are as good as playouts
_SCOUTS, _FEWEST_SCOUTS = 1 / 5, 8  # of the samples, to find the lines that are worth a race
_FIRST_ROUND, _GROWTH = 24, 1.5  # worlds
_DOUBT = 24  # a line's own score weighs as much as playouts in so many worlds
_HOPELESS = 1.3  # standard errors behind the best
_NEGLIGIBLE = 0.002


class ChampionV2(LinePlanner):
    _MARGIN, _CLOSE, _MOST_PLAYED_OUT = 14.0, 0.06, 8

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
        reveals: int,
        values: bool,
    ) -> None:
        if weights.network != "apprentice":
            raise InputError(
                f"champion-v2 needs an apprentice's values, which a {weights.network!r} network lacks; "
                "champion-v1 takes a move network"
            )
        guide = Apprentice(weights, any_rules)
        self._network, self._memo, self._values = guide.network, new_memo(), values
        self._reveals = reveals if playouts else 0
        scouts = max(round(_SCOUTS * samples), min(samples, _FEWEST_SCOUTS))
        self._scouts = Belief(scouts, positions, _SOLVER_VERSION)
        super().__init__(guide, trust, Belief(samples, positions, _SOLVER_VERSION), lines)

    def reset(self, *, seed: int, rules: Rules) -> None:
        super().reset(seed=seed, rules=rules)
        # Other worlds than the race's, where a line that was lucky here would be lucky again.
        self._scouts.reset(self._seed ^ 1)
        self._memo = new_memo()  # a view's hash leaves its rules out

    def _plays_out(self, view: Array) -> bool:
        return self._reveals > 0 and count_cards(view)[1] > _FEW_UNSEEN

    def _appraise(self, worlds: Worlds, action: int) -> float:
        return mean_value(self._network, *worlds, action, self._memo) if self._values else 1.0

    def _search(self, view: Array) -> list[Line]:
        scouted = self._candidates(view, self._scouts, self._CLOSE) if self._plays_out(view) else []
        return scouted or super()._search(view)

    def _counted(self, line: Line, worlds: Worlds) -> int:
        return min(max(round(line.score * worlds.total), 0), len(line.kept))

    def _shortfalls(self, view: Array, lines: list[Line]) -> Array:
        """All lines meet the same worlds, and one that can hardly prove better than the best drops out."""
        worlds, actions = self._belief.update(view), action_table(lines)
        priors = np.array([line.score for line in lines])
        values = np.zeros((worlds.total, len(lines)))
        behind: Array = priors.max() - priors
        played, racing = 0, np.arange(len(lines))
        while played < worlds.total and len(racing) > 1:
            start, played = played, min(max(round(_GROWTH * played), _FIRST_ROUND), worlds.total)
            new, solver = np.empty((played - start, len(racing))), self._belief.solver
            part = worlds.records[start:played]
            play_lines_on(self._network, part, actions[racing], self._reveals, self._memo, solver, new)
            values[start:played, racing] = new if self._values else new > 0
            seen, weight = values[:played, racing], played + _DOUBT
            scores = (_DOUBT * priors[racing] + seen.sum(axis=0)) / weight
            best = int(scores.argmax())
            behind[racing] = scores[best] - scores + 1e-9
            behind[racing[best]] = 0
            # A layout that tells two lines apart may be yet to come, so the spread is never taken for none.
            error = np.sqrt(played * (seen - seen[:, [best]]).var(axis=0) + 0.25) / weight
            hopeful = behind[racing] + _NEGLIGIBLE < _HOPELESS * error
            hopeful[best] = True
            racing = racing[hopeful]
        return behind
