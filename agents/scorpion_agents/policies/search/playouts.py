"""The apprentice's playouts in sampled layouts. The network is shown only the view of each layout."""

import numpy as np

from scorpion_agents.policies.apprentice import forward
from scorpion_agents.policies.apprentice.forward import Network
from scorpion_agents.policies.moves import argmax
from scorpion_agents.policies.search.belief_kernels import LAYOUT
from scorpion_env import DEAL, kernels
from scorpion_env.kernels import MAX_MOVES, POSITION, Array, Record, Solver, kernel, local, record

_MAX_MOVES_PER_REVEAL = 20  # This stops a playout that is not making progress.

# The network's outputs are cached, because many layouts and lines lead to the same views.
_CACHE_ENTRY = record(("view_hash", np.int64), ("value", np.float32), ("action", np.int32))
_CACHE_SIZE, _UNKNOWN = 1 << 17, -2
_MOVES = record(("actions", np.int16, MAX_MOVES), ("scores", np.float32, MAX_MOVES))


def new_cache() -> Array:
    """Return an empty cache. A view's hash omits the rules, so a cache serves one set of rules only."""
    return np.array([(0, _UNKNOWN, _UNKNOWN)], _CACHE_ENTRY).repeat(_CACHE_SIZE)


@kernel
def _look_up(game: Record, view: Record, cache: Array) -> int:
    """Write the game's view to `view`, and return the index of its entry in the cache."""
    kernels.copy(view, game)
    kernels.hide(view)
    view_hash = kernels.hash_position(view)
    entry = cache[view_hash & (len(cache) - 1)]
    if entry.view_hash != view_hash:
        entry.view_hash, entry.value, entry.action = view_hash, _UNKNOWN, _UNKNOWN
    return view_hash & (len(cache) - 1)


@kernel
def _value(network: Network, game: Record, cache: Array) -> float:
    view = local(POSITION)
    entry = cache[_look_up(game, view, cache)]
    if entry.value == _UNKNOWN:
        entry.value = forward.value_of(network, view)
    return float(entry.value)


@kernel
def best_move(network: Network, game: Record, cache: Array) -> int:
    """Return the move that the network scores highest, or -1 if there is no legal move."""
    view, moves = local(POSITION), local(_MOVES)
    entry = cache[_look_up(game, view, cache)]
    if entry.action == _UNKNOWN:
        count = kernels.list_moves(view, moves.actions)
        if count > 1:
            forward.score_moves(network, view, moves.actions, count, moves.scores)
        entry.action = moves.actions[argmax(moves.scores, count)] if count else -1
    return int(np.int64(entry.action))  # An int32 would make Numba compile `play` a second time.


@kernel
def _play_out(network: Network, game: Record, reveals: int, cache: Array) -> None:
    for _ in range(_MAX_MOVES_PER_REVEAL * reveals):
        action, hidden = best_move(network, game, cache), kernels.hidden_count(game)
        if action < 0:
            return
        kernels.play(game, action)
        reveals -= action == DEAL or kernels.hidden_count(game) < hidden
        if not reveals:
            return


@kernel
def play_out_lines(
    network: Network, layouts: Array, lines: Array, reveals: int, cache: Array, solver: Solver, values: Array
) -> None:
    """Play each line in each layout, and then let the network play until `reveals` more reveals.

    The rows of `lines` are padded with -1. `values[layout, line]` receives the network's value of the final
    view, or 0 if the layout is no longer winnable.
    """
    game, spare = local(POSITION), local(LAYOUT).winning_line
    for index in range(len(layouts)):
        layout = layouts[index]
        for line in range(len(lines)):
            kernels.copy(game, layout.position)
            for action in lines[line]:
                if action >= 0:
                    kernels.play(game, action)
            _play_out(network, game, reveals, cache)
            is_mended = kernels.mend_line(game, layout.winning_line, layout.length, spare) >= 0
            is_winnable = is_mended or kernels.solve(game, solver) == 1
            values[index, line] = _value(network, game, cache) if is_winnable else 0
