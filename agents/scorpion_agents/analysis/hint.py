"""Hints, which rank the legal moves using only the visible cards."""

import dataclasses
import hashlib

from scorpion_agents.analysis.detours import is_detour, makes_progress
from scorpion_agents.analysis.regret import unseen_count
from scorpion_agents.policies.registry.builtin import NEWEST
from scorpion_agents.policies.registry.lookup import builtin_recipe
from scorpion_agents.policies.search.belief import count_layouts
from scorpion_env import InputError, Rules, View, kernels, solve_view
from scorpion_env.errors import whole_number

_MAX_EXACT_UNSEEN = 8  # With at most this many unseen cards, a hint also tries the exact search.
_POSITIONS, _WASP_POSITIONS = 3_000_000, 300_000  # These limit the exact search to about two seconds.
# Every legal move can be a detour only in Wasp with `reserve="when_stuck"`, once all cards are in order.
_ENDLESS = "the reserve is dealt only when no move is left, and here a move will always be left"


@dataclasses.dataclass(frozen=True)
class RankedMove:
    """One move of a `Hint`.

    Attributes:
        action: The move, as an action number.
        score: The quantity that the agent maximises. It orders the moves, and is not a chance of winning.
        layouts_kept: How many of the hint's `winnable_layouts` are still winnable after the move.
        votes: How many of the kept layouts count in the move's favour. The planner counts all of them, and
            the champion counts those that it expects to win.
        chance: The exact chance of winning after the move with optimal play that sees no hidden card, or
            None if the search could not compute it.
    """

    action: int
    score: float
    layouts_kept: int
    votes: int
    chance: float | None = None


@dataclasses.dataclass(frozen=True)
class Hint:
    """The legal moves of a view in ranked order, as returned by `hint`.

    Attributes:
        agent: The version of the agent that ranked the moves.
        moves: The legal moves, best first. The list is empty if the game is over, or if every move only
            leads into a loop.
        layouts: The number of layouts (assignments of the hidden cards) that were sampled.
        winnable_layouts: How many of those layouts the solver proved winnable.
        undecided_layouts: How many of those layouts the solver could not decide.
        deadlock: The reason why the visible cards prove the game lost, or None if they do not.
        chance: The exact chance of winning with optimal play that sees no hidden card, or None if the search
            could not compute it.
    """

    agent: str
    moves: list[RankedMove]
    layouts: int
    winnable_layouts: int
    undecided_layouts: int
    deadlock: str | None
    chance: float | None = None

    @property
    def message(self) -> str:
        """Return a short description of the player's prospects."""
        if not self.moves and self.deadlock != _ENDLESS:
            return "The game is over: there is no legal move."
        if self.deadlock:
            return f"The visible cards prove that the game cannot be won: {self.deadlock}."
        if self.chance == 0:
            return "No layout of the hidden cards can be won."
        if self.chance == 1:
            return "The best play wins every time. That is exact."
        if self.chance is not None:
            shown = min(max(self.chance, 0.001), 0.999)  # Rounding must not suggest a certain win or loss.
            return f"The best play wins {shown:.1%} of the time. That is exact."
        if self.winnable_layouts:
            winnable = f"{self.winnable_layouts:,} of {self.layouts:,} sampled layouts are winnable."
            undecided = f" The solver could not decide {self.undecided_layouts:,} of the others."
            return winnable + undecided if self.undecided_layouts else winnable
        if self.undecided_layouts:
            return f"No sampled layout was won, but {self.undecided_layouts:,} were too hard to decide."
        return f"None of the {self.layouts:,} sampled layouts could be won: the game is very likely lost."


def exact_limit(rules: Rules) -> int:
    """Return the number of positions that hints and post-mortems allow the exact search."""
    return _WASP_POSITIONS if rules.empty_column == "any" else _POSITIONS


def hint(view: View, *, seed: int = 0) -> Hint:
    """Rank the legal moves of a view, using only the visible cards.

    The moves are ranked by `champion-v3` on 256 winnable layouts without playouts, or in Wasp by `planner` on
    100. With at most eight unseen cards, an exact search also runs, and takes precedence if it finishes.
    Always playing the first move of the hint, with a fixed seed, never repeats a position.

    Args:
        view: The position without its hidden cards, such as `game.view()`.
        seed: The seed for sampling layouts. The same view and seed always give the same hint.

    Returns:
        The ranked moves, with the size of the sample that they were ranked on.

    Raises:
        InputError: If `view` is not a `View`, or `seed` is not a non-negative integer.
    """
    if not isinstance(view, View):
        raise InputError("a hint takes a View, such as game.view(), so that it cannot see a hidden card")
    seed = whole_number("a seed", seed, 0)
    found = _rank(view, seed)
    if not found.moves or not is_detour(view, found.moves[0].action):
        return found
    if makes_progress(view, found.moves[0].action, lambda later: _rank(later, seed).moves[0].action):
        return found
    moves = sorted(found.moves, key=lambda move: is_detour(view, move.action))
    if is_detour(view, moves[0].action):
        return dataclasses.replace(found, moves=[], deadlock=_ENDLESS, chance=0.0)
    return dataclasses.replace(found, moves=moves)


def _rank(view: View, seed: int) -> Hint:
    """Rank the moves without checking for loops.

    A reversible move loses no layout, so it can rank first even though it only postpones a guess.
    """
    position = kernels.to_positions(view)
    if view.rules.empty_column == "any":  # Wasp has too many lines for the champion.
        positions = 50_000 // min(count_layouts(position), 100)  # The layouts share one budget.
        version, settings = NEWEST["planner"], {"samples": 100, "positions": positions}
    else:
        version, settings = NEWEST["champion"], {"samples": 256, "lines": 32, "playouts": False}
    planner = builtin_recipe(version, settings, version).build()
    text = f"{seed} {view.rules} {view.to_text()}"
    planner.reset(seed=int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]), rules=view.rules)
    ratings, belief = planner.rate(position)
    moves = [RankedMove(*rating) for rating in sorted(ratings, key=lambda rating: -rating.score)]
    found = Hint(version, moves, belief.drawn, len(belief.layouts), belief.undecided, view.deadlock())
    return _with_best_play(found, view) if found.moves and unseen_count(view) <= _MAX_EXACT_UNSEEN else found


def _with_best_play(found: Hint, view: View) -> Hint:
    """Add the exact chances of winning if the search can compute them, and order the moves by them."""
    best = solve_view(view, max_positions=exact_limit(view.rules))
    if not best.exact:
        return found
    chances = {action: lower if lower == upper else None for action, (lower, upper) in best.moves.items()}
    moves = [dataclasses.replace(move, chance=chances[move.action]) for move in found.moves]
    if None not in chances.values():
        moves.sort(key=lambda move: -(move.chance or 0))
    if best.lower:  # Another move may have the same chance and yet lead into a loop.
        moves.sort(key=lambda move: move.action != best.action)
    return dataclasses.replace(found, moves=moves, chance=best.lower)
