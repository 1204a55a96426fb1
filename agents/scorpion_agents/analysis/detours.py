"""Distinguish a useful detour from a loop, for a policy that has no memory.

A *detour* is a move that shifts a whole column into an empty column or, in Wasp, takes a card off its target.
Every other move lowers `_potential`. A hint recommends a detour only if following the later hints reaches,
within a few moves, a lower potential than the current one. The same then holds for each view on the way, so
a player who follows the hints does reach that lower potential.

This rules out loops. A loop would contain a view of minimal potential, and yet the hints lead from that view
to a lower potential.
"""

from collections.abc import Callable

import numpy as np

from scorpion_agents.policies.moves import preview
from scorpion_env import View, kernels

_MAX_DETOUR_MOVES = 8
_RANKS = kernels.DECK // kernels.SUITS


def is_detour(view: View, action: int) -> bool:
    move = preview(kernels.to_positions(view), action)
    return move.shifts or move.breaks_pair


def makes_progress(view: View, action: int, policy: Callable[[View], int]) -> bool:
    """Return whether the action, followed by the policy's moves, lowers the potential within a few moves."""
    start, seen = _potential(view), {view}
    for _ in range(_MAX_DETOUR_MOVES):
        _, view = next(view.outcomes(action))  # Any revealed card lowers the potential alike.
        if _potential(view) < start:
            return True
        if view in seen:
            break
        seen.add(view)
        action = policy(view)
    return False


def _potential(view: View) -> tuple[int, int, int, int]:
    """Return a tuple that decreases, in lexicographic order, as the game makes progress.

    It holds whether the reserve is undealt, the number of cards in the columns, the number of cards that lie
    on a card other than their target, and the number of non-empty columns.
    """
    seen = view.observation()
    tableau = seen["tableau"]
    under, over, is_card = tableau[:, :-1], tableau[:, 1:], tableau != kernels.NO_CARD
    on_target = (under == over + 1) & (under < kernels.DECK) & (under % _RANKS > 0)
    misplaced = is_card[:, 1:] & ~on_target
    return int(seen["reserve"]), int(np.sum(is_card)), int(np.sum(misplaced)), int(np.sum(is_card[:, 0]))
