"""The game loop, which plays a policy one game at a time or in batches, and records how each game ends."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np

from scorpion_agents._util.clock import cpu_clock
from scorpion_agents.benchmark.execution.failures import CircuitBreaker, release_frames, with_retries
from scorpion_agents.benchmark.execution.game_buffer import UNFINISHED, code, forfeit, forfeit_to_error
from scorpion_agents.benchmark.execution.watchdog import Overdue, Timed, watchdog
from scorpion_agents.benchmark.played import PlayOptions
from scorpion_agents.errors import PolicyError
from scorpion_agents.policies.answers import UNREADABLE, to_action, to_actions
from scorpion_agents.policies.caller import PolicyCaller
from scorpion_agents.policies.deal_last import DealLastPlayer
from scorpion_agents.policies.oracle import Oracle
from scorpion_agents.policies.resolved import ResolvedPolicy
from scorpion_env import Game, Games, InputError
from scorpion_env.errors import brief
from scorpion_env.kernels import Array

_FAILED = object()
_MIN_DEAL_LAST_BATCH = 8  # Fewer games are quicker to play one at a time, and the moves are the same.
# A stopped game's ending, indexed by `is_over + is_won`.
_STOPPED_ENDINGS = np.array([code("step_limit"), code("stuck"), code("won")])


def play_games(
    policy: ResolvedPolicy,
    games: Games,
    buffer: Array,
    options: PlayOptions,
    breaker: CircuitBreaker,
    resign: Callable[[], bool] = bool,
) -> None:
    """Play each game that the buffer marks as unfinished. The agent resigns once `resign()` is true."""
    rows = np.flatnonzero(buffer["ending"] == UNFINISHED)
    buffer["steps"][rows] = 0
    with (
        cpu_clock() as clock,
        watchdog(options.move_seconds if policy.timed else None, buffer["deadline"]) as timed,
    ):
        loop = _GameLoop(PolicyCaller(policy), buffer, options, timed, breaker, resign)
        is_few = isinstance(policy.function, DealLastPlayer) and len(rows) < _MIN_DEAL_LAST_BATCH
        if is_few or not policy.batched:
            for row in rows.tolist():
                start = clock()
                loop.play_one(games[row], row)
                buffer["seconds"][row] = clock() - start
        elif len(rows):
            start = clock()
            loop.play_batch(games[rows], rows)
            turns = buffer["steps"][rows] + 1
            buffer["seconds"][rows] = (clock() - start) * turns / turns.sum()
    breaker.print_first_bug()


def _policy_seed(seed: int, tableau: Array) -> int:
    """Return a 32-bit seed, which any generator accepts, from the benchmark's seed and the visible cards."""
    return int.from_bytes(hashlib.sha256(seed.to_bytes(8) + tableau.tobytes()).digest()[:4])


