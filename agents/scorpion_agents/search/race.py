"""The race between `champion-v2`'s lines, in fresh layouts, with the apprentice playing on after each.

A line meets few different views one reveal on, so the memo makes that playout cheap, and every layout
gets one. Only some are played deeper, to learn how far the values there were off.
"""

import math
from collections.abc import Callable

import numpy as np

from scorpion_env.kernels import Array

# These are `champion-v2`.
_FIRST_ROUND, _GROWTH = 48, 1.5  # worlds
_DEEP = 0.25  # the share of the worlds that are played deeper
_DOUBT = 80  # a line's own score weighs as much as playouts in so many worlds
_DEEP_DOUBT = 120  # and the guess that the values are right, as much as so many deeper ones
_UNMET = 0.25  # a layout that tells two lines apart may be yet to come, so no spread is taken for none
_HOPELESS = 1.5  # standard errors behind another line
_NEGLIGIBLE = 0.002

# Given worlds, the places of some lines and whether to go deep: a value for each world and line.
PlayOut = Callable[[Array, Array, bool], Array]


def race(priors: Array, samples: int, draw: Callable[[int], Array], play_out: PlayOut) -> Array:
    """How far each line is behind the best. One that can hardly prove better drops out."""
    behind: Array = priors.max() - priors
    racing, asked = np.arange(len(priors)), 0
    shallow = surprises = np.empty((0, len(priors)))
    while asked < samples and len(racing) > 1:
        start, asked = asked, min(max(round(_GROWTH * asked), _FIRST_ROUND), samples)
        worlds = draw(asked - start)
        values, deep = play_out(worlds, racing, False), math.ceil(_DEEP * len(worlds))
        shallow = np.vstack((shallow, values))
        surprises = np.vstack((surprises, play_out(worlds[:deep], racing, True) - values[:deep]))
        weight, deep_weight = len(shallow) + _DOUBT, len(surprises) + _DEEP_DOUBT
        scores = (_DOUBT * priors[racing] + shallow.sum(0)) / weight + surprises.sum(0) / deep_weight
        best = int(scores.argmax())
        behind[racing] = scores[best] - scores + 1e-9
        behind[racing[best]] = 0
        # A line is held against every better one, since it is often a near copy of one that is not the best.
        errors = np.sqrt(_variances(shallow) / weight + _variances(surprises) / deep_weight)
        places = np.argsort(-scores, kind="stable").argsort()
        beaten = scores[:, None] - scores + _NEGLIGIBLE >= _HOPELESS * errors
        hopeful = ~(beaten & (places[:, None] < places)).any(0)
        racing, shallow, surprises = racing[hopeful], shallow[:, hopeful], surprises[:, hopeful]
    return behind


def _variances(values: Array) -> Array:
    """Of the difference between each two lines in one world, about zero."""
    squares = np.array([((values - line[:, None]) ** 2).sum(0) for line in values.T])
    return np.asarray((squares + _UNMET) / (len(values) + 1))
