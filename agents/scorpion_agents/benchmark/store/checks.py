"""Verifying stored rows. Every reader refuses a row that a benchmark or a census could not have written."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from scorpion_agents.analysis.lines import advance, move_table
from scorpion_agents.benchmark.played import FRESH_DEALS, STATUSES, Conditions, Played, Solved
from scorpion_agents.policies.agent import Identity
from scorpion_env import STEP_LIMIT, Games, InputError, Replay, Rules, deal_verdicts, solve_deals
from scorpion_env.kernels import Array

ROWS_PER_CHECK = 5000


def check_games(
    path: Path,
    games: Sequence[Played],
    agent: Identity,
    conditions: Conditions,
    verdicts: Array | None = None,
) -> None:
    """Check each game's verdict and ending. The deals are solved again, unless `verdicts` is given."""
    deals, rules = [game.deal for game in games], conditions.rules
    verdicts = deal_verdicts(deals, rules=rules) if verdicts is None else verdicts
    played = [game for game in games if game.ending != "skipped"]
    ends = _replayed(path, played, rules)
    outcomes = iter(zip(ends.is_won.tolist(), ends.is_over.tolist(), strict=True))
    for game, verdict in zip(games, verdicts.tolist(), strict=True):
        if game.verdict != STATUSES[verdict]:
            fault: str | None = f"stored as {game.verdict}, but the solver finds it {STATUSES[verdict]}"
        elif conditions.fresh_deals and not (verdict != 0 and game.deal in FRESH_DEALS):
            fault = "fresh_deals is set, but this deal cannot have been drawn as a fresh one"
        elif (game.ending == "skipped") != (conditions.winnable_only and verdict == 0):
            fault = f"stored as {game.ending}, but winnable_only skips the unwinnable deals and no others"
        elif game.ending == "skipped":
            fault = (
                "stored as skipped, but it has moves or calls" if game.actions or game.failed_calls else None
            )
        else:
            fault = _wrong_ending(game, agent, *next(outcomes))
        if fault:
            raise InputError(f"{path}, deal {game.deal}: {fault}; was it edited?")


def _replayed(path: Path, games: Sequence[Played], rules: Rules) -> Games:
    for game in games:
        if len(game.actions) > STEP_LIMIT:
            raise InputError(f"{path}, deal {game.deal}: it has more than {STEP_LIMIT} moves; was it edited?")
    moves = move_table([game.actions for game in games])
    try:
        return advance(Games.deal([game.deal for game in games], rules=rules), moves, (moves >= 0).sum(1))
    except InputError:
        for game in games:
            try:
                Replay(deal=game.deal, actions=game.actions, rules=rules)
            except InputError as error:
                raise InputError(f"{path}, deal {game.deal}: a stored move is illegal: {error}") from None
        raise


def _wrong_ending(game: Played, agent: Identity, is_won: bool, is_over: bool) -> str | None:
    steps = len(game.actions)
    if is_won != (game.ending == "won"):
        truth = "win" if is_won else "do not win"
    elif is_over != (game.ending in ("won", "stuck")):
        truth = "leave no legal move" if is_over else "leave a legal move"
    elif not is_over and (steps == STEP_LIMIT) != (game.ending == "step_limit"):
        truth = "reach the step limit" if steps == STEP_LIMIT else "do not reach the step limit"
    elif game.ending == "resigned" and not (
        agent.sees_hidden_cards and not steps and game.verdict != "winnable"
    ):
        return "stored as resigned, but only the oracle resigns, and only a deal that it cannot win"
    elif bool(game.note) != (game.ending in ("illegal", "error")):
        return f"stored as {game.ending}, but an illegal move or an error has a note, and nothing else does"
    elif game.retried_calls > game.failed_calls:
        return "it has more retried calls than failed ones"
    else:
        return None
    return f"stored as {game.ending}, but its {steps} moves {truth}"


class CensusCheck:
    """Verifies the rows of a census.

    Solving every stored deal again would make resuming pointless. So the census stores a checksum of each
    block of rows that it computes, and only a block that has no checksum is solved again.
    """

    def __init__(self, path: Path | None, rules: Rules, max_positions: int) -> None:
        self._path, self._rules, self._limit = path, rules, max_positions
        self._sums = path and path.with_suffix(".sums")
        self._known = set(self._sums.read_bytes().split()) if self._sums and self._sums.exists() else set()

    def _sum(self, rows: Sequence[Solved]) -> bytes:
        content = repr((str(self._rules), self._limit, [tuple(row) for row in rows]))
        return hashlib.sha256(content.encode()).hexdigest()[:32].encode()

    def add_checksum(self, rows: Sequence[Solved]) -> None:
        if self._sums is None:
            return
        with self._sums.open("ab") as file:  # A half-written line only means that its block is solved again.
            file.write(b"\n" + self._sum(rows))

    def check(self, rows: Sequence[Solved]) -> None:
        if self._sum(rows) in self._known:
            return
        for stored, found in zip(
            rows, solved_rows(self._rules, self._limit, [row.deal for row in rows]), strict=True
        ):
            if stored != found:
                raise InputError(
                    f"{self._path}, deal {stored.deal}: stored as {stored.verdict} after "
                    f"{stored.positions:,} positions, but the solver finds it {found.verdict} after "
                    f"{found.positions:,}; was it edited?"
                )
        self.add_checksum(rows)


def solved_rows(rules: Rules, max_positions: int, deals: Sequence[int] | Array) -> list[Solved]:
    verdicts, positions = solve_deals(deals, rules=rules, max_positions=max_positions)
    return [
        Solved(deal, STATUSES[verdict], seen)
        for deal, verdict, seen in zip(
            np.asarray(deals).tolist(), verdicts.tolist(), positions.tolist(), strict=True
        )
    ]
