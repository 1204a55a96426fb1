"""The sizes of a graph network's matrices, which all follow from its width."""

from collections.abc import Sequence

from scorpion_agents.policies.graph.batch import ACTORS, MOVE_INPUTS, NODE_INPUTS, ROLE_PAIRS
from scorpion_agents.policies.graph.messages import GROUPS, SPREAD
from scorpion_env import InputError

MEAN_NODES = 16  # The sum over a game's nodes is divided by this.


def checked_widths(widths: Sequence[int]) -> int:
    """Return the width that all the layers share, or raise `InputError`."""
    if not isinstance(widths, Sequence) or len(set(widths)) != 1 or widths[0] % GROUPS or widths[0] < 1:
        raise InputError(
            f"a graph network's layers must all have one width, a multiple of {GROUPS}, not {widths}"
        )
    return widths[0]


def actor_shapes(width: int, depth: int) -> list[tuple[int, int]]:
    """Return the `(inputs, outputs)` of the embedding, each layer, the crossing layer and the scorer."""
    scorer_inputs = MOVE_INPUTS + (ACTORS + 1) * width + ROLE_PAIRS * width // GROUPS
    heads = [(width, width // GROUPS), (scorer_inputs, 2 * width), (2 * width, 1)]
    return [(NODE_INPUTS, width), *[(SPREAD * width, width)] * depth, *heads]
