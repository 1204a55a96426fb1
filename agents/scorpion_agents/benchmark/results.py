"""One agent's games on a set of deals."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from scorpion_agents._util.progress import OnProgress, silent
from scorpion_agents.analysis.lines import advance, move_table
from scorpion_agents.analysis.risk import MOST_UNSEEN, SAMPLES, DealRisks, deal_risks
from scorpion_agents.benchmark.played import Conditions, Played
from scorpion_agents.benchmark.statistics.tally import Tally
from scorpion_agents.benchmark.store import folder as store
from scorpion_agents.benchmark.store.checks import ROWS_PER_CHECK, check_games
from scorpion_agents.benchmark.store.parts import rows_so_far, write_rows
from scorpion_agents.benchmark.store.rows import GAMES, moves_text
from scorpion_agents.benchmark.store.transcripts import Exchange, Transcripts
from scorpion_agents.policies.agent import Identity
from scorpion_agents.policies.registry.lookup import is_retired
from scorpion_agents.tables import caveat_lines, fault_lines, label
from scorpion_env import Games, InputError, Replay, UndecidedError, deal_verdicts
from scorpion_env._util.files import checked_path
from scorpion_env.errors import whole_number
from scorpion_env.kernels import Array

_GAMES_PER_BLOCK = 1000


class Results:
    """One agent's games, as `evaluate` and `load_results` return them.

    `len(results)` is the number of deals, which the shapes below call `n`.

    Attributes:
        agent (str): The agent's name.
        version (str): The agent's version.
        rules (Rules): The rules that were played.
        seed (int): The benchmark's seed.
    """

    def __init__(
        self,
        identity: Identity,
        conditions: Conditions,
        games: list[Played],
        transcripts: Transcripts | None = None,
    ) -> None:
        self._transcripts = transcripts or Transcripts()
        self._identity, self._conditions, self._games = identity, conditions, games
        self.agent, self.version = identity.agent, identity.version
        self.rules, self.seed = conditions.rules, conditions.seed

    def __len__(self) -> int:
        return len(self._games)

    @functools.cached_property
    def deals(self) -> Array:
        """The deal numbers in the order played, as int64 `(n,)`."""
        return np.array([game.deal for game in self._games], np.int64)

    @functools.cached_property
    def won(self) -> Array:
        """Whether each deal was won, as bool `(n,)`."""
        return np.array([game.ending == "won" for game in self._games])

    @property
    def wins(self) -> int:
        """The number of deals that were won."""
        return int(self.won.sum())

    @property
    def win_rate(self) -> float:
        """The share of all the deals that were won, counting the unwinnable deals too."""
        return self.wins / len(self)

    @property
    def ci95(self) -> tuple[float, float]:
        """The 95% Wilson interval of the win rate."""
        low, high = self.summary()["ci95"]
        return low, high

    def summary(self) -> dict[str, Any]:
        """Return the figures that `scorpion bench --json` prints.

        Returns:
            A dict that identifies the agent and the deals. It has `wins`, `win_rate` and `ci95` over all the
            deals, `share_of_winnable` and `share_ci95` over the winnable ones, the CPU time and any `faults`.
            docs/reference/evaluation.md#the-summary lists every key.
        """
        return self._tally.summary(self._conditions)

    @functools.cached_property
    def _tally(self) -> Tally:
        return Tally(self._identity, self._games)

    def risks(self, samples: int = SAMPLES, *, seed: int = 0, threads: int = 1) -> Array:
        """Estimate the total risk that the agent took in each game.

        A move's risk is the share of its view's winnable layouts that the move loses. The risks of a game
        are summed for as long as the game can still be won. One minus the mean of these sums estimates the
        share of winnable deals won, with a lower variance than the wins have.

        Args:
            samples: The number of layouts with which each move is judged.
            seed: The seed for sampling the layouts.
            threads: The number of threads to solve on.

        Returns:
            The sums as float64 `(n,)`, with NaN for a deal that could never be won.

        Raises:
            UndecidedError: If the solver cannot decide a deal or a layout.
        """
        return self._risks(samples, seed, threads, silent).total

    def _risks(self, samples: int, seed: int, threads: int, on_progress: OnProgress) -> DealRisks:
        samples = whole_number("samples", samples, 1, 10_000)
        rng = np.random.default_rng(whole_number("a seed", seed, 0))
        rows = self._winnable_rows()
        total, by_unseen = np.full(len(self), np.nan), np.zeros(MOST_UNSEEN + 1)
        size = max(1, _GAMES_PER_BLOCK * SAMPLES // max(samples, SAMPLES))
        for start in range(0, len(rows), size):
            block = rows[start : start + size]
            starts, moves = self._starts_and_moves(block)
            total[block], staged = deal_risks(starts, moves, rng.spawn(1)[0], samples, threads)
            by_unseen += staged
            on_progress(f"risks of {self.agent}", start + len(block), len(rows), "deals")
        return DealRisks(total, by_unseen)

    def _winnable_rows(self, first: int | None = None) -> list[int]:
        """Return the rows of the winnable deals. Skipping undecided deals would bias a figure."""
        games = self._games[:first]
        if self._conditions.undecided_left_out or any(game.verdict == "unknown" for game in games):
            raise UndecidedError(
                f"the solver left some deals of {self.rules} undecided, so the winnable ones are not known"
            )
        return [row for row, game in enumerate(games) if game.verdict == "winnable"]

    def _starts_and_moves(self, rows: list[int]) -> tuple[Games, Array]:
        return Games.deal(self.deals[rows], rules=self.rules), move_table(
            [self._games[row].actions for row in rows]
        )

    def to_frame(self) -> Any:
        """Return the games as a pandas data frame, with one row for each deal.

        Returns:
            A frame with the columns `deal`, `won`, `verdict`, `ending`, `steps`, `revealed`, `suits`,
            `cpu_seconds`, `moves` and `note`. `revealed` counts the face-down cards that were turned up, and
            `suits` counts the completed suits, as the env's `info` does.

        Raises:
            ImportError: If pandas is not installed.
        """
        try:
            import pandas
        except ImportError:
            raise ImportError("to_frame needs pandas: pip install pandas") from None
        games = self._games
        steps = np.array([len(game.actions) for game in games])
        starts, moves = self._starts_and_moves(list(range(len(games))))
        before, after = starts.observation(), advance(starts, moves, steps).observation()
        columns = {
            "deal": self.deals,
            "won": self.won,
            "verdict": [game.verdict for game in games],
            "ending": [game.ending for game in games],
            "steps": steps,
            "revealed": before["face_down"].sum((1, 2)) - after["face_down"].sum((1, 2)),
            "suits": after["completed"].sum(1),
            "cpu_seconds": [game.microseconds / 1e6 for game in games],
            "moves": [moves_text(game.actions) for game in games],
            "note": [game.note for game in games],
        }
        return pandas.DataFrame(columns)

    def replay(self, deal: int) -> Replay:
        """Return the game that was played on one deal.

        Args:
            deal: The deal number.

        Returns:
            The deal with the agent's moves.
        """
        game = self._game(deal)
        return Replay(deal=game.deal, actions=game.actions, rules=self.rules)

    def transcript(self, deal: int) -> list[Exchange]:
        """Return what a `TextPolicy` was asked on one deal, and what it answered.

        Args:
            deal: The deal number.

        Returns:
            The exchanges in order. The list is empty for any other kind of policy.
        """
        return self._transcripts.read(self._game(deal).deal)

    def _game(self, deal: int) -> Played:
        places = np.flatnonzero(self.deals == whole_number("a deal number", deal, 0))
        if not len(places):
            raise InputError(f"{self.agent} did not play deal {deal}")
        return self._games[int(places[0])]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Store the games in the format that `scorpion bench --out` writes.

        Args:
            folder: A new or empty folder.

        Raises:
            InputError: If the folder already holds results or other files.
        """
        folder = checked_path(folder)
        path = store.games_file(folder, 0, self._identity)
        if (folder / store.MANIFEST).exists() and store.holds_games(path):
            raise InputError(f"{folder} already holds results; choose another folder")
        first, last = self._games[0].deal, self._games[-1].deal
        is_range = last - first + 1 == len(self) and (np.diff(self.deals) == 1).all()
        deals = range(first, last + 1) if is_range else self.deals
        with store.open_benchmark(folder, store.Benchmark([self._identity], deals, self._conditions)):
            store.amend_manifest(folder, self._conditions, [self._identity])
            self._transcripts.copy_to(Transcripts(path), [game.deal for game in self._games])
            write_rows(path, GAMES, self._games)

    def __repr__(self) -> str:
        summary = self.summary()
        (low, high), share = summary["ci95"], summary["share_of_winnable"]
        line = f"{label(summary)}: won {self.wins:,} of {len(self):,} deals"
        line += f", {self.win_rate:.2%} (95% CI {low:.2%} to {high:.2%})"
        line += "" if share is None else f", {share:.1%} of the winnable ones"
        return "\n".join([line, *fault_lines(summary), *caveat_lines(summary)])


