"""The planner, made to commit to one line of play until the next card turns up.

A plain vote lets each layout choose its own later moves, as if the hidden cards were known by then.
But nothing is learnt before the next reveal, so up to there one line must serve every layout.
"""

import math

import numpy as np

from scorpion_agents.players.moves import count_cards, preview
from scorpion_agents.players.network import network_player
from scorpion_agents.runs.weights import Weights
from scorpion_agents.search.lines import Line, find_lines
from scorpion_agents.search.planner import Planner
from scorpion_agents.search.playout_kernels import FEW_HIDDEN, MAX_LINES
from scorpion_agents.search.playouts import pack_network, shortfalls
from scorpion_agents.search.worlds import Worlds
from scorpion_env import Rules
from scorpion_env.kernels import COLUMNS, Array

# These are `champion-v1`.
_WIDTH = 6  # moves tried at each step of a line
_MARGIN = 10.0  # and only those that the network scores within this of its best
_CLOSE = 0.03  # lines within this share of the worlds of the best are played out


class Champion(Planner):
    """After each reveal it tries `lines` lines. With `playouts`, the network plays the close ones out."""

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
    ) -> None:
        self._tries, self._playouts, self._network = lines, playouts, pack_network(weights)
        super().__init__(network_player(weights, any_rules=any_rules), trust, samples, positions)

    def reset(self, *, seed: int, rules: Rules) -> None:
        super().reset(seed=seed, rules=rules)
        self._plan: dict[bytes, int] = {}  # the move for each view on the chosen line

    def score(self, view: Array) -> tuple[Array, Array]:
        actions, bonuses = self._bonuses(view)
        if len(actions) > 1 and view.tobytes() not in self._plan:
            self._make_plan(view)
        if view.tobytes() not in self._plan:
            return super().score(view)
        return actions, np.where(actions == self._plan[view.tobytes()], 1, bonuses)

    def _make_plan(self, view: Array) -> None:
        self._plan, worlds = {}, self._belief.update(view)
        if worlds.total < 2:  # nothing is left to guess, so the plain vote is exact
            return
        slack = _CLOSE if self._plays_out(view) else 0
        lines = find_lines(
            view, self._belief, worlds, self._shortlist(view), self._shortlist, self._tries, slack
        )
        for action in self._judge(view, worlds, _varied(lines))[0].actions if lines else ():
            self._plan[view.tobytes()] = action
            view = preview(view, action).after

    def _rate_moves(self, view: Array, worlds: Worlds) -> dict[int, tuple[float, int]]:
        if worlds.total < 2:
            return super()._rate_moves(view, worlds)
        actions, bonuses = self._bonuses(view)
        rated, lines, tries = {}, [], math.ceil(self._tries / len(actions))
        for action, bonus in zip(actions.tolist(), bonuses.tolist(), strict=True):
            rated[action] = (bonus, 0)
            lines += find_lines(view, self._belief, worlds, [(-bonus, action)], self._shortlist, tries, 0)[:1]
        lines.sort(key=lambda line: -line.score)
        close = [line for line in lines[:MAX_LINES] if line.score >= lines[0].score - _CLOSE]
        judged = lines + self._judge(view, worlds, close)
        return rated | {line.actions[0]: (line.score, len(line.kept)) for line in judged}

    def _plays_out(self, view: Array) -> bool:
        return self._playouts and count_cards(view)[0] > FEW_HIDDEN + 1

    def _judge(self, view: Array, worlds: Worlds, lines: list[Line]) -> list[Line]:
        """Lines that come best first, scored and sorted again after their playouts."""
        if len(lines) < 2 or not self._plays_out(view):
            return lines
        scores = lines[0].score - shortfalls(lines, self._belief, worlds, self._network)
        judged = [line._replace(score=score) for line, score in zip(lines, scores.tolist(), strict=True)]
        return sorted(judged, key=lambda line: -line.score)

    def _shortlist(self, view: Array) -> list[tuple[float, int]]:
        actions, advice = self._guide.score(view)
        # Moves that score exactly alike, such as a King into either of two gaps, are tried once.
        gaps, firsts = np.unique(advice.max() - advice, return_index=True)
        best = zip(gaps[:_WIDTH].tolist(), actions[firsts[:_WIDTH]].tolist(), strict=True)
        return [(self._trust * gap, action) for gap, action in best if gap <= _MARGIN]


def _varied(lines: list[Line]) -> list[Line]:
    """The best few, with the best line to each reveal ahead of a second to the same one."""
    endings = [line.actions[-1] // COLUMNS for line in lines]
    order = sorted(range(len(lines)), key=lambda index: endings[index] in endings[:index])
    return [lines[index] for index in sorted(order[:MAX_LINES])]
