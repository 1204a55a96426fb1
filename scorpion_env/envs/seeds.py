"""Seeding. Gymnasium allows seeds of any size, and a seed below 2**63 is also a deal number."""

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
    """Return the state of each env's deal generator, from an array of uint64 or Python int seeds."""
    if seeds.dtype == object:
        seeds = np.array([seed if seed < 2**64 else _hashes(seed, 1)[0] for seed in seeds], np.uint64)
    return seeded_streams(seeds)


def _hashes(seed: int, count: int) -> Array:
    """Return `count` uint64 hashes of a seed. The first hashes do not depend on `count`."""
    return np.random.SeedSequence(seed).generate_state(count, np.uint64)


def drawn_seeds(rng: np.random.Generator, count: int) -> Array:
    """Draw uint64 seeds that are too large to be deal numbers."""
    if not isinstance(rng, np.random.Generator):
        raise InputError(f"np_random takes a generator such as np.random.default_rng(0), not {brief(rng)}")
    return rng.integers(LAST_DEAL + 1, 2**64, count, np.uint64)


class BatchSeeds(NamedTuple):
    seeds: Array  # The dtype is uint64, or object if the seeds came as a list or do not all fit.
    streams: Array  # Each uint64 is the state of the generator of one env's later deals.
    given: Array  # This marks the envs that were given a seed.


def batch_seeds(seed: Any, count: int) -> BatchSeeds:
    """Expand the `seed` of a vector env's reset: None, one int, or a list of ints and Nones."""
    if seed is None:
        return BatchSeeds(np.zeros(count, np.uint64), np.zeros(count, np.uint64), np.zeros(count, np.bool_))
    if np.ndim(seed) == 0:
        first = checked_seed(seed)
        steps = np.arange(count, dtype=np.uint64 if first + count <= 2**64 else object)
        seeds = steps + steps.dtype.type(first)
        # Streams depend on the pair (first, i). With first + i, neighbouring seeds would share deals.
        streams = streams_of(_hashes(first, count))
        streams[:1] = streams_of(seeds[:1])  # Env 0 plays the same deals as a single env.
        return BatchSeeds(seeds, streams, np.ones(count, np.bool_))
    require_flat("seeds", seed)
    if len(seed) != count:
        raise InputError(f"a list of seeds needs one for each of the {count} envs, not {len(seed)}")
    seeds = np.array([0 if one is None else checked_seed(one) for one in seed], object)
    return BatchSeeds(seeds, streams_of(seeds), np.array([one is not None for one in seed]))
