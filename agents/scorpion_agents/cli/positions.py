"""`scorpion solve`, `hint` and `analyse`."""

import textwrap
from typing import TYPE_CHECKING, Annotated

from typer import Option

from scorpion_agents.cli import options
from scorpion_agents.cli.output import print_json, print_table

if TYPE_CHECKING:
    from scorpion_agents.analysis.postmortem import Analysis


def solve(
    game: options.GameArgument,
    rules: options.RulesOption = "scorpion",
    max_positions: options.MaxPositionsOption = None,
    out: Annotated[str | None, Option(metavar="FILE", help="Save the winning line as a replay.")] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Decide whether a game can be won with every card known, and how."""
    import scorpion_env
    from scorpion_agents.cli.inputs import names_deal, read_game
    from scorpion_env import Replay, Rules, action_to_text

    start = read_game(game, Rules.from_text(rules))
    result = scorpion_env.solve(start, **({"max_positions": max_positions} if max_positions else {}))
    moves = [action_to_text(action) for action in result.actions]
    if out is not None and result.status == "winnable":
        deal, position = (game, None) if names_deal(game) else (None, start.to_text())
        Replay(deal=deal, position=position, actions=result.actions, rules=start.rules).save(out)
    if as_json:
        print_json(
            {"status": result.status, "moves": moves, "positions": result.positions, "reason": result.reason}
        )
        return
    print(f"{result.status} ({result.positions:,} position{'s' * (result.positions != 1)} searched)")
    if moves or result.reason:
        print(textwrap.fill(result.reason or f"{len(moves)} moves: {' '.join(moves)}", 100))
    if result.status == "unknown" and not result.reason:
        print("Raise --max-positions to search further.")
    if out is not None and result.status != "winnable":
        print(f"There is no winning line, so {out} was not written.")


def hint(
    game: options.GameArgument,
    rules: options.RulesOption = "scorpion",
    seed: options.SeedOption = 0,
    as_json: options.JsonOption = False,
) -> None:
    """Rank the moves without seeing a hidden card. A position may write ?? for each."""
    from scorpion_agents import hint as rank
    from scorpion_agents.cli.inputs import read_view
    from scorpion_agents.tables import Table
    from scorpion_env import Rules, action_to_text

    advice = rank(read_view(game, Rules.from_text(rules)), seed=seed)
    moves = [
        {
            "move": action_to_text(move.action),
            "score": round(move.score, 6),
            "layouts_kept": move.layouts_kept,
        }
        for move in advice.moves
    ]
    message = advice.message
    if as_json:
        counts = {"layouts": advice.layouts, "winnable_layouts": advice.winnable_layouts}
        counts["undecided_layouts"] = advice.undecided_layouts
        print_json({"agent": advice.agent, "moves": moves, **counts, "message": message})
    elif not moves:
        print(message)
    else:
        cells = [[str(move["move"]), f"{move['score']:.3f}", f"{move['layouts_kept']:,}"] for move in moves]
        note = f"Ranked by {advice.agent}. A score orders the moves; it is not a chance of winning."
        print_table(Table("hint", message, ["move", "score", "layouts kept winnable"], cells, moves, note))


def analyse(
    replay: options.ReplayArgument, seed: options.SeedOption = 0, as_json: options.JsonOption = False
) -> None:
    """Find the move that lost a game, and say whether the player could have known."""
    import dataclasses

    import scorpion_agents
    from scorpion_env import Replay, action_to_text

    game = Replay.load(replay)
    found = scorpion_agents.analyse(game, seed=seed)
    move = None if found.action is None else action_to_text(found.action)
    alternatives = [action_to_text(action) for action in found.alternatives]
    if as_json:
        print_json(dataclasses.asdict(found) | {"move": move, "alternatives": alternatives})
    elif move is None:
        print(_NO_MOVE_TO_BLAME[found.outcome] + (f": {found.reason}." if found.reason else "."))
    else:
        print(
            f"Move {found.move_number}, {move}, lost the game"
            + (f": {found.reason}." if found.reason else ".")
        )
        print(f"These would have kept it winnable: {', '.join(alternatives)}.")
        print(_blame(found))
    if found.risks and not as_json:
        _print_risks([action_to_text(action) for action in game.actions], found.risks)


def _print_risks(moves: list[str], risks: tuple[float, ...]) -> None:
    from scorpion_agents.tables import Table

    risky = [
        [f"{number}. {move}", f"{risk:.1%}"]
        for number, (move, risk) in enumerate(zip(moves, risks, strict=False), 1)
        if risk
    ]
    title = f"The first {len(risks)} moves took a summed risk of {sum(risks):.1%}."
    note = "A move's risk is the share of sampled winnable layouts that it loses. Moves not listed lost none."
    print()
    print_table(Table("risks", title, ["move", "risk"], risky, [], note))


_NO_MOVE_TO_BLAME = {
    "won": "The game was won",
    "lost_from_start": "The game could not be won from the start",
    "still_winnable": "The game can still be won",
    "unknown": "The solver could not decide where, or whether, the game was lost",
}


def _blame(found: "Analysis") -> str:
    if found.blame == "provable":
        return "It could have been judged: the visible cards alone prove the move fatal."
    verdict = (
        "It could have been judged"
        if found.blame == "misjudged"
        else "The hint would have done little better"
    )
    return (
        f"{verdict}: of the winnable layouts that fit the visible cards, the move leads on to keep "
        f"{found.kept_by_move:.0%} and the best of those moves {found.kept_by_alternative:.0%}."
    )
