"""Gumbel search with mctx on the JAX env, compiled as one `jit`. Requires the `jax` extra and mctx.

python examples/mctx_search.py --first 100

The policy samples winnable layouts (assignments of the hidden cards), searches one tree for each layout, and
plays the move with the highest average weight. The prior is uniform, except that it rarely deals the reserve.
A leaf's value is the return of one random playout. To use your own networks, replace `prior_and_value`.
"""

import argparse
from typing import Any

import jax
import jax.numpy as jnp
import mctx
import numpy as np
from jax import Array

from scorpion_agents import avoid_repeats, evaluate
from scorpion_env import DEAL, Rules, View, Views
from scorpion_env.jax import Scorpion, State

LAYOUTS = 32
SIMULATIONS = 8
PLAYOUT_STEPS = 60
# mctx's actions are slots: slot `i` is the `i`-th legal move. There are at most 25, except in Wasp.
SLOTS = 25
ILLEGAL_LOGIT = -1e9
DEAL_LOGIT = -3.0


def step_all(states: State, actions: Array) -> State:
    """Play one action in each game. A state records its rules, so `jit` compiles once for each variant."""
    env = Scorpion(rules=states.position.rules, max_episode_steps=None)
    stepped: State = jax.vmap(env.step)(states, actions)
    return stepped


def slot_to_action(state: State, slot: Array) -> Array:
    """Return the env's action for a slot."""
    return (state.legal_action_mask.cumsum() <= slot).sum()


def prior(state: State) -> Array:
    """Return logits over the slots. If dealing the reserve is legal, it comes after all the card moves."""
    slots, moves = jnp.arange(SLOTS), state.legal_action_mask[:DEAL].sum()
    is_deal = (slots == moves) & state.legal_action_mask[DEAL]
    return jnp.where(slots < moves, 0.0, jnp.where(is_deal, DEAL_LOGIT, ILLEGAL_LOGIT))


def playouts(states: State, key: Array) -> Array:
    """Return each game's total reward under random play that rarely deals the reserve."""

    def step(carry: tuple[State, Array, int]) -> tuple[State, Array, int]:
        states, returns, count = carry
        # Play the legal action with the highest random priority. Dealing draws from a smaller range.
        limits = np.array([2**20] * DEAL + [2**18])
        priorities = jax.random.randint(jax.random.fold_in(key, count), (365,), 0, limits)
        # `max` is faster than `argmax` on a CPU, so each action's number is stored in the low nine bits.
        actions = (states.legal_action_mask * (512 * priorities + jnp.arange(365))).max(1) % 512
        states = step_all(states, actions)
        return states, returns + states.reward, count + 1

    def should_continue(carry: tuple[State, Array, int]) -> Array:
        states, _, count = carry
        return ~states.terminated.all() & (count < PLAYOUT_STEPS)

    return jax.lax.while_loop(should_continue, step, (states, jnp.zeros_like(states.reward), 0))[1]


def prior_and_value(states: State, key: Array) -> dict[str, Array]:
    return {"prior_logits": jax.vmap(prior)(states), "value": playouts(states, key)}


def recurrent_fn(params: Any, key: Array, slots: Array, parents: State) -> tuple[Any, State]:
    states = step_all(parents, jax.vmap(slot_to_action)(parents, slots))
    discount = 1.0 - states.terminated
    return mctx.RecurrentFnOutput(
        reward=states.reward, discount=discount, **prior_and_value(states, key)
    ), states


@jax.jit
def search(states: State, key: Array) -> Any:
    """Return the improved policy over the slots, averaged over the layouts."""
    root_key, key = jax.random.split(key)
    root = mctx.RootFnOutput(embedding=states, **prior_and_value(states, root_key))
    invalid = root.prior_logits == ILLEGAL_LOGIT
    output = mctx.gumbel_muzero_policy((), key, root, recurrent_fn, SIMULATIONS, invalid)
    return output.action_weights.mean(0)


class Search:
    takes_views = True  # The benchmark passes this policy a View instead of an observation.

    def reset(self, *, seed: int, rules: Rules) -> None:
        if rules.empty_column == "any":
            raise ValueError(f"{rules} can have more than {SLOTS} legal moves, which is the number of slots")
        self.env, self.rng = Scorpion(rules=rules), np.random.default_rng(seed)

    def __call__(self, view: View, action_mask: Any) -> int:
        legal, views = view.legal_actions(), Views.of([view])
        if len(legal) == 1:
            return legal[0]
        layouts, _ = views.sample_winnable(self.rng, LAYOUTS, max_draws=50 * LAYOUTS)
        if not len(layouts):
            layouts = views.sample(self.rng, LAYOUTS)
        # JAX compiles once for each shape, so layouts are repeated if too few were found.
        states = self.env.from_games(layouts[np.arange(LAYOUTS) % len(layouts)])
        weights = np.asarray(search(states, jax.random.key(self.rng.integers(2**31))))
        return legal[np.where(action_mask[legal], weights[: len(legal)], -np.inf).argmax()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", default="validation-winnable")
    parser.add_argument("--first", type=int, default=100)
    arguments = parser.parse_args()
    results = evaluate(avoid_repeats(Search()), suite=arguments.suite, first=arguments.first, name="mctx")
    print(results, f"{results.summary()['cpu_seconds_a_winnable_deal']:.2f} CPU seconds per deal", sep="\n")
