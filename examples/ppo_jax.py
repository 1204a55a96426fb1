"""PPO on the JAX env, compiled end to end. Requires the `jax` extra and optax.

python examples/ppo_jax.py --steps 1000000 --seeds 3

The script trains several seeds at once with `vmap`, and then scores each seed with `evaluate`. Learning
levels off after about 300,000 frames.

The network reads the observation of `ScorpionCards-v0`, and shares its weights across cards. A card's target
is the card one rank higher in the same suit, and its follower is the card one rank lower.
"""

import argparse
import functools
import math
import operator
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from scorpion_agents import avoid_repeats, evaluate
from scorpion_env import CARD_FACT_NAMES, DEAL, FIRST_TRAINING_DEAL, Games
from scorpion_env.jax import Position, Scorpion, State

NUM_ENVS = 256
ROLLOUT_STEPS = 32
BATCH_SIZE = 256
LEARNING_RATE = 3e-3
GAMMA = 0.995
GAE_LAMBDA = 0.85
CLIP_RANGE = 0.2
ENTROPY_COEF = 0.005
WIDTH = 32
LAYERS = 2
CHANNELS = 4
# At most ten cards have a legal move: one onto each of six columns, and four Kings into an empty column.
MOVERS = 10
# For a given move, a card is carried (0), left behind (1), in the destination column (2) or elsewhere (3).
ROLES = 4
ROW = CARD_FACT_NAMES.index("row")
CARD = np.arange(52)

Weights = dict[str, tuple[Array, Array]]
Observation = dict[str, Array]
env = Scorpion(observation="cards")


def init_weights(key: Array) -> Weights:
    shapes = {
        "embed": (len(CARD_FACT_NAMES), WIDTH),
        "rank": (13, WIDTH),
        **{f"layer {layer}": (5 * WIDTH, WIDTH) for layer in range(LAYERS)},
        "link": (WIDTH, CHANNELS),
        "move": (4 * WIDTH + ROLES * ROLES * CHANNELS, 2 * WIDTH),
        "score": (2 * WIDTH, 2),
        "table": (WIDTH, 2 * WIDTH),
        "deal and value": (2 * WIDTH, 2),
    }
    weights = {}
    for part, (name, shape) in zip(jax.random.split(key, len(shapes)), shapes.items(), strict=True):
        gain = 0.01 if name in ("score", "deal and value") else 1  # The initial policy is near uniform.
        weights[name] = gain * jax.random.normal(part, shape) / shape[0] ** 0.5, jnp.zeros(shape[1])
    return weights


@functools.partial(jax.vmap, in_axes=(None, 0))
def network(weights: Weights, observation: Observation) -> tuple[Array, Array]:
    """Return the masked logits and the value of each observation in a batch."""

    def dense(name: str, *inputs: Array) -> Array:
        matrix, bias = weights[name]
        return jnp.concatenate(inputs, -1) @ matrix + bias

    def gather(values: Array, cards: Array) -> Array:
        """Look up and concatenate the cards' embeddings. Index 52 means no card, and gives zeros."""
        return jnp.pad(values, ((0, 1), (0, 0)))[cards].reshape(len(cards), -1)

    # Each card receives messages from the cards directly under it and on it, its target and its follower.
    facts, column, neighbours = observation["cards"], observation["column"], observation["neighbours"]
    cards = dense("embed", jnp.sqrt(facts.astype(float))) + dense("rank", jax.nn.one_hot(CARD % 13, 13))
    for layer in range(LAYERS):
        cards += jax.nn.relu(dense(f"layer {layer}", gather(cards, jnp.column_stack([CARD, neighbours]))))
    table = jax.nn.relu(cards).mean(0)

    # A move is scored from the moving card, the card under it and its target. The score also uses a message
    # from every pair of a card and its target, pooled by the roles that the two cards have in the move.
    mask, row, target = observation["action_mask"], facts[:, ROW], neighbours[:, 2]
    legal = mask[:DEAL].reshape(52, 7)
    movers = jax.lax.top_k(legal.any(1).astype(float), MOVERS)[1]
    in_source = column == column[movers, None]
    in_destination = column == legal[movers].argmax(1)[:, None]
    roles = jnp.where(in_source, row < row[movers, None], 3 - in_destination)
    pairs = jax.nn.one_hot(ROLES * roles + roles[:, (CARD + 1) % 52], ROLES * ROLES, axis=1)
    messages = jax.nn.sigmoid(dense("link", cards)) * (target < 52)[:, None]  # A King has no target.
    links = (pairs @ messages).reshape(MOVERS, -1)
    involved = jnp.stack([movers, neighbours[movers, 0], target[movers]], 1)
    move_inputs = gather(cards, involved), jnp.tile(table, (MOVERS, 1)), jnp.log1p(links)
    scores = dense("score", jax.nn.relu(dense("move", *move_inputs)))
    # The first three columns have their own score, because the reserve is dealt onto them.
    by_column = scores[:, np.array([0, 0, 0, 1, 1, 1, 1])]
    deal, value = dense("deal and value", jax.nn.relu(dense("table", table)))
    logits = jnp.append(jnp.zeros((52, 7)).at[movers].set(by_column), deal)
    return jnp.where(mask, logits, -1e9), value


