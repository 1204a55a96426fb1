"""Post-mortems, which find the move that lost a game."""

import dataclasses
from typing import Literal

import numpy as np

from scorpion_agents.analysis.detours import is_detour
from scorpion_agents.analysis.hint import exact_limit, hint
from scorpion_agents.analysis.lines import NEVER, find_losses, move_table
from scorpion_agents.analysis.regret import UNSEEN, judge_moves
from scorpion_agents.analysis.risk import MOST_UNSEEN, move_risks
from scorpion_agents.policies.optimal import is_solvable
from scorpion_env import Games, InputError, Replay, UndecidedError, solve, solver_limit
from scorpion_env.errors import brief, whole_number

Outcome = Literal["won", "lost_from_start", "thrown_away", "still_winnable", "unknown"]
Blame = Literal["provable", "misjudged", "bad_luck"]

_CLEARLY_BETTER = 0.05  # This is a share of the sampled winnable layouts.
_SAMPLES, _WASP_SAMPLES = 200, 20  # A hard Wasp layout takes a thousand times as long to solve.


@dataclasses.dataclass(frozen=True)
class Analysis:
    """The post-mortem of one game, as returned by `analyse`.

    The fields that describe the losing move are set only if the outcome is `thrown_away`.

    Attributes:
        outcome: `won`; `lost_from_start`; `thrown_away` if a move made a winnable game unwinnable;
            `still_winnable`; or `unknown` if the solver could not decide.
        reason: The deadlock that proves the game lost, if there is one.
        move_number: The number of the losing move, counting from 1.
        action: The losing move.
        alternatives: The moves that would have kept the game winnable, best first.
        blame: `provable` if the visible cards prove the move fatal, whichever card it reveals. `misjudged` if
            `kept_by_alternative` exceeds `kept_by_move` by at least 0.05. Otherwise `bad_luck`. If `cost` is
            known, the move is instead `misjudged` exactly when its cost is positive. The champion gives the
            hints, so its own losses are nearly always judged to be `bad_luck`.
        kept_by_move: The losing move's votes in `hint`, as a share of `layouts`.
        kept_by_alternative: The same share for the alternative with the most votes.
        risks: The risk of each move that was made while the game was winnable: the share of 200 sampled
            winnable layouts (20 in Wasp) that the move loses. Each risk is conditional on the game having
            survived so far, so their sum can exceed 1. The tuple is empty with `risks=False`, or if the
            solver could not decide a layout.
        cost: The exact chance of winning that the losing move gave up, or None if it could not be computed.
        costs: The same cost for each move in `risks`. It is 0 for an optimal move. It is computed for every
            move of a small deck that the agent `optimal` can play, and otherwise only in the endgame.
        agent: The version of the agent whose hint the losing move was compared with.
        layouts: The number of winnable layouts that the hint sampled. If it is small, the two `kept_by`
            shares are unreliable, and if it is 0, they are both 0.
    """

    outcome: Outcome
    reason: str | None = None
    move_number: int | None = None
    action: int | None = None
    alternatives: tuple[int, ...] = ()
    blame: Blame | None = None
    kept_by_move: float | None = None
    kept_by_alternative: float | None = None
    risks: tuple[float, ...] = ()
    cost: float | None = None
    costs: tuple[float | None, ...] = ()
    agent: str | None = None
    layouts: int | None = None


def analyse(replay: Replay, *, seed: int = 0, risks: bool = True) -> Analysis:
    """Find the move that made a game unwinnable, and judge whether the player could have known.

    Args:
        replay: The game to analyse. It need not be finished.
        seed: The seed for sampling layouts. The same replay and seed always give the same analysis.
        risks: Whether to estimate the risk and the cost of every move, which takes most of the time.

    Returns:
        The game's outcome and, if a move lost the game, that move and its alternatives.

    Raises:
        InputError: If `replay` is not a `Replay`, `seed` is not a non-negative integer, or `risks` is not a
            bool.
    """
    if not isinstance(replay, Replay):
        raise InputError(f"analyse takes a Replay, not {brief(replay)}")
    if not isinstance(risks, bool | np.bool_):
        raise InputError(f"risks must be True or False, not {brief(risks)}")
    rng = np.random.default_rng(whole_number("a seed", seed, 0))
    starts, moves, is_won = Games.of([replay.start()]), move_table([replay.actions]), replay.end().is_won
    verdict = 1 if is_won else starts.verdicts(max_positions=solver_limit(replay.rules))[0]
    if verdict == 0:
        return Analysis("lost_from_start", solve(replay.start(), max_positions=1).reason)
    (index,), (certain,) = find_losses(starts, moves)
    if not certain or (index == 0 and verdict != 1):
        return Analysis("unknown")
    if index == NEVER:
        found = Analysis("won" if is_won else "still_winnable")
    else:
        found = _judge_losing_move(replay, int(index), seed)
    if not risks:
        return found
    samples = _WASP_SAMPLES if replay.rules.empty_column == "any" else _SAMPLES
    try:
        (taken,) = move_risks(starts, moves, rng, samples).risk
    except UndecidedError:
        return found
    taken = taken[~np.isnan(taken)]
    costs: list[float | None] = [None] * len(taken)
    unseen = MOST_UNSEEN if is_solvable(replay.rules) else UNSEEN
    for move in judge_moves(replay, len(taken), unseen, exact_limit(replay.rules)):
        lower, upper = move.cost
        costs[move.index_in_game] = lower if lower == upper else None
    if found.cost is not None:
        costs[index] = found.cost
    return dataclasses.replace(found, risks=tuple(taken.tolist()), costs=tuple(costs))


def _judge_losing_move(replay: Replay, index: int, seed: int) -> Analysis:
    game, action = dataclasses.replace(replay, actions=replay.actions[:index]).end(), replay.actions[index]
    advice = hint(game.view(), seed=seed)
    kept = {move.action: move.votes / max(advice.winnable_layouts, 1) for move in advice.moves}
    (verdicts,) = Games.of([game]).move_verdicts(max_positions=solver_limit(game.rules))
    # A detour that the hint does not recommend keeps its layouts only by postponing a guess.
    postponing = [move.action for move in advice.moves[1:] if is_detour(game.view(), move.action)]
    ranked = sorted(kept, key=lambda move: (move in postponing, -kept[move]))
    alternatives = [move for move in ranked if verdicts[move] == 1]
    best = kept[alternatives[0]] if alternatives else 0.0
    blame: Blame = "misjudged" if best - kept[action] >= _CLEARLY_BETTER else "bad_luck"
    after = next(move.chance for move in advice.moves if move.action == action)
    cost = None if advice.chance is None or after is None else advice.chance - after
    if cost is not None:
        blame = "misjudged" if cost else "bad_luck"
        alternatives = [move.action for move in advice.moves if move.action in alternatives]
    if all(view.is_provably_lost() for _, view in game.view().outcomes(action)):
        blame = "provable"
    game.play(action)
    return Analysis(
        "thrown_away",
        reason=solve(game, max_positions=1).reason,
        move_number=index + 1,
        action=action,
        alternatives=tuple(alternatives),
        blame=blame,
        kept_by_move=kept[action],
        kept_by_alternative=best,
        cost=cost,
        agent=advice.agent,
        layouts=advice.winnable_layouts,
    )
