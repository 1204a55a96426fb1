"""Playing a language model's games. Each answer is stored as it arrives, so none is paid for twice."""

import concurrent.futures
import contextlib
import copy
import dataclasses
import threading
from collections.abc import Iterator

from scorpion_agents.benchmark.execution.failures import CircuitBreaker, with_retries
from scorpion_agents.benchmark.execution.game_buffer import new_buffer
from scorpion_agents.benchmark.execution.game_loop import play_games
from scorpion_agents.benchmark.execution.workers import Workers
from scorpion_agents.benchmark.played import PlayOptions
from scorpion_agents.benchmark.store.transcripts import Exchange, Transcripts
from scorpion_agents.policies.resolved import ResolvedPolicy
from scorpion_agents.policies.text_policy import checked_answer
from scorpion_env import Games, InputError
from scorpion_env.kernels import Array


@contextlib.contextmanager
def open_threads(count: int) -> Iterator[tuple[Workers, threading.Event]]:
    """Yield `count` threads as workers, and an event that tells their games to stop."""
    stop = threading.Event()
    with concurrent.futures.ThreadPoolExecutor(count) as pool:
        try:
            yield Workers(pool.submit, lambda: count) if count > 1 else Workers(), stop
        finally:
            stop.set()


class Conversation:
    """One deal played by a `TextPolicy`.

    A copy of the policy calls `_complete` in place of the user's function. That method replays the stored
    answers first and then stores the new ones, so the policy itself never needs the deal number.
    """

    def __init__(
        self,
        policy: ResolvedPolicy,
        options: PlayOptions,
        transcripts: Transcripts,
        stop: threading.Event,
        breaker: CircuitBreaker,
        deal: int,
    ) -> None:
        own = copy.copy(policy.function)
        self._ask, own.complete = own.complete, self._complete
        self._policy = policy.with_function(own)
        self._options, self._transcripts, self._stop, self._deal = options, transcripts, stop, deal
        self._exchanges, self._used = transcripts.read(deal), 0
        self._breaker, self._retried = breaker, 0
        self._our_error: Exception | None = None  # The game loop would blame this on the policy.

    def play(self, games: Games) -> Array:
        # Retrying a whole move would give the model new attempts, so `_ask_model` retries single calls.
        buffer, options = new_buffer(1), dataclasses.replace(self._options, retries=0)
        play_games(self._policy, games, buffer, options, self._breaker)
        if self._our_error is not None:
            raise self._our_error
        buffer["failed_calls"] += self._retried
        buffer["retried_calls"] += self._retried
        return buffer

    def _complete(self, prompt: str) -> str:
        if self._used < len(self._exchanges):
            exchange = self._exchanges[self._used]
            self._retried += exchange.failed_calls
            if exchange.prompt != prompt:
                self._our_error = InputError(
                    f"{self._transcripts.folder} has another prompt for deal {self._deal}: the policy's "
                    "wording has changed, or the file was edited; choose another folder"
                )
                raise self._our_error
        else:
            self._exchanges.append(exchange := self._ask_model(prompt))
            try:
                self._transcripts.write(self._deal, self._exchanges)
            except OSError as error:
                self._our_error = error
                raise
        self._used += 1
        return exchange.answer

    def _ask_model(self, prompt: str) -> Exchange:
        before = self._retried

        def ask() -> str:
            if self._stop.is_set():
                raise concurrent.futures.CancelledError  # The benchmark is over.
            return checked_answer(self._ask(prompt))

        def count() -> None:
            self._retried += 1

        answer = with_retries(ask, self._options.retries, count, sleep=self._stop.wait)
        return Exchange(prompt, answer, self._retried - before)