class Frames(NamedTuple):
    observation: Observation
    action: Array
    log_prob: Array
    value: Array
    reward: Array
    ended: Array  # Reaching the step limit counts as a loss, so no value is bootstrapped after it.
    won: Array


def collect(weights: Weights, states: State, pool: Position, key: Array) -> tuple[State, Frames]:
    def step(states: State, key: Array) -> tuple[State, Frames]:
        keys = jax.random.split(key, NUM_ENVS + 1)
        logits, value = network(weights, states.observation)
        action = jax.random.categorical(keys[0], logits)
        log_prob = jax.nn.log_softmax(logits)[np.arange(NUM_ENVS), action]
        after = jax.vmap(env.step)(states, action)
        ended = after.terminated | after.truncated
        frames = Frames(states.observation, action, log_prob, value, after.reward, ended, after.is_won)
        return jax.vmap(env.auto_reset, (0, 0, None))(after, keys[1:], pool), frames

    played: tuple[State, Frames] = jax.lax.scan(step, states, jax.random.split(key, ROLLOUT_STEPS))
    return played


def advantages(frames: Frames, last_value: Array) -> Array:
    """Return each frame's advantage, by generalised advantage estimation."""

    def step_back(later: tuple[Array, Array], now: Frames) -> tuple[tuple[Array, Array], Array]:
        next_value, next_advantage = later
        advantage = now.reward + GAMMA * ~now.ended * (next_value + GAE_LAMBDA * next_advantage) - now.value
        return (now.value, advantage), advantage

    return jax.lax.scan(step_back, (last_value, jnp.zeros(NUM_ENVS)), frames, reverse=True)[1]


def loss(weights: Weights, frames: Frames, advantage: Array) -> Array:
    logits, value = network(weights, frames.observation)
    log_probs = jax.nn.log_softmax(logits)
    ratio = jnp.exp(log_probs[np.arange(BATCH_SIZE), frames.action] - frames.log_prob)
    normalised = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
    clipped = ratio.clip(1 - CLIP_RANGE, 1 + CLIP_RANGE)
    policy_loss = -jnp.minimum(ratio * normalised, clipped * normalised).mean()
    value_loss = jnp.square(value - (frames.value + advantage)).mean()
    entropy = -(jnp.exp(log_probs) * log_probs).sum(1).mean()
    return policy_loss + 0.5 * value_loss - ENTROPY_COEF * entropy


