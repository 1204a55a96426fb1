"""Seeds of any size, as Gymnasium takes them. One below 2**63 is also a deal's number."""

from typing import Any, NamedTuple

import numpy as np

from scorpion_env.core.arrays import Array
from scorpion_env.core.episode import seeded_streams
from scorpion_env.errors import InputError, as_scalar, brief, require_flat

LAST_DEAL = 2**63 - 1


def checked_seed(seed: Any) -> int:
    number = as_scalar(seed)
    if isinstance(number, bool) or not isinstance(number, int) or number < 0:
        raise InputError(f"a seed must be a whole number from 0 up, not {brief(seed)}")
    return int(number)


def streams_of(seeds: Array) -> Array:
    """The state of each env's stream of deals, from seeds that are uint64 or Python's ints."""
    if seeds.dtype == object:
        seeds = np.array([seed if seed < 2**64 else _hashes(seed, 1)[0] for seed in seeds], np.uint64)
    return seeded_streams(seeds)


def _hashes(seed: int, count: int) -> Array:
    """uint64. A greater count only adds to them."""
    return np.random.SeedSequence(seed).generate_state(count, np.uint64)


def drawn_seeds(rng: np.random.Generator, count: int) -> Array:
    """uint64 seeds that name no deal."""
    if not isinstance(rng, np.random.Generator):
        raise InputError(f"np_random takes a generator such as np.random.default_rng(0), not {brief(rng)}")
    return rng.integers(LAST_DEAL + 1, 2**64, count, np.uint64)


class BatchSeeds(NamedTuple):
    seeds: Array  # uint64, or objects if they came as a list or some do not fit
    streams: Array  # uint64: where each env's later deals come from
    given: Array  # bool


def batch_seeds(seed: Any, count: int) -> BatchSeeds:
    """From None, one seed for all, or a list with a seed or None for each env."""
    if seed is None:
        return BatchSeeds(np.zeros(count, np.uint64), np.zeros(count, np.uint64), np.zeros(count, np.bool_))
    if np.ndim(seed) == 0:
        first = checked_seed(seed)
        steps = np.arange(count, dtype=np.uint64 if first + count <= 2**64 else object)
        seeds = steps + steps.dtype.type(first)
        # By the pair (first, i): by first + i, runs with neighbouring seeds would play the same deals.
        streams = streams_of(_hashes(first, count))
        streams[:1] = streams_of(seeds[:1])  # env 0 plays as a single env does
        return BatchSeeds(seeds, streams, np.ones(count, np.bool_))
    require_flat("seeds", seed)
    if len(seed) != count:
        raise InputError(f"a list of seeds needs one for each of the {count} envs, not {len(seed)}")
    seeds = np.array([0 if one is None else checked_seed(one) for one in seed], object)
    return BatchSeeds(seeds, streams_of(seeds), np.array([one is not None for one in seed]))
