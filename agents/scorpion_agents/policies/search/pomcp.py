"""`pomcp-v1`: partially observable Monte Carlo planning (POMCP), with the heuristic's playouts.

A node is a history of actions and views. All layouts of a view are equally likely, so each simulation draws
a layout directly instead of using the paper's particle filter. Each move starts a new tree.

Silver and Veness, "Monte-Carlo Planning in Large POMDPs", NIPS 2010.
"""

import numpy as np
from pydantic import Field

from scorpion_agents._util.settings import Settings
from scorpion_agents.policies.heuristic import heuristic_scores, write_heuristic_scores
from scorpion_agents.policies.moves import argmax
from scorpion_agents.policies.search.rollout import SamplingPlayer, draw_undeadlocked_layout, wins_playout
from scorpion_env import kernels
from scorpion_env.kernels import MAX_MOVES, POSITION, Array, Record, kernel, local, record


class PomcpSettings(Settings):
    simulations: int = Field(default=200, ge=1, le=1_000_000)  # This many are run for each move.
    exploration: float = Field(default=0.3, ge=0, le=1000)  # This is the constant of UCB1.


# These constants are compiled into the kernels.
_PRIOR_VISITS = 10  # The heuristic's best move starts with this many wins. The paper calls it N_init.
_MAX_GAP = 150  # A move that scores this far below the best starts with as many losses instead.
_MAX_DEPTH = 100
_EDGES_PER_SIMULATION = 16

_NONE = -1
_NODE = record(("view_hash", np.int64), ("sibling", np.int64), ("first_edge", np.int64), ("edges", np.int64))
_EDGE = record(("action", np.int64), ("child", np.int64), ("visits", np.int64), ("wins", np.int64))
_SCRATCH = record(
    ("actions", np.int16, MAX_MOVES), ("scores", np.float64, MAX_MOVES), ("path", np.int64, _MAX_DEPTH)
)


@kernel
def _expand(node: Record, view: Record, edges: Array, used: int) -> int:
    """Create the node's edges from index `used` on. Return the heuristic's move, or -1 if there is none."""
    moves = local(_SCRATCH)
    count = kernels.list_moves(view, moves.actions)
    write_heuristic_scores(view, moves.actions, count, moves.scores)
    best = argmax(moves.scores, count)
    node.first_edge, node.edges = used, count
    for index in range(count):
        edge, is_poor = edges[used + index], moves.scores[index] < moves.scores[best] - _MAX_GAP
        edge.action, edge.child = moves.actions[index], _NONE
        edge.visits = _PRIOR_VISITS if index == best or is_poor else 0
        edge.wins = _PRIOR_VISITS if index == best else 0
    return int(moves.actions[best]) if count else _NONE


@kernel
def _select_ucb1(node: Record, edges: Array, exploration: float) -> int:
    visits, best, best_bound = 0, _NONE, -1.0
    for index in range(node.first_edge, node.first_edge + node.edges):
        if edges[index].visits == 0:
            return index
        visits += edges[index].visits
    log_visits = np.log(visits)
    for index in range(node.first_edge, node.first_edge + node.edges):
        edge = edges[index]
        bound = edge.wins / edge.visits + exploration * np.sqrt(log_visits / edge.visits)
        if bound > best_bound:
            best, best_bound = index, bound
    return best


@kernel
def _search(root: Array, stream: Array, nodes: Array, edges: Array, exploration: float) -> None:
    """Run `len(nodes) - 1` simulations, each of which may add one node. The root's edges come first."""
    game, view, path = local(POSITION), local(POSITION), local(_SCRATCH).path
    _expand(nodes[0], root[0], edges, 0)
    used = nodes[0].edges
    for new in range(1, len(nodes)):
        if not draw_undeadlocked_layout(game, root[0], stream):
            continue
        here, depth, won = 0, 0, False
        while here != _NONE and depth < _MAX_DEPTH:
            path[depth] = _select_ucb1(nodes[here], edges, exploration)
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
                action = _expand(nodes[new], view, edges, used)
                if action != _NONE and used + nodes[new].edges + MAX_MOVES <= len(edges):
                    nodes[new].view_hash, nodes[new].sibling, edge.child = view_hash, edge.child, new
                    used += nodes[new].edges
                won = action != _NONE and wins_playout(game, action)
        for index in path[:depth]:
            edges[index].visits += 1
            edges[index].wins += won


class PomcpPlayer(SamplingPlayer):
    def score(self, view: Array) -> tuple[Array, Array]:
        """Return the legal actions, and each action's win rate at the root of a new search tree."""
        actions, priors = heuristic_scores(view)
        if len(actions) < 2:
            return actions, priors
        nodes = np.empty(self._settings.simulations + 1, _NODE)
        edges = np.empty(_EDGES_PER_SIMULATION * self._settings.simulations + 2 * MAX_MOVES, _EDGE)
        _search(view, self._stream, nodes, edges, self._settings.exploration)
        root = edges[: len(actions)]
        return actions, root["wins"] / np.maximum(root["visits"], _PRIOR_VISITS)
