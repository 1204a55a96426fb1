"""Storing a duel's games. The folder is always complete for the deals so far, and grows with the duel."""

import contextlib
import dataclasses
import itertools
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from scorpion_agents.benchmark.played import Conditions, Played
from scorpion_agents.benchmark.store import folder as store
from scorpion_agents.benchmark.store.checks import ROWS_PER_CHECK, check_games
from scorpion_agents.benchmark.store.parts import write_rows
from scorpion_agents.benchmark.store.rows import GAMES, read_rows
from scorpion_agents.policies.agent import Identity
from scorpion_env import InputError
from scorpion_env.suites import Deals

# Each save writes every game again, so the time between saves grows with the number of deals.
_MIN_SAVE_SECONDS, _SAVE_SECONDS_PER_DEAL = 1.0, 1e-3


@dataclasses.dataclass
class DuelGames:
    """The games of both agents. They are saved before the manifest, so it never lists a missing game."""

    folder: Path
    paths: list[Path]
    games: list[list[Played]]
    conditions: Conditions
    _saved_at: float = -np.inf
    _is_saved: bool = True

    def put(self, start: int, blocks: Sequence[list[Played]]) -> None:
        """Store a block of each agent's games at index `start`, and keep any later games."""
        for games, block in zip(self.games, blocks, strict=True):
            self._is_saved &= games[start : start + len(block)] == block
            games[start : start + len(block)] = block
        if time.monotonic() - self._saved_at > max(_MIN_SAVE_SECONDS, _SAVE_SECONDS_PER_DEAL * start):
            self.save()

    def save(self) -> None:
        if self._is_saved or not all(self.games):
            return
        deals = np.array([game.deal for game in min(self.games, key=len)])
        for path, games in zip(self.paths, self.games, strict=True):
            write_rows(path, GAMES, games[: len(deals)])
        store.amend_manifest(self.folder, self.conditions, deals=deals)
        self._saved_at, self._is_saved = time.monotonic(), True


@contextlib.contextmanager
def open_duel_games(
    folder: Path, agents: Sequence[Identity], deals: Deals, conditions: Conditions
) -> Iterator[DuelGames]:
    """Read the games in a locked folder, and save them on exit. A new folder lists one deal, with no game."""
    paths = [store.games_file(folder, index, agent) for index, agent in enumerate(agents)]
    games: list[list[Played]] = [[] for _ in agents]
    if len(deals) > 1 or all(map(Path.exists, paths)):
        games = [_read(path, agent, deals, conditions) for path, agent in zip(paths, agents, strict=True)]
    stored = DuelGames(folder, paths, games, conditions)
    try:
        yield stored
    finally:
        stored.save()


def _read(path: Path, agent: Identity, deals: Deals, conditions: Conditions) -> list[Played]:
    games = list(itertools.islice(read_rows(path, GAMES), len(deals))) if path.exists() else []
    if not np.array_equal([game.deal for game in games], deals):
        raise InputError(f"{path} lacks some games that {store.MANIFEST} lists; choose another folder")
    for start in range(0, len(games), ROWS_PER_CHECK):
        check_games(path, games[start : start + ROWS_PER_CHECK], agent, conditions)
    return games
