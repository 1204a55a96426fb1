"""Compare the speed of the JAX env with pgx's 2048 and the vector env. Requires `pip install pgx`.

The script plays 1,024 games on one core. It first records random legal actions, and then times their replay
in one `scan`. The whole state is carried between steps, so every step computes its observation and mask.

python experiments/jax_speed.py [--trial]

With --trial, the script times only two rounds and prints the table without publishing it.
"""

import argparse
import functools
import os
import time
from collections.abc import Callable
from typing import Any

from publishing import publish
from speed import ROUNDS, ROWS, Replayer, batch, rate, rates, ratio

from scorpion_env import Games, suite

STEPS = 100
Step = Callable[[Any, Any, Any], Any]  # Maps a state, an action and a key to the next state.


def compiled(init: Callable[[Any], Any], step: Step) -> tuple[Replayer, float]:
    """Return a function that replays recorded actions, and the CPU seconds taken to trace and compile it."""
    import jax

    def record(states: Any, keys: Any) -> tuple[Any, Any]:
        logits = jax.numpy.log(states.legal_action_mask)
        actions = jax.random.categorical(jax.random.fold_in(keys[0], 1), logits)
        return jax.vmap(step)(states, actions, keys), actions

    def play(states: Any, moves: Any) -> Any:
        return jax.lax.scan(lambda states, move: (jax.vmap(step)(states, *move), None), states, moves)[0]

    keys = jax.random.split(jax.random.key(0), (STEPS + 1, ROWS))
    starts = jax.jit(jax.vmap(init))(keys[0])
    moves = jax.lax.scan(record, starts, keys[1:])[1], keys[1:]
    jax.clear_caches()
    begun = time.process_time()
    program = jax.jit(play).lower(starts, moves).compile()
    seconds = time.process_time() - begun

    def replay() -> int:
        jax.block_until_ready(program(starts, moves))
        return STEPS * ROWS

    return replay, seconds


def cases() -> dict[str, tuple[Replayer, float]]:
    import pgx
    from pgx.experimental import auto_reset

    from scorpion_env.jax import Scorpion

    peer, tableau, cards = pgx.make("2048"), Scorpion(), Scorpion(observation="cards")
    pool = tableau.pool(Games.deal(suite("validation-winnable")))

    def stepping(env: Scorpion) -> tuple[Replayer, float]:
        return compiled(env.init, lambda state, action, key: env.step(state, action))

    def resetting(starts: Any) -> tuple[Replayer, float]:
        init = functools.partial(tableau.init, pool=starts)
        return compiled(
            init, lambda state, action, key: tableau.auto_reset(tableau.step(state, action), key, starts)
        )

    return {
        "pgx's 2048, `step`": compiled(peer.init, peer.step),
        "the same, with its `auto_reset`": compiled(peer.init, auto_reset(peer.step, peer.init)),
        "`Scorpion().step`": stepping(tableau),
        "the same, with `auto_reset` from a pool of 100,000": resetting(pool),
        "the same, with `auto_reset` to a new deal": resetting(None),
        '`Scorpion(observation="cards").step`': stepping(cards),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trial", action="store_true")
    trial = parser.parse_args().trial
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # This must happen before JAX starts its threads.
    timed, vector = cases(), "the vector env, with resets"
    replays = {name: replay for name, (replay, _) in timed.items()} | {vector: batch(ROWS)}
    found = rates(replays, rounds=2 if trial else ROUNDS)
    peer = next(iter(found.values()))
    rows = [
        [name, rate(values), ratio(values, peer), f"{timed[name][1]:.1f}" if name in timed else ""]
        for name, values in found.items()
    ]
    publish("jax", ["", "steps per CPU second", "times 2048", "CPU seconds to compile"], rows, trial=trial)