def train(key: Array, pool: Position, steps: int) -> tuple[Weights, Array]:
    """Train one seed, and return its weights and its win rate in each rollout."""
    rollouts, batches = max(1, steps // (NUM_ENVS * ROLLOUT_STEPS)), NUM_ENVS * ROLLOUT_STEPS // BATCH_SIZE
    schedule = optax.linear_schedule(LEARNING_RATE, 0, rollouts * batches)
    optimiser = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(schedule, eps=1e-5))

    def learn(learner: Any, batch: tuple[Frames, Array]) -> tuple[Any, None]:
        weights, optimiser_state = learner
        updates, optimiser_state = optimiser.update(jax.grad(loss)(weights, *batch), optimiser_state)
        return (optax.apply_updates(weights, updates), optimiser_state), None

    def iterate(carry: tuple[Any, State], key: Array) -> tuple[tuple[Any, State], Array]:
        learner, states = carry
        play_key, order_key = jax.random.split(key)
        states, frames = collect(learner[0], states, pool, play_key)
        advantage = advantages(frames, network(learner[0], states.observation)[1])
        order = jax.random.permutation(order_key, NUM_ENVS * ROLLOUT_STEPS).reshape(batches, BATCH_SIZE)
        shuffled = jax.tree.map(lambda part: jax.lax.collapse(part, 0, 2)[order], (frames, advantage))
        learner, _ = jax.lax.scan(learn, learner, shuffled)
        win_rate = frames.won.sum() / frames.ended.sum().clip(1)
        return (learner, states), win_rate

    weights_key, deal_key, key = jax.random.split(key, 3)
    weights = init_weights(weights_key)
    states = jax.vmap(env.init, (0, None))(jax.random.split(deal_key, NUM_ENVS), pool)
    start = (weights, optimiser.init(weights)), states
    ((weights, _), _), curve = jax.lax.scan(iterate, start, jax.random.split(key, rollouts))
    return weights, curve


def train_seeds(seeds: int, steps: int, deals: int) -> tuple[list[Weights], Array]:
    """Train every seed on the winnable deals among the first `deals` training deals."""
    games = Games.deal(range(FIRST_TRAINING_DEAL, FIRST_TRAINING_DEAL + deals))
    pool = env.pool(games[games.verdicts(max_positions=100_000) == 1])
    run = jax.jit(jax.vmap(functools.partial(train, steps=steps), (0, None)))
    weights, curves = run(jax.vmap(jax.random.key)(np.arange(seeds)), pool)
    return [jax.tree.map(operator.itemgetter(seed), weights) for seed in range(seeds)], curves


best_actions = jax.jit(lambda weights, observation: network(weights, observation)[0].argmax(1))


def as_policy(weights: Weights) -> Callable[[Observation, Array], Any]:
    def policy(observation: Observation, action_mask: Array) -> Any:
        # JAX compiles once for each shape, so the batch is padded to a multiple of 128.
        games = len(action_mask)
        rows = np.arange(math.ceil(games / 128) * 128) % games
        padded = {key: part[rows] for key, part in (observation | {"action_mask": action_mask}).items()}
        return np.asarray(best_actions(weights, padded))[:games]

    return policy


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000, help="frames for each seed")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--deals", type=int, default=200_000, help="deals to solve for the training pool")
    parser.add_argument("--suite", default="validation-winnable")
    parser.add_argument("--first", type=int, default=10_000)
    arguments = parser.parse_args()
    print("Solving deals, compiling and training. A million frames take several minutes.", flush=True)
    trained, curves = train_seeds(arguments.seeds, arguments.steps, arguments.deals)
    for curve in np.asarray(curves):
        parts = np.array_split(curve, min(len(curve), 10))
        print("won in training:", *(f"{part.mean():.0%}" for part in parts))
    print(f"{time.process_time():.0f} CPU seconds, including solving and compiling")
    deals = {"suite": arguments.suite, "first": arguments.first}
    for seed, weights in enumerate(trained):
        policy = avoid_repeats(as_policy(weights))
        print(evaluate(policy, env_id="ScorpionCards-v0", batched=True, name=f"seed {seed}", **deals))
