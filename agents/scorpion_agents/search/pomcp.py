"""POMCP: Silver and Veness, "Monte-Carlo Planning in Large POMDPs", 2010, with the heuristic's rollouts.

A node is a history of actions and views. Any layout of a view is as likely as another, so each simulation
draws one directly, in place of the paper's particles, and each move starts a new tree.
"""

import numpy as np

from scorpion_agents.players.heuristic import HeuristicPlayer, award_points
from scorpion_agents.players.player import Player
from scorpion_agents.search.rollout import draw_open_layout, wins_playout
from scorpion_env import Rules, kernels
from scorpion_env.kernels import MAX_MOVES, POSITION, Array, Record, kernel, local, record

# These are `pomcp-v1`.
_PRIOR_VISITS = 10  # the paper's N_init
_POINTLESS = 150  # a move so many points behind the heuristic's best starts with lost visits
_DEEPEST = 100
_EDGES_A_SIMULATION = 16

_NONE = -1
_NODE = record(("view_hash", np.int64), ("sibling", np.int64), ("first_edge", np.int64), ("edges", np.int64))
_EDGE = record(("action", np.int64), ("child", np.int64), ("visits", np.int64), ("wins", np.int64))
_SCRATCH = record(
    ("actions", np.int16, MAX_MOVES), ("points", np.float64, MAX_MOVES), ("path", np.int64, _DEEPEST)
)


@kernel
def _expand(node: Record, view: Record, edges: Array, used: int) -> int:
    """Give the node its edges from `used` on, and return the heuristic's move, or -1 if there is none."""
    moves, best = local(_SCRATCH), 0
    count = kernels.list_moves(view, moves.actions)
    award_points(view, moves.actions, count, moves.points)
    for index in range(count):
        best = index if moves.points[index] > moves.points[best] else best
    node.first_edge, node.edges = used, count
    for index in range(count):
        edge, pointless = edges[used + index], moves.points[index] < moves.points[best] - _POINTLESS
        edge.action, edge.child = moves.actions[index], _NONE
        edge.visits, edge.wins = _PRIOR_VISITS * (index == best or pointless), _PRIOR_VISITS * (index == best)
    return int(moves.actions[best]) if count else _NONE


@kernel
def _upper_confidence_edge(node: Record, edges: Array, exploration: float) -> int:
    visits, best, best_bound = 0, _NONE, -1.0
    for index in range(node.first_edge, node.first_edge + node.edges):
        if edges[index].visits == 0:
            return index
        visits += edges[index].visits
    spread = np.log(visits)
    for index in range(node.first_edge, node.first_edge + node.edges):
        edge = edges[index]
        bound = edge.wins / edge.visits + exploration * np.sqrt(spread / edge.visits)
        if bound > best_bound:
            best, best_bound = index, bound
    return best


@kernel
def _search(root: Array, stream: Array, nodes: Array, edges: Array, exploration: float) -> None:
    """One simulation for each node but the first. The root's edges come first."""
    game, view, path = local(POSITION), local(POSITION), local(_SCRATCH).path
    _expand(nodes[0], root[0], edges, 0)
    used = nodes[0].edges
    for spare in range(1, len(nodes)):
        if not draw_open_layout(game, root[0], stream):
            continue
        here, depth, won = 0, 0, False
        while here != _NONE and depth < _DEEPEST:
            path[depth] = _upper_confidence_edge(nodes[here], edges, exploration)
            edge, depth = edges[path[depth]], depth + 1
            kernels.play(game, edge.action)
            won = kernels.is_won(game)
            if won or kernels.is_deadlocked(game):
                break
            kernels.copy(view, game)
            kernels.hide(view)
            view_hash, here = kernels.hash_position(view), edge.child
            while here != _NONE and nodes[here].view_hash != view_hash:
                here = nodes[here].sibling
            if here == _NONE:
                action = _expand(nodes[spare], view, edges, used)
                if action != _NONE and used + nodes[spare].edges + MAX_MOVES <= len(edges):
                    nodes[spare].view_hash, nodes[spare].sibling, edge.child = view_hash, edge.child, spare
                    used += nodes[spare].edges
                won = action != _NONE and wins_playout(game, action)
        for index in path[:depth]:
            edges[index].visits += 1
            edges[index].wins += won


class Pomcp(Player):
    def __init__(self, simulations: int, exploration: float) -> None:
        self._simulations, self._exploration, self._guide = simulations, exploration, HeuristicPlayer()
        super().__init__()

    def reset(self, *, seed: int, rules: Rules) -> None:
        super().reset(seed=seed, rules=rules)
        self._stream = kernels.new_stream(self._seed)

    def score(self, view: Array) -> tuple[Array, Array]:
        actions, points = self._guide.score(view)
        if len(actions) < 2:
            return actions, points
        nodes = np.empty(self._simulations + 1, _NODE)
        edges = np.empty(_EDGES_A_SIMULATION * self._simulations + 2 * MAX_MOVES, _EDGE)
        _search(view, self._stream, nodes, edges, self._exploration)
        root = edges[: len(actions)]
        return actions, root["wins"] / np.maximum(root["visits"], _PRIOR_VISITS)
