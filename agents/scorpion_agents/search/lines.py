"""Lines of play from a view to the next reveal, and the search for those that keep the most worlds."""

import heapq
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from scorpion_agents.players.moves import preview
from scorpion_agents.search.worlds import Belief, Worlds
from scorpion_env import DEAL
from scorpion_env.kernels import Array

# These are `champion-v1` and `champion-v2`.
LONGEST = 40
_HEED_LOSSES = 0.3  # how far the worlds that a branch has lost already put it back in the queue
_VALUE_ERROR = 0.03  # a line may yet gain so much on the value of a view along it; half that at its end

# The moves worth trying in a view, cheapest first, each with its cost as a share of the worlds.
Shortlist = Callable[[Array], list[tuple[float, int]]]
# The mean value of the views that some worlds show after an action, or as they are if it is -1.
Appraise = Callable[[Worlds, int], float]
_Branch = tuple[float, int, float, tuple[int, ...]]  # place in the queue, tie-break, cost, moves


class Line(NamedTuple):
    score: float  # the share of the worlds that it keeps, times their value, less its moves' costs
    actions: tuple[int, ...]
    kept: Array  # the numbers of those worlds


def action_table(lines: list[Line]) -> Array:
    """A row for each line, padded with -1."""
    actions = np.full((len(lines), LONGEST), -1)
    for row, line in zip(actions, lines, strict=True):
        row[: len(line.actions)] = line.actions
    return actions


def find_lines(
    view: Array,
    belief: Belief,
    worlds: Worlds,
    first_moves: list[tuple[float, int]],
    shortlist: Shortlist,
    tries: int,
    slack: float,
    appraise: Appraise,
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
            if here.tobytes() in seen:
                break
            ends = actions[-1] == DEAL or move.reveals or move.wins
            # Until a card turns up, every world shows the same view.
            hope = appraise(kept if ends else kept._replace(total=1), actions[-1]) + _VALUE_ERROR / (1 + ends)
            needed = math.floor(max(floor + cost, 0) * worlds.total / min(hope, 1)) + 1
            if needed > kept.total:
                break
            seen.add(here.tobytes())
            kept = belief.survivors(kept, actions[-1], here, needed)
            if not kept.total:
                break
            share = kept.total / worlds.total
            if ends:
                lines.append(Line(share * appraise(kept, -1) - cost, actions, kept.numbers()))
                floor = max(floor, lines[-1].score - slack)
                break
            cheapest, *others = shortlist(here)
            for extra, action in others:
                place = cost + extra + _HEED_LOSSES * (1 - share)
                heapq.heappush(branches, (place, next(ticket), cost + extra, (*actions, action)))
            actions = (*actions, cheapest[1])
        tries -= len(seen) > known
    return sorted((line for line in lines if line.score >= floor), key=lambda line: -line.score)