def load_results(folder: str | os.PathLike[str]) -> list[Results]:
    """Open a results folder, and verify every game by replaying its moves.

    Args:
        folder: The folder of a finished benchmark or of a duel. A benchmark of an agent that has since been
            removed cannot be finished, so it opens with the games that it has.

    Returns:
        The results of each agent, in the order in which they were given.

    Raises:
        InputError: If the folder is unfinished or damaged, or a stored game fails verification.
    """
    folder = checked_path(folder)
    agents, deals, conditions = store.read_benchmark(folder)
    paths = [store.games_file(folder, index, identity) for index, identity in enumerate(agents)]
    missing = [path.name for path in paths if not path.exists()]
    if missing and not any(map(is_retired, agents)):
        raise InputError(
            f"{folder} is unfinished, as {missing[0]} is missing; repeat its command with --resume"
        )

    @functools.cache  # The agents share their deals.
    def verdicts(block: int) -> Array:
        return deal_verdicts(
            deals[ROWS_PER_CHECK * block : ROWS_PER_CHECK * (block + 1)], rules=conditions.rules
        )

    def checked(path: Path, identity: Identity) -> Iterator[Played]:
        for block, games in enumerate(rows_so_far(path, GAMES, deals, ROWS_PER_CHECK)):
            check_games(path, games, identity, conditions, verdicts(block)[: len(games)])
            yield from games

    results = [
        Results(agent, conditions, games, Transcripts(path))
        for path, agent in zip(paths, agents, strict=True)
        if (games := list(checked(path, agent)))
    ]
    if not results:
        raise InputError(f"{folder} is unfinished, and holds no games")
    return results
