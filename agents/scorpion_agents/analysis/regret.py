"""The cost of each move of an endgame, compared with optimal play that sees no hidden card."""

from collections.abc import Iterator
from typing import NamedTuple

from scorpion_env import BestPlay, Replay, View, kernels, solve_view

UNSEEN = 6  # Nearly every view with this many unseen cards is solved in well under a second.


class JudgedMove(NamedTuple):
    """One move, compared with optimal play.

    Attributes:
        index_in_game: The index of the move, from 0.
        best: The result of the exact search on the view before the move.
        after: The lower and upper bounds on the chance of winning after the move.
    """

    index_in_game: int
    best: BestPlay
    after: tuple[float, float]

    @property
    def cost(self) -> tuple[float, float]:
        """Return bounds on the chance of winning that the move gave up, over all the view's layouts."""
        return max(self.best.lower - self.after[1], 0.0), self.best.upper - self.after[0]


def unseen_count(view: View) -> int:
    return kernels.unseen_count(kernels.to_positions(view)[0])


def judge_moves(replay: Replay, count: int, unseen: int, max_positions: int) -> Iterator[JudgedMove]:
    """Judge each of the first `count` moves that was made with at most `unseen` unseen cards."""
    game = replay.start()
    solved: dict[tuple[View, int], BestPlay] = {}  # A game that loops repeats the same view and move.
    for index, action in enumerate(replay.actions[:count]):
        view = game.view()
        if unseen_count(view) <= unseen:
            if (view, action) not in solved:
                solved[view, action] = solve_view(view, max_positions=max_positions, actions=[action])
            yield JudgedMove(index, solved[view, action], solved[view, action].moves[action])
        game.play(action)
