"""Moves ranked from the visible cards alone."""

import dataclasses
import hashlib

from scorpion_agents.registry.builtin import NEWEST
from scorpion_agents.registry.lookup import builtin_recipe
from scorpion_agents.search.worlds import count_layouts
from scorpion_env import InputError, Rules, View, kernels
from scorpion_env.errors import whole_number


@dataclasses.dataclass(frozen=True)
class RankedMove:
    action: int
    score: float  # what the agent maximises; not a chance of winning
    layouts_kept: int  # the winnable layouts that stay winnable after it
    votes: int  # of those, the ones that the agent counts: for the champion, what one line keeps to a reveal


@dataclasses.dataclass(frozen=True)
class Hint:
    agent: str
    moves: list[RankedMove]  # best first
    layouts: int  # how many were tried
    winnable_layouts: int
    undecided_layouts: int
    deadlock: str | None  # why the visible cards prove the game lost, if they do

    @property
    def message(self) -> str:
        """How the game stands, in a sentence."""
        if not self.moves:
            return "The game is over: there is no legal move."
        if self.deadlock:
            return f"The visible cards prove that the game cannot be won: {self.deadlock}."
        if self.winnable_layouts:
            return f"{self.winnable_layouts:,} of {self.layouts:,} sampled layouts are winnable."
        if self.undecided_layouts:
            return f"No sampled layout was won, but {self.undecided_layouts:,} were too hard to decide."
        return f"None of the {self.layouts:,} sampled layouts could be won: the game is very likely lost."


def hint(view: View, *, seed: int = 0) -> Hint:
    """Rank the legal moves. The same view and seed give the same answer."""
    if not isinstance(view, View):
        raise InputError("a hint takes a View, such as game.view(), so that it cannot see a hidden card")
    if view.rules == Rules():  # the only game that the champion's network knows
        version, samples = NEWEST["champion"], 400
    else:  # Wasp has ten times the moves
        version, samples = NEWEST["planner"], 100 if view.rules.empty_column == "any" else 1000
    position = kernels.to_positions(view)
    positions = 500 * samples // min(count_layouts(position), samples)  # few get more each
    planner = builtin_recipe(version, {"samples": samples, "positions": positions}, version).build()
    text = f"{whole_number('a seed', seed, 0)} {view.rules} {view.to_text()}"
    planner.reset(seed=int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]), rules=view.rules)
    moves, layouts, winnable, undecided = planner.rank(position)
    return Hint(version, [RankedMove(*move) for move in moves], layouts, winnable, undecided, view.deadlock())
