"""The commands `solve`, `hint` and `analyse`."""

import dataclasses
import math
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import scorpion_agents
from scorpion_agents.cli import options
from scorpion_agents.cli.output import print_json, print_table
from scorpion_agents.tables import Table, counted

if TYPE_CHECKING:
    from scorpion_agents.analysis.postmortem import Analysis
    from scorpion_env import View


def solve(
    game: options.GameArgument,
    rules: options.RulesOption = "scorpion",
    max_positions: options.MaxPositionsOption = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the winning moves as a replay.")] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Find out whether a game is winnable, and print the winning moves.

    The solver sees every card. If a position has ?? for its hidden cards, the command instead computes the
    chance of winning with the best play that does not see them.
    """
    import scorpion_env
    from scorpion_agents._util.folders import refuse_stored
    from scorpion_agents.cli.inputs import names_deal, read_game_or_view
    from scorpion_env import InputError, Replay, Rules, View, action_to_text

    start = read_game_or_view(game, Rules.from_text(rules))
    if isinstance(start, View):
        if out is not None:
            raise InputError("--out saves a winning sequence of moves, and a position with ?? has none")
        _solve_view(start, max_positions, as_json)
        return
    if out is not None:
        refuse_stored(out)
        if not names_deal(game) and out.exists() and out.samefile(game):
            raise InputError(f"{out} is the position itself; name another file with --out")
    result = scorpion_env.solve(start, **({"max_positions": max_positions} if max_positions else {}))
    moves = [action_to_text(action) for action in result.actions]
    if out is not None and result.status == "winnable":
        deal, position = (game, None) if names_deal(game) else (None, start.to_text())
        Replay(deal=deal, position=position, actions=result.actions, rules=start.rules).save(out)
    elif out is not None:
        print(f"No win was found, so {out} was not written.", file=sys.stderr)
    if as_json:
        print_json(
            {"status": result.status, "moves": moves, "positions": result.positions, "reason": result.reason}
        )
        return
    print(f"{result.status} ({counted(result.positions, 'position')} searched)")
    if moves or result.reason:
        print(textwrap.fill(result.reason or f"{len(moves)} moves: {' '.join(moves)}", 100))
    if result.status == "unknown" and not result.reason:
        print("Raise --max-positions to search further.")


def _solve_view(view: "View", max_positions: int | None, as_json: bool) -> None:
    from scorpion_env import action_to_text, solve_view

    best = solve_view(view, max_positions=max_positions) if max_positions else solve_view(view)
    # The recommended move comes first, and the others follow by their lower and then their upper bounds.
    ranked = sorted(best.moves.items(), key=lambda move: (move[0] != best.action, -move[1][0], -move[1][1]))
    move = None if best.action is None else action_to_text(best.action)
    if as_json:
        chances = {action_to_text(action): bounds for action, bounds in ranked}
        found = {"status": "exact" if best.exact else "bounded", "lower": best.lower, "upper": best.upper}
        print_json(
            found | {"move": move, "moves": chances, "winnable": best.winnable, "positions": best.positions}
        )
        return
    title = f"The best honest play wins {_chances(best.lower, best.upper)} of the time"
    title += ". That is exact." if best.exact else ". Raise --max-positions to narrow the range."
    note = f"{best.positions:,} positions searched."
    if best.winnable is not None:
        note += f" A player who saw every card would win {_chance(best.winnable)}."
    cells = [[action_to_text(action), _chances(*bounds)] for action, bounds in ranked]
    print_table(Table("best_play", title, ["move", "chance of winning"], cells, [], note))


def _chance(chance: float) -> str:
    """Format a probability as a percentage, without ever rounding it to 0% or 100%."""
    return f"{chance:.0%}" if chance in (0, 1) else f"{min(max(chance, 0.001), 0.999):.1%}"


def _chances(lower: float, upper: float) -> str:
    """Format the bounds on a probability, rounding the lower bound down and the upper bound up."""
    if lower == upper:
        return _chance(lower)
    return f"{math.floor(1000 * lower) / 10:.1f}-{math.ceil(1000 * upper) / 10:.1f}%"


def hint(
    game: options.GameArgument,
    rules: options.RulesOption = "scorpion",
    seed: options.SeedOption = 0,
    as_json: options.JsonOption = False,
) -> None:
    """Rank the legal moves without looking at hidden cards.

    A position file may have ?? in place of each hidden card.
    """
    from scorpion_agents.cli.inputs import read_view
    from scorpion_env import Rules, action_to_text

    advice = scorpion_agents.hint(read_view(game, Rules.from_text(rules)), seed=seed)
    moves = [
        {
            "move": action_to_text(move.action),
            "score": round(move.score, 6),
            "layouts_kept": move.layouts_kept,
            "chance": move.chance,
        }
        for move in advice.moves
    ]
    message = advice.message
    if as_json:
        counts = {"layouts": advice.layouts, "winnable_layouts": advice.winnable_layouts}
        counts["undecided_layouts"] = advice.undecided_layouts
        print_json(
            {"agent": advice.agent, "moves": moves, **counts, "chance": advice.chance, "message": message}
        )
    elif not moves:
        print(message)
    else:
        cells = [[str(move["move"]), f"{move['score']:.3f}", f"{move['layouts_kept']:,}"] for move in moves]
        note = f"Ranked by {advice.agent}. A score orders the moves; it is not a chance of winning."
        if advice.moves[0].score < max(move.score for move in advice.moves):
            note += " Moves that would only repeat positions come last."
        headings = ["move", "score", "layouts kept winnable"]
        if advice.chance is not None:
            headings.append("chance of winning")
            for row, move in zip(cells, advice.moves, strict=True):
                row.append("" if move.chance is None else _chance(move.chance))
            note = (
                f"The chances are exact, and the best move is first. The scores are those of {advice.agent}."
            )
        print_table(Table("hint", message, headings, cells, moves, note))


def analyse(
    replay: options.ReplayArgument, seed: options.SeedOption = 0, as_json: options.JsonOption = False
) -> None:
    """Find the move that lost a game.

    The command also says whether the visible cards showed that the move was a mistake.
    """
    from scorpion_env import Replay, action_to_text

    game = Replay.load(replay)
    found = scorpion_agents.analyse(game, seed=seed)
    move = None if found.action is None else action_to_text(found.action)
    alternatives = [action_to_text(action) for action in found.alternatives]
    if as_json:
        print_json(dataclasses.asdict(found) | {"move": move, "alternatives": alternatives})
        return
    ending = f": {found.reason}." if found.reason else "."
    if move is None:
        print(_NO_MOVE_TO_BLAME[found.outcome] + ending)
    else:
        print(f"Move {found.move_number}, {move}, lost the game{ending}")
        print(f"These moves would have kept the game winnable: {', '.join(alternatives)}.")
        print(_blame(found))
    if found.risks:
        _print_risks([action_to_text(action) for action in game.actions], found.risks, found.costs)


def _print_risks(moves: list[str], risks: tuple[float, ...], costs: tuple[float | None, ...]) -> None:
    risky = [
        [f"{number}. {move}", f"{risk:.1%}", "" if cost is None else _cost(cost)]
        for number, (move, risk, cost) in enumerate(zip(moves, risks, costs, strict=False), 1)
        if risk or cost
    ]
    title = f"The risks of the first {len(risks)} moves add up to {sum(risks):.1%}."
    note = "A move's risk is the share of sampled winnable layouts that it loses. Moves not listed lost none."
    if exact := [cost for cost in costs if cost is not None]:
        note += f"\nOf the {len(exact)} moves that were judged exactly, {exact.count(0)} were the best play."
    print()
    print_table(Table("risks", title, ["move", "risk", "judged exactly"], risky, [], note))


def _cost(cost: float) -> str:
    digits = 3 if cost >= 0.1 else 2
    return f"cost {100 * cost:.{digits}g} points" if cost else "best play"


_NO_MOVE_TO_BLAME = {
    "won": "The game was won",
    "lost_from_start": "The game could not be won from the start",
    "still_winnable": "The game can still be won",
    "unknown": "The solver could not decide where, or whether, the game was lost",
}


def _blame(found: "Analysis") -> str:
    """Return a sentence that says whether the losing move was a mistake or bad luck."""
    if found.blame == "provable":
        return "The move was a mistake: the visible cards alone prove that it loses."
    if found.cost:
        return f"The move was a mistake: it {_cost(found.cost)} of the exact chance of winning."
    if found.cost is not None:
        return "The loss was bad luck: an exact search shows that the move was the best play."
    verdict = (
        "The move was a mistake" if found.blame == "misjudged" else "The hint would have done little better"
    )
    return (
        f"{verdict}: of the winnable layouts that fit the visible cards, {found.agent} estimates that "
        f"{found.kept_by_move:.0%} stay winnable after the move, and {found.kept_by_alternative:.0%} after "
        "the best alternative."
    )
