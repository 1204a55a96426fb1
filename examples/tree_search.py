"""Monte Carlo tree search, written with `numba.njit` and `scorpion_env.kernels`.

python examples/tree_search.py

Each simulation samples a layout (an assignment of the hidden cards), descends the tree by UCB1, and then
plays at random. A node is a view (a position without its hidden cards), so the search never bases a decision
on a card that the player could not have seen.
"""

from typing import Any

import numba
import numpy as np

from scorpion_agents import avoid_repeats, evaluate
from scorpion_env import STEP_LIMIT, Rules, View, kernels
from scorpion_env.kernels import MAX_MOVES, POSITION, Array, Record

EXPLORATION = 0.5


@numba.njit
def play_out(game: Record, actions: Array, stream: Array) -> float:
    """Play at random. Return 1 for a win, or else a smaller reward that grows as more cards are revealed."""
    for _ in range(STEP_LIMIT):
        count = kernels.list_moves(game, actions)
        if count == 0:
            break
        kernels.play(game, int(actions[kernels.random_below(stream, count)]))
    return 1.0 if kernels.is_won(game) else 0.5 / (1 + kernels.hidden_count(game))


@numba.njit
def select_move(visits: Array, totals: Array) -> int:
    """Return the index of an untried move, or else of the move with the highest UCB1 bound."""
    best, best_bound, log_visits = 0, -1.0, np.log(visits.sum() + 1)
    for move in range(len(visits)):
        if visits[move] == 0:
            return move
        bound = totals[move] / visits[move] + EXPLORATION * np.sqrt(log_visits / visits[move])
        if bound > best_bound:
            best, best_bound = move, bound
    return best


@numba.njit
def search(root: Record, simulations: int, stream: Array) -> tuple[Array, Array]:
    """Search from a view, and return its legal actions and their visit counts."""
    game, view = kernels.local(POSITION), kernels.local(POSITION)
    actions, path = np.empty(MAX_MOVES, np.int16), np.empty(STEP_LIMIT, np.int64)
    # A node's moves occupy consecutive entries of `visits` and `totals`. `nodes` maps its hash to the first.
    nodes, used = {kernels.hash_position(root): 0}, kernels.list_moves(root, actions)
    visits, totals = np.zeros(32 * simulations + MAX_MOVES), np.zeros(32 * simulations + MAX_MOVES)
    for _ in range(simulations):
        kernels.sample(game, root, stream)
        depth = 0
        while depth < STEP_LIMIT:
            count = kernels.list_moves(game, actions)
            kernels.copy(view, game)
            kernels.hide(view)
            key = kernels.hash_position(view)
            if count == 0 or key not in nodes:
                if used + count <= len(visits):
                    nodes[key], used = used, used + count
                break
            first = nodes[key]
            move = select_move(visits[first : first + count], totals[first : first + count])
            # The visit is counted at once, so that a simulation that returns here tries another move.
            visits[first + move] += 1
            path[depth], depth = first + move, depth + 1
            kernels.play(game, int(actions[move]))
        reward = play_out(game, actions, stream)
        for step in range(depth):
            totals[path[step]] += reward
    count = kernels.list_moves(root, actions)
    return actions[:count], visits[:count]


class TreeSearch:
    takes_views = True  # The benchmark passes this policy a View instead of an observation.

    def __init__(self, simulations: int = 1000) -> None:
        self.simulations = simulations

    def reset(self, *, seed: int, rules: Rules) -> None:
        self.stream = kernels.new_stream(seed)

    def __call__(self, view: View, action_mask: Any) -> int:
        actions, visits = search(kernels.to_positions(view)[0], self.simulations, self.stream)
        return int(actions[np.where(action_mask[actions], visits, -1).argmax()])


if __name__ == "__main__":
    print(evaluate(avoid_repeats(TreeSearch()), suite="validation-winnable", first=100))
