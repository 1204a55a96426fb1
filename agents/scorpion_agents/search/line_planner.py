"""The planner, made to commit to one line of play until the next card turns up.

A plain vote lets each layout choose its own later moves, as if the hidden cards were known by then.
But nothing is learnt before the next reveal, so up to there one line must serve every layout.
"""

import math

import numpy as np

from scorpion_agents.players.moves import preview
from scorpion_agents.players.player import Player
from scorpion_agents.search.lines import Line, find_lines
from scorpion_agents.search.planner import Planner
from scorpion_agents.search.worlds import Belief, Worlds
from scorpion_env import Rules
from scorpion_env.kernels import COLUMNS, Array

# These are `champion-v1` and `champion-v2`.
_WIDTH = 6  # moves tried at each step of a line


class LinePlanner(Planner):
    """After each reveal it tries `lines` lines. Subclasses say how the close ones are played out."""

    _MARGIN: float  # only the moves that the guide scores within this of its best are tried
    _CLOSE: float  # lines that score within this of the best are played out
    _MOST_PLAYED_OUT: int

    def __init__(self, guide: Player, trust: float, belief: Belief, lines: int) -> None:
        self._tries = lines
        super().__init__(guide, trust, belief)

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

    def _plays_out(self, view: Array) -> bool:
        raise NotImplementedError

    def _shortfalls(self, view: Array, lines: list[Line]) -> Array:
        """How far each line is behind the best, once they have been played out."""
        raise NotImplementedError

    def _appraise(self, worlds: Worlds, action: int) -> float:
        return 1.0

    def _candidates(self, view: Array, belief: Belief, slack: float) -> list[Line]:
        worlds = belief.update(view)
        if worlds.total < 2:  # nothing is left to guess, so the plain vote is exact
            return []
        first_moves = self._shortlist(view)
        return find_lines(
            view, belief, worlds, first_moves, self._shortlist, self._tries, slack, self._appraise
        )

    def _search(self, view: Array) -> list[Line]:
        return self._candidates(view, self._belief, self._CLOSE if self._plays_out(view) else 0)

    def _make_plan(self, view: Array) -> None:
        self._plan, lines = {}, self._judge(view, self._varied(self._search(view)))
        for action in lines[0].actions if lines else ():
            self._plan[view.tobytes()] = action
            view = preview(view, action).after

    def _rate_moves(self, view: Array, worlds: Worlds) -> dict[int, tuple[float, int]]:
        if worlds.total < 2:
            return super()._rate_moves(view, worlds)
        actions, bonuses = self._bonuses(view)
        rated, lines, tries = {}, [], math.ceil(self._tries / len(actions))
        for action, bonus in zip(actions.tolist(), bonuses.tolist(), strict=True):
            rated[action], first = (bonus, 0), [(-bonus, action)]
            lines += find_lines(view, self._belief, worlds, first, self._shortlist, tries, 0, self._appraise)[
                :1
            ]
        lines.sort(key=lambda line: -line.score)
        best = lines[: self._MOST_PLAYED_OUT]
        judged = lines + self._judge(
            view, [line for line in best if line.score >= best[0].score - self._CLOSE]
        )
        return rated | {line.actions[0]: (line.score, self._counted(line, worlds)) for line in judged}

    def _counted(self, line: Line, worlds: Worlds) -> int:
        return len(line.kept)

    def _judge(self, view: Array, lines: list[Line]) -> list[Line]:
        """Lines that come best first, scored and sorted again after their playouts."""
        if len(lines) < 2 or not self._plays_out(view):
            return lines
        scores = lines[0].score - self._shortfalls(view, lines)
        judged = [line._replace(score=score) for line, score in zip(lines, scores.tolist(), strict=True)]
        return sorted(judged, key=lambda line: -line.score)

    def _shortlist(self, view: Array) -> list[tuple[float, int]]:
        actions, advice = self._guide.score(view)
        # Moves that score exactly alike, such as a King into either of two gaps, are tried once.
        gaps, firsts = np.unique(advice.max() - advice, return_index=True)
        best = zip(gaps[:_WIDTH].tolist(), actions[firsts[:_WIDTH]].tolist(), strict=True)
        return [(self._trust * gap, action) for gap, action in best if gap <= self._MARGIN]

    def _varied(self, lines: list[Line]) -> list[Line]:
        """The best few, with the best line to each reveal ahead of a second to the same one."""
        endings = [line.actions[-1] // COLUMNS for line in lines]
        order = sorted(range(len(lines)), key=lambda index: endings[index] in endings[:index])
        return [lines[index] for index in sorted(order[: self._MOST_PLAYED_OUT])]
