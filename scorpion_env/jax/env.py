"""The JAX env and its state: rewards, the end of an episode, and resets."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from scorpion_env.core.cards import ACTIONS, COLUMNS
from scorpion_env.core.episode import ILLEGAL_REWARD
from scorpion_env.envs.options import EnvOptions, checked_start, env_options
from scorpion_env.errors import InputError, as_scalar, unknown, whole_number
from scorpion_env.games import Games
from scorpion_env.jax import convert, moves, observations
from scorpion_env.jax.position import Position
from scorpion_env.rules import SCORPION, Rules
from scorpion_env.suites import STEP_LIMIT

_OBSERVATIONS = ("tableau", "cards")
_SHARED_OPTIONS = ("rules", "reward", "reveal_reward", "suit_reward", "win_reward", "gamma")


@contextlib.contextmanager
def _standard_promotion() -> Iterator[None]:
    """Use JAX's default promotion rules inside the env, even if the caller has chosen the strict ones.

    The rules of play multiply integers by bools and broadcast across ranks on purpose.
    """
    with jax.numpy_dtype_promotion("standard"), jax.numpy_rank_promotion("allow"):
        yield


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State:
    """The state of one game, as an immutable pytree.

    A state is *finished* once it is terminated or truncated. A batch of states adds a leading axis to every
    shape below. The leaves may be NumPy arrays, as they are after loading a checkpoint.

    Attributes:
        observation: A dict of arrays, equal to the observation of `Scorpion-v0` or `ScorpionCards-v0`.
            JAX arrays cannot record a variant's rules, so pass `rules=env.rules` to functions that read
            the observation, such as `move_features`.
        legal_action_mask: bool `(365,)`. The legal actions. Every entry is true in a finished state, so that
            a masked softmax never gives NaN.
        reward: float32. The reward of the last step.
        terminated: bool. Whether the game is won or has no legal move.
        truncated: bool. Whether the episode has reached `max_episode_steps`.
        is_won: bool. Whether all four suits are finished.
        step_count: int32. The number of steps in this episode, including illegal actions.
        revealed: int32. The number of face-down cards that have been revealed in this episode.
        suits: int32. The number of suits that have been finished in this episode.
        position: The place of every card, including the hidden cards. Do not pass it to a policy.
    """

    observation: dict[str, Array]
    legal_action_mask: Array
    reward: Array
    terminated: Array
    truncated: Array
    is_won: Array
    step_count: Array
    revealed: Array
    suits: Array
    position: Position

    @property
    def rewards(self) -> Array:
        """float32 `(1,)`: `reward` with an axis for the players, as in pgx."""
        return jnp.expand_dims(self.reward, -1)

    @property
    def current_player(self) -> Array:
        """int32: the player to move, as in pgx. It is always 0."""
        return jnp.zeros_like(self.step_count)

    def replace(self, **changes: Any) -> "State":
        """Return a copy of the state with some fields changed, as pgx's states do.

        Args:
            **changes: The new values, by field name. `rewards`, of shape `(1,)`, sets `reward`.

        Returns:
            The new state. The fields that are not named are not recomputed.

        Raises:
            InputError: If both `reward` and `rewards` are given.
        """
        if "rewards" in changes:
            if "reward" in changes:
                raise InputError("replace takes either reward or rewards, not both")
            changes["reward"] = jnp.squeeze(changes.pop("rewards"), -1)
        return dataclasses.replace(self, **changes)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Scorpion:
    """Scorpion as pure JAX functions of one game, for use with `jit`, `vmap` and `scan`.

    The actions, observations and rewards equal those of the Gymnasium envs. Action `7 * card + column` moves
    a card to a column, and action 364 deals the reserve.

    The options are compile-time constants. A number may be a Python, NumPy or JAX scalar, but not a traced
    value. An invalid option raises `InputError`.

    Attributes:
        rules: The variant of the game, including its size. The shapes of the arrays are the same at every
            size.
        observation: `"tableau"` for the observation of `Scorpion-v0`, or `"cards"` for that of
            `ScorpionCards-v0`.
        reward: `"shaped"` rewards reveals, finished suits and the win. `"sparse"` rewards only the win.
            `"potential"` rewards the win, and uses reveals and suits for potential-based shaping.
        reveal_reward: The reward for revealing a face-down card in a column.
        suit_reward: The reward for finishing a suit.
        win_reward: The reward for winning.
        gamma: The discount factor that `reward="potential"` uses.
        max_episode_steps: The number of steps after which an episode is truncated, or `None` for no limit.
    """

    rules: Rules = SCORPION
    observation: Literal["tableau", "cards"] = "tableau"
    reward: Literal["shaped", "sparse", "potential"] = EnvOptions.reward
    reveal_reward: float = EnvOptions.reveal_reward
    suit_reward: float = EnvOptions.suit_reward
    win_reward: float = EnvOptions.win_reward
    gamma: float = EnvOptions.gamma
    max_episode_steps: int | None = STEP_LIMIT

    def __post_init__(self) -> None:
        # The options are stored as Python values, so that the env is hashable and can be a static argument.
        for name, value in list(vars(self).items()):
            if isinstance(value, jax.core.Tracer):
                raise InputError(f"{name} must be a constant, not a value traced by jit or vmap")
            object.__setattr__(self, name, as_scalar(value))
        options = env_options({name: getattr(self, name) for name in _SHARED_OPTIONS})
        object.__setattr__(self, "rules", options.rules)  # The rules may have been given as text.
        if not (isinstance(self.observation, str) and self.observation in _OBSERVATIONS):
            raise unknown("observation", self.observation, _OBSERVATIONS)
        if self.max_episode_steps is not None:
            whole_number("max_episode_steps", self.max_episode_steps, 1, 2**31 - 1)

    @property
    def num_actions(self) -> int:
        """The size of the action space, which is 365."""
        return ACTIONS

    @property
    def num_players(self) -> int:
        """The number of players, as in pgx. It is always 1."""
        return 1

    @_standard_promotion()
    def init(self, key: Array, pool: Position | None = None) -> State:
        """Start an episode.

        Args:
            key: A JAX random key.
            pool: Starting positions from `pool`, of which one is drawn uniformly. Without a pool, the cards
                are shuffled uniformly.

        Returns:
            The first state of the episode.

        Raises:
            InputError: If `pool` is not a pool, or has other rules than the env.
        """
        return self._state(self._draw(key, pool))

    @_standard_promotion()
    def step(self, state: State, action: ArrayLike, key: Array | None = None) -> State:
        """Play one action.

        An illegal action moves no card, earns -0.01 and counts toward the step limit. An action outside 0-364
        is treated as illegal, because compiled code cannot raise an error. A step on a finished state changes
        nothing and earns 0.

        Args:
            state: The state of one game. Use `jax.vmap` for a batch.
            action: An integer scalar.
            key: Accepted because pgx's wrappers pass one. A step is deterministic, so the key is not used.

        Returns:
            The next state.

        Raises:
            InputError: If `action` is not an integer scalar, or `state` is a batch or has other rules.
        """
        state, action = self._single(state), jnp.asarray(action)
        if action.shape or not jnp.issubdtype(action.dtype, jnp.integer):
            raise InputError(f"an action is one whole number, not {action.dtype} of shape {action.shape}")
        before, action = state.position, action.astype(int)
        # pgx's `auto_reset` clears `terminated` and `truncated`, but leaves a finished state's all-true mask.
        # A real mask never lets a card move to all seven columns.
        playing = ~(state.terminated | state.truncated | state.legal_action_mask[:COLUMNS].all())
        legal = playing & (action >= 0) & (action < ACTIONS) & state.legal_action_mask[action]
        position = moves.play(before, jnp.where(legal, action, moves.NO_MOVE))
        revealed = state.revealed + (before.hidden - position.hidden).sum(dtype=jnp.int32)
        suits = state.suits + position.completed.sum(dtype=jnp.int32) - before.completed.sum(dtype=jnp.int32)
        after = self._state(position, state.step_count + playing, revealed, suits, previous=state)
        reward = jnp.where(legal, self._reward(state, after), ILLEGAL_REWARD * playing)
        return after.replace(reward=reward.astype(jnp.float32))

    @_standard_promotion()
    def auto_reset(self, state: State, key: Array, pool: Position | None = None) -> State:
        """Start a new episode if the state is finished.

        Call this after `step`. Read the last reward, `terminated`, `truncated`, `is_won` and the final
        observation from the result of `step`, because the new episode's state does not keep them.

        Args:
            state: The state of one game. Use `jax.vmap` for a batch.
            key: A JAX random key.
            pool: Starting positions from `pool`, or `None` for a uniform shuffle.

        Returns:
            `init(key, pool)` if `state` is finished, and otherwise `state`.

        Raises:
            InputError: If `state` is a batch, or if `state` or `pool` has other rules than the env.
        """
        state, drawn = self._single(state), self._draw(key, pool)
        playing = ~(state.terminated | state.truncated)
        position = jax.tree.map(lambda old, new: jnp.where(playing, old, new), state.position, drawn)
        # Computing the observation again is faster than selecting between two observations.
        after = self._state(
            position, playing * state.step_count, playing * state.revealed, playing * state.suits
        )
        return after.replace(reward=playing * state.reward)

    def pool(self, games: Games) -> Position:
        """Copy games to the device as starting positions for `init` and `auto_reset`.

        Call this outside `jit`. Under `vmap`, give the pool `in_axes=None`. Each position takes 123 bytes.

        Args:
            games: The games to start from.

        Returns:
            A batch with one position for each game.

        Raises:
            InputError: If `games` is empty, includes a game that is over, or has other rules than the env.
        """
        if not len(checked_start("pool", games, Games, self.rules)):
            raise InputError("the pool holds no games")
        if (over := games.is_over).any():
            raise InputError(f"row {over.argmax()} of the pool is a game that is over")
        return convert.from_games(games)

    @_standard_promotion()
    def from_games(self, games: Games) -> State:
        """Convert games to a batch of states at step 0. Call this outside `jit`.

        Args:
            games: The `n` games to convert. A game that is over gives a terminated state.

        Returns:
            A batch of states with a leading axis of length `n`.

        Raises:
            InputError: If `games` is not a `Games`, or has other rules than the env.
        """
        positions = convert.from_games(checked_start("from_games", games, Games, self.rules))
        states: State = _initial_states(self, positions)
        return states

    def to_games(self, states: State) -> Games:
        """Convert states to `Games`, for the solver or for rendering. Call this outside `jit`.

        Args:
            states: One state, or a batch of any shape.

        Returns:
            One game for each state, in row-major order.

        Raises:
            PositionError: If a state does not hold a valid position, for example because it was edited or
                is an unfilled row of a buffer.
            InputError: If `states` is not a `State`, or has other rules than the env.
        """
        self._check(states)
        return convert.to_games(states.position)

    def _check(self, state: State) -> None:
        if not isinstance(state, State):
            raise InputError(f"expected a State, from init or from_games, not {type(state).__name__}")
        if state.position.rules != self.rules:
            raise InputError(f"the state has the rules {state.position.rules}, but the env has {self.rules}")

    def _single(self, state: State) -> State:
        """Return the state with JAX arrays as its leaves, after checking that it is one game of this env."""
        self._check(state)
        if shape := jnp.shape(state.terminated):
            raise InputError(f"expected one state, not a batch of shape {shape}; use jax.vmap")
        converted: State = jax.tree.map(jnp.asarray, state)
        return converted

    def _draw(self, key: Array, pool: Position | None) -> Position:
        """Return a random position from the pool, or a new shuffle if there is no pool."""
        if pool is None:
            dealt: Position = moves.deal(key, self.rules)
            return dealt
        if not isinstance(pool, Position) or pool.undealt.ndim != 1:
            raise InputError("a pool comes from env.pool(games); under vmap, give it in_axes=None")
        if pool.rules != self.rules:
            raise InputError(f"the pool has the rules {pool.rules}, but the env has {self.rules}")
        index = jax.random.randint(key, (), 0, len(pool.undealt))
        drawn: Position = jax.tree.map(lambda field: jnp.asarray(field)[index], pool)
        return drawn

    def _state(
        self,
        position: Position,
        step_count: ArrayLike = 0,
        revealed: ArrayLike = 0,
        suits: ArrayLike = 0,
        previous: State | None = None,
    ) -> State:
        """Return the state of a position, with no reward. It stays finished if `previous` was finished."""
        mask, step_count = moves.action_mask(position), jnp.int32(step_count)
        terminated = ~mask.any()
        truncated = step_count >= self.max_episode_steps if self.max_episode_steps else jnp.bool_(False)
        if previous is not None:
            terminated, truncated = terminated | previous.terminated, truncated | previous.truncated
        if self.observation == "cards":
            observation = observations.card_graph(position, mask)
        else:
            observation = observations.tableau(position)
        return State(
            observation=observation,
            legal_action_mask=mask | terminated | truncated,
            reward=jnp.float32(0),
            terminated=terminated,
            truncated=truncated,
            is_won=moves.is_won(position),
            step_count=step_count,
            revealed=jnp.int32(revealed),
            suits=jnp.int32(suits),
            position=position,
        )

    def _reward(self, before: State, after: State) -> Array:
        """Return the reward of the legal move that leads from `before` to `after`."""

        def progress(revealed: Array, suits: Array) -> Array:
            return float(self.reveal_reward) * revealed + float(self.suit_reward) * suits

        win = float(self.win_reward) * after.is_won
        if self.reward == "sparse":
            return win
        if self.reward == "shaped":
            return win + progress(after.revealed - before.revealed, after.suits - before.suits)
        potential = jnp.where(after.terminated, 0, progress(after.revealed, after.suits))
        return win + float(self.gamma) * potential - progress(before.revealed, before.suits)


_initial_states = jax.jit(lambda env, positions: jax.vmap(env._state)(positions), static_argnums=0)
