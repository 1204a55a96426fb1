"""What each move of an endgame cost, against the best honest play."""

from collections.abc import Iterator
from typing import NamedTuple

from scorpion_env import BestPlay, Replay, View, kernels, solve_view

UNSEEN = 6  # cards; nearly every such view is settled in well under a second


class Judged(NamedTuple):
    index_in_game: int
    best: BestPlay  # of the view before the move
    after: tuple[float, float]  # bounds on the chance of winning that the move leaves

    @property
    def cost(self) -> tuple[float, float]:
        """Bounds on the chance of winning that the move gave up, over all the view's layouts."""
        return max(self.best.lower - self.after[1], 0.0), self.best.upper - self.after[0]


def unseen_count(view: View) -> int:
    return kernels.unseen_count(kernels.to_positions(view)[0])


def judge_moves(replay: Replay, count: int, unseen: int, max_positions: int) -> Iterator[Judged]:
    """Those of the first `count` moves that were made with at most `unseen` cards unseen."""
    game, solved = replay.start(), dict[tuple[View, int], BestPlay]()  # a game may go round in circles
    for index, action in enumerate(replay.actions[:count]):
        view = game.view()
        if unseen_count(view) <= unseen:
            if (view, action) not in solved:
                solved[view, action] = solve_view(view, max_positions=max_positions, actions=[action])
            yield Judged(index, solved[view, action], solved[view, action].moves[action])
        game.play(action)
