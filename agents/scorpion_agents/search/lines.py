"""Lines of play from a view to the next reveal, and the search for those that keep the most worlds."""

import heapq
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

from scorpion_agents.players.moves import preview
from scorpion_agents.search.worlds import Belief, Worlds
from scorpion_env import DEAL
from scorpion_env.kernels import Array

# These are `champion-v1`.
LONGEST = 40
_HEED_LOSSES = 0.3  # how far the worlds that a branch has lost already put it back in the queue

# The moves worth trying in a view, cheapest first, each with its cost as a share of the worlds.
Shortlist = Callable[[Array], list[tuple[float, int]]]
_Branch = tuple[float, int, float, tuple[int, ...]]  # place in the queue, tie-break, cost, moves


class Line(NamedTuple):
    score: float  # the share of the worlds that it keeps, less its moves' costs
    actions: tuple[int, ...]
    kept: Array  # the numbers of those worlds


def find_lines(
    view: Array,
    belief: Belief,
    worlds: Worlds,
    first_moves: list[tuple[float, int]],
    shortlist: Shortlist,
    tries: int,
    slack: float,
) -> list[Line]:
    """Try up to `tries` lines, and return those that score within `slack` of the best, best first.

    Each try takes the most promising branch not yet taken, and then the cheapest moves.
    """
    ticket = itertools.count()
    branches: list[_Branch] = [(cost, next(ticket), cost, (action,)) for cost, action in first_moves]
    seen, lines, floor = {view.tobytes()}, [], -math.inf
    while branches and tries > 0:
        _, _, cost, actions = heapq.heappop(branches)
        here, kept, known = view, worlds, len(seen)
        for action in actions[:-1]:  # branches hold no worlds, so that the belief's cache bounds memory
            here = preview(here, action).after
            kept = belief.survivors(kept, action, here, 1)
        while len(actions) <= LONGEST:
            move = preview(here, actions[-1])
            here = move.after
            needed = math.floor(max(floor + cost, 0) * worlds.total) + 1
            if here.tobytes() in seen or needed > kept.total:
                break
            seen.add(here.tobytes())
            kept = belief.survivors(kept, actions[-1], here, needed)
            if not kept.total:
                break
            share = kept.total / worlds.total
            if actions[-1] == DEAL or move.reveals or move.wins:
                lines.append(Line(share - cost, actions, kept.numbers()))
                floor = max(floor, share - cost - slack)
                break
            cheapest, *others = shortlist(here)
            for extra, action in others:
                place = cost + extra + _HEED_LOSSES * (1 - share)
                heapq.heappush(branches, (place, next(ticket), cost + extra, (*actions, action)))
            actions = (*actions, cheapest[1])
        tries -= len(seen) > known
    return sorted((line for line in lines if line.score >= floor), key=lambda line: -line.score)
