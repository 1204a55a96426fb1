"""The heuristic, improved by playing its best few moves out over sampled layouts."""

import numpy as np

from scorpion_agents.players.heuristic import HeuristicPlayer, award_points
from scorpion_agents.players.player import Player
from scorpion_env import Rules, kernels
from scorpion_env.kernels import MAX_MOVES, POSITION, Array, Record, kernel, local, record

# These are `rollout-v1`, and the last two `pomcp-v1` too.
_CANDIDATES = 3
_MARGIN = 60  # a move this many points behind the best is not played out
_TRUST = 0.004  # the share of playouts that one point is worth
_DRAWS_A_SAMPLE = 20
_PLAYOUT_LIMIT = 100

_MOVES = record(("actions", np.int16, MAX_MOVES), ("points", np.float64, MAX_MOVES))


@kernel
def wins_playout(world: Record, action: int) -> bool:
    """Play the action, then the heuristic, which sees only what a player would in this world."""
    game, view, moves = local(POSITION), local(POSITION), local(_MOVES)
    kernels.copy(game, world)
    for _ in range(_PLAYOUT_LIMIT):
        kernels.play(game, action)
        count = kernels.list_moves(game, moves.actions)
        if count == 0 or kernels.is_deadlocked(game):
            break
        best = 0
        if count > 1:
            kernels.copy(view, game)
            kernels.hide(view)
            award_points(view, moves.actions, count, moves.points)
            for index in range(count):
                best = index if moves.points[index] > moves.points[best] else best
        action = int(moves.actions[best])
    return kernels.is_won(game)


@kernel
def draw_open_layout(world: Record, view: Record, stream: Array) -> bool:
    """Draw a layout that is not deadlocked, and say whether one came up soon enough."""
    for _ in range(_DRAWS_A_SAMPLE):
        kernels.sample(world, view, stream)
        if not kernels.is_deadlocked(world):
            return True
    return False


@kernel
def _play_out(view: Array, stream: Array, actions: Array, wins: Array) -> None:
    world = local(POSITION)
    if draw_open_layout(world, view[0], stream):
        for index in range(len(actions)):
            wins[index] += wins_playout(world, actions[index])


class RolloutPlayer(Player):
    def __init__(self, samples: int) -> None:
        self._samples, self._guide = samples, HeuristicPlayer()
        super().__init__()

    def reset(self, *, seed: int, rules: Rules) -> None:
        super().reset(seed=seed, rules=rules)
        self._stream = kernels.new_stream(self._seed)

    def score(self, view: Array) -> tuple[Array, Array]:
        actions, points = self._guide.score(view)
        order = np.argsort(-points, kind="stable")[:_CANDIDATES]
        tried = order[points[order] > points.max(initial=-np.inf) - _MARGIN]
        scores = _TRUST * points
        if len(tried) > 1:
            wins, candidates = np.zeros(len(tried), np.int64), actions[tried].astype(np.int64)
            for sample in range(self._samples):
                if sample == self._samples // 4 + 1 and wins.argmax() == 0 and wins.min() == wins.max():
                    break  # nothing tells these moves apart, so save the samples
                _play_out(view, self._stream, candidates, wins)
            scores[tried] += wins / self._samples
        return actions, scores