class _GameLoop:
    """Plays one job. A failed call loses only the games that caused it, unless the breaker stops the job."""

    def __init__(
        self,
        caller: PolicyCaller,
        buffer: Array,
        options: PlayOptions,
        timed: Timed,
        breaker: CircuitBreaker,
        resign: Callable[[], bool],
    ) -> None:
        self._caller, self._buffer, self._options, self._timed = caller, buffer, options, timed
        self._breaker, self._resign = breaker, resign
        self._steps, self._actions, self._in_call = buffer["steps"], buffer["actions"], buffer["in_call"]

    def _call(self, rows: Any, call: Callable[[], Any]) -> tuple[Any, BaseException | None]:
        """Return the call's answer or its last error. Failed calls are counted on the first of the rows."""

        def attempt() -> Any:
            self._in_call[rows] = True
            try:
                return self._timed(call)
            except BaseException as error:
                self._breaker.failed(error)
                release_frames(error)  # The next try needs the memory if this one ran out of it.
                raise
            finally:
                self._in_call[rows] = False

        def count(*columns: str) -> None:
            for column in columns:
                self._buffer[column][np.ravel(rows)[0]] += 1

        def before_retry() -> None:
            count("failed_calls", "retried_calls")
            self._breaker.print_first_bug()

        retries = self._options.retries if self._caller.policy.may_repeat_calls else 0
        try:
            return with_retries(attempt, retries, before_retry), None
        except (KeyboardInterrupt, PolicyError):
            raise
        except BaseException as error:
            count("failed_calls")
            return None, error

    def _answer(self, rows: Any, call: Callable[[], Any]) -> Any:
        """Return the call's answer. If the call fails, forfeit the games and return `_FAILED`."""
        answer, error = self._call(rows, call)
        if error is None:
            return answer
        self._forfeit(rows, error)
        return _FAILED

    def _forfeit(self, rows: Any, error: BaseException) -> None:
        forfeit_to_error(self._buffer, rows, error)
        self._breaker.lost(np.size(rows), error)

    def _reset(self, games: Game | Games, rows: Any) -> bool:
        seed = _policy_seed(self._options.seed, games.observation()["tableau"])
        return self._answer(rows, lambda: self._caller.reset(seed)) is not _FAILED

    def _try_move(self, game: Game, row: int, answer: Any) -> int:
        """Play the answer and return its action, or else forfeit the game and return `UNREADABLE`."""
        self._breaker.answered()
        try:
            game.play(action := to_action(answer))
        except InputError as error:
            shown = answer.item() if isinstance(answer, np.generic) else answer
            forfeit(self._buffer, row, "illegal", f"action {brief(shown)}: {error}")
            return UNREADABLE
        return action

    def play_one(self, game: Game, row: int) -> None:
        if not self._reset(game, row):
            return
        policy, actions = self._caller.policy.function, self._actions[row]
        line = policy.line(game) if isinstance(policy, Oracle) else None
        masks: list[Array] = []

        def ask() -> Any:  # A retry gets a new mask, because the policy may have written to the first one.
            return self._caller.ask_one(game, masks.pop() if masks else game.action_mask())

        for step in range(self._options.step_limit + 1):
            masks[:] = [game.action_mask()]
            if not np.count_nonzero(masks[0]):
                self._buffer["ending"][row] = code("won" if game.is_won else "stuck")
            elif step == self._options.step_limit:
                self._buffer["ending"][row] = code("step_limit")
            elif line == [] or self._resign():
                self._buffer["ending"][row] = code("resigned")
            else:
                answer = line[step] if line else self._answer(row, ask)
                if answer is not _FAILED and (action := self._try_move(game, row, answer)) != UNREADABLE:
                    actions[step], self._steps[row] = action, step + 1
                    continue
            return

    def play_batch(self, waiting: Games, queue: Array) -> None:
        """Play the games in batches. Each game that ends is replaced by the next, so the batch stays full."""
        if not self._reset(waiting, queue):
            return
        # Slots are numbered in the order of the visible cards, so that they hide the deal numbers.
        slots = np.zeros(len(self._steps), np.int64)
        if self._caller.policy.takes_slots or self._caller.policy.guarded:
            slots[queue[np.argsort(waiting.views().keys(), kind="stable")]] = np.arange(len(queue))
        if isinstance(agent := self._caller.policy.function, DealLastPlayer):
            # Each game has its own seed, so that the agent's moves do not depend on the other games.
            seeds = [_policy_seed(self._options.seed, shown) for shown in waiting.observation()["tableau"]]
            agent.seed_slots(dict(zip(slots[queue].tolist(), seeds, strict=True)))
        waiting, queue = self._still_going(waiting, queue)
        games, rows, started = waiting[:0], queue[:0], 0
        while len(rows) or started < len(queue):
            if (room := self._options.batch_size - len(rows)) and started < len(queue):
                new = slice(started, started + room)
                games, rows = Games.concatenate([games, waiting[new]]), np.concatenate([rows, queue[new]])
                started += room
            if self._resign():
                self._buffer["ending"][[*rows, *queue[started:]]] = code("resigned")
                return
            games, rows = self._still_going(self._move_all(games, rows, slots[rows]), rows)

    def _still_going(self, games: Games, rows: Array) -> tuple[Games, Array]:
        over, endings = games.is_over, self._buffer["ending"]
        unfinished = endings[rows] == UNFINISHED
        stopped = over | (self._steps[rows] == self._options.step_limit) | ~unfinished
        if not np.count_nonzero(stopped):
            return games, rows
        ended = stopped & unfinished
        endings[rows[ended]] = _STOPPED_ENDINGS[over[ended].astype(np.intp) + games.is_won[ended]]
        return games[~stopped], rows[~stopped]

    def _move_all(self, games: Games, rows: Array, slots: Array) -> Games:
        answers = self._ask_all(games, rows, slots)
        actions = to_actions(answers)
        try:
            after = games.step(actions) if actions.min() >= 0 else None
        except InputError:
            after = None
        if after is None:
            legal = (actions >= 0) & games.action_mask()[np.arange(len(games)), actions]
            for place in np.flatnonzero(~legal & (self._buffer["ending"][rows] == UNFINISHED)).tolist():
                self._try_move(games[place], rows[place], answers[place])
            after, rows, actions = games.step(np.where(legal, actions, -1)), rows[legal], actions[legal]
        steps = self._steps[rows]
        self._actions[rows, steps], self._steps[rows] = actions, steps + 1
        return after

    def _ask_all(self, games: Games, rows: Array, slots: Array) -> Array:
        answers, error = self._call(rows, lambda: self._caller.ask_all(games, games.action_mask(), slots))
        if error is None:
            self._breaker.answered()
            return np.asarray(answers)
        if len(rows) == 1 or isinstance(error, Overdue) or not self._caller.policy.may_repeat_calls:
            self._forfeit(rows, error)
            return np.full(len(rows), UNREADABLE)
        # Halve the batch, so that only the games at fault are lost. This failed call is counted on them too.
        halves = (slice(len(rows) // 2), slice(len(rows) // 2, None))
        answers = np.concatenate([self._ask_all(games[h], rows[h], slots[h]).astype(object) for h in halves])
        if len(at_fault := rows[self._buffer["ending"][rows] != UNFINISHED]):
            self._buffer["failed_calls"][rows[0]] -= 1
            self._buffer["failed_calls"][at_fault[0]] += 1
        return np.asarray(answers)
