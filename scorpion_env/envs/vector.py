"""The native vector env, which steps all its games with one kernel call."""

import copy as copying
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from scorpion_env._util.records import blank_positions, raw, restored_positions, take
from scorpion_env._util.threads import MAX_THREADS, run_in_parts
from scorpion_env.core import episode as kernels
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import ACTIONS, COLUMNS, DECK, SUITS
from scorpion_env.envs.buffers import ArrayPool
from scorpion_env.envs.members import Member
from scorpion_env.envs.options import RENDER_MODES, checked_start, env_options, requested_start
from scorpion_env.envs.pools import StartPool, open_pool
from scorpion_env.envs.seeds import LAST_DEAL, batch_seeds, drawn_seeds, streams_of
from scorpion_env.envs.spaces import observation_space
from scorpion_env.envs.spec import EnvAttributes
from scorpion_env.errors import (
    IllegalMoveError,
    InputError,
    as_array,
    brief,
    has_masked,
    true_or_false,
    unknown,
    whole_number,
)
from scorpion_env.games import Games
from scorpion_env.observations.tableau import Observation, hidden_places, legal_masks, tableau_dtype
from scorpion_env.render.viewer import Viewer
from scorpion_env.suites import STEP_LIMIT
from scorpion_env.text.refusal import refusal

MAX_ENVS = 2**22
_LIST_MODES = ("ansi_list", "rgb_array_list")
_INFO_KEYS = ("action_mask", "deal", "revealed", "suits", "is_success", "illegal_action")
_PRESENCE_KEYS = tuple(f"_{key}" for key in _INFO_KEYS)


class _Outputs(NamedTuple):
    """The arrays that the kernels fill. `core.episode` names the rows of `counts` and `flags`."""

    tableau: Array
    face_down: Array
    completed: Array
    masks: Array
    rewards: Array
    counts: Array
    flags: Array


class ScorpionVectorEnv(EnvAttributes, VectorEnv[Observation, Array, Array]):
    """A batch of Scorpion games that behaves like a `SyncVectorEnv` of `ScorpionEnv`.

    Create it with `gymnasium.make_vec`. The observations, actions and rewards are those of `ScorpionEnv`,
    with a leading axis of length `num_envs`. `reset(seed=s)` starts env `i` on deal `s + i`, and its later
    deals depend on the pair `(s, i)`. If the actions are a `numpy.ma` array, an env whose action is masked
    stays unchanged and earns 0.

    Args:
        num_envs: The number of games.
        max_episode_steps: The number of steps after which an episode is truncated, or None for no limit.
        autoreset_mode: `"NextStep"`, `"SameStep"` or `"Disabled"`, as in Gymnasium.
        copy: Whether each step returns new arrays. If false, a step overwrites the previous step's arrays.
        threads: The number of threads that share each step. The results do not depend on it.
        disable_env_checker: Accepted because the other modes of `make_vec` take it. Gymnasium has no checker
            for a native vector env, so none ever runs.
        **options: The fields of `EnvOptions`. `render_mode` may also be `"ansi_list"` or `"rgb_array_list"`.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "render_modes": RENDER_MODES,
        "render_fps": 2,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }
    _unused_outputs: tuple[str, ...] = ()  # A subclass lists the outputs that it does not return.
    _frames: list[list[Any]] | None = None  # The list render modes collect each env's frames here.
    _tells_hidden = False  # A vector env pickled by 0.1.0 lacks this attribute.

    def __init__(
        self,
        num_envs: int = 1,
        *,
        max_episode_steps: int | None = STEP_LIMIT,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        copy: bool = True,
        threads: int = 1,
        disable_env_checker: bool | None = None,
        **options: Any,
    ) -> None:
        self.render_mode = options.get("render_mode")
        collects_frames = self.render_mode in _LIST_MODES
        if collects_frames:
            options["render_mode"] = options["render_mode"].removesuffix("_list")
        config, copy = env_options(options), true_or_false("copy", copy)
        self.num_envs = count = whole_number("num_envs", num_envs, 1, MAX_ENVS)
        vars(self)["rules"] = config.rules
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            raise unknown("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode]) from None
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        if collects_frames:
            self.metadata["render_modes"] = [*RENDER_MODES, self.render_mode]
            self._frames = [[] for _ in range(count)]
        self.single_observation_space = observation_space(config.rules, config.open_cards)
        self.single_action_space = gym.spaces.Discrete(ACTIONS)
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)
        unlimited = max_episode_steps in (None, -1)
        self._settings = config.settings(
            2**63 - 1 if unlimited else whole_number("max_episode_steps", max_episode_steps, 1)
        )
        self._threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._is_open, self._tells_hidden = config.open_cards, config.hidden_info
        self._viewer = Viewer(show_hidden=config.open_cards)
        self._raises = config.illegal == "raise"
        self._pool = open_pool(config)
        self._positions = blank_positions(self.rules, count)
        self._episodes = np.zeros(count, kernels.EPISODE)
        self._seed(np.arange(count), drawn_seeds(np.random.default_rng(), count))
        self._started = False
        self._everywhere = np.ones(count, np.bool_)
        tableaus = 0 if "tableau" in self._unused_outputs else count
        layouts = [
            ((tableaus, COLUMNS, DECK), tableau_dtype(self.rules)),
            ((tableaus, COLUMNS, DECK), np.int8),
            ((tableaus, SUITS), np.int8),
            ((count, ACTIONS), np.int8),
            ((count,), np.float64),
            ((4, count), np.int64),
            ((4, count), np.bool_),
        ]
        self._lenders = [
            ArrayPool(shape, dtype, fresh=copy and name not in self._unused_outputs)
            for name, (shape, dtype) in zip(_Outputs._fields, layouts, strict=True)
        ]

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        start = requested_start(options, self.rules, "games", "reset_mask")
        chosen = self._reset_mask(options)
        if options and "games" in options:
            start = self._positions_to_restore(options["games"], chosen)
        seeds, streams, seeded = batch_seeds(seed, self.num_envs)
        seeded &= chosen
        if seeded.any():
            super().reset(seed=int(seeds[seeded][0]))
            self._seed(np.flatnonzero(seeded), seeds[seeded], streams[seeded])
        next_deal = self._episodes["next_deal"]
        if isinstance(start, np.ndarray):
            raw(self._positions)[chosen], next_deal[chosen] = raw(start), kernels.KEEP_POSITION
        elif start is not None:
            next_deal[chosen] = start
        elif self._pool is not None:
            self._draw_deals(chosen)
        else:
            named = seeded & (seeds <= LAST_DEAL)
            next_deal[chosen], next_deal[named] = kernels.FROM_STREAM, seeds[named]
        out = _Outputs(*[pool.lend() for pool in self._lenders])
        self._begin(chosen, out, write_all=True)
        self._started = True
        if self.render_mode is not None:
            self._render_automatically(chosen)
        info = _info(out.masks, out.counts, out.flags, chosen) if chosen.all() else _info_where(out, chosen)
        return self._observation(out), self._extend_info(info)

    def step(self, actions: Array) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        playing = ~np.ma.getmaskarray(actions) if has_masked(actions) else None
        actions = self._checked(actions if playing is None else np.ma.getdata(actions), playing)
        resets_at_once = self.autoreset_mode is AutoresetMode.SAME_STEP
        if self._pool is not None and not resets_at_once:
            self._draw_deals(
                self._episodes["ended"] if playing is None else self._episodes["ended"] & playing
            )
        out = _Outputs(*[pool.lend() for pool in self._lenders])
        state = (self._positions, self._episodes, self._settings, actions)
        if playing is not None:
            # Reset no env, but write the current outputs of all, since the masked ones are not stepped.
            self._begin(~self._everywhere, out, write_all=True)
            out.rewards[:] = out.flags[[kernels.TERMINATED_ROW, kernels.TRUNCATED_ROW]] = 0
            # Each `run` is a slice of consecutive envs whose actions are not masked.
            for run in np.ma.clump_masked(np.ma.array(actions, mask=playing)):
                kernels.step_batch(*state, int(run.start), int(run.stop), *out)
        elif self._threads == 1:
            kernels.step_batch(*state, 0, self.num_envs, *out)
        else:
            run_in_parts(
                lambda start, stop: kernels.step_batch(*state, start, stop, *out),
                self.num_envs,
                self._threads,
            )
        terminated, truncated = out.flags[kernels.TERMINATED_ROW], out.flags[kernels.TRUNCATED_ROW]
        info = _info(out.masks, out.counts, out.flags, self._everywhere.copy())
        if resets_at_once:
            self._reset_at_once(terminated | truncated, out, info)
        if self.render_mode is not None:
            self._render_automatically(self._everywhere if playing is None else playing)
        return self._observation(out), out.rewards, terminated, truncated, self._extend_info(info)

    @property
    def games(self) -> Games:
        """A copy of the full positions, which `reset(options={"games": games})` restores."""
        self._require_reset("asking for the games")
        return Games._at(take(self._positions, np.arange(self.num_envs)), self.rules)

    def action_masks(self) -> Array:
        """Return the legal actions of every env as a bool array."""
        self._require_reset("action_masks")
        return self._masks_of(self._positions)

    def _masks_of(self, positions: Array) -> Array:
        return legal_masks(positions)

    @functools.cached_property
    def envs(self) -> list[Member]:
        """A proxy for each env, which gives its attributes but cannot be reset or stepped."""
        return [Member(self, index) for index in range(self.num_envs)]

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Return each env's attribute `name`, or the result of calling it if it is callable."""
        found = [getattr(env, name) for env in self.envs]
        return tuple(one(*args, **kwargs) if callable(one) else one for one in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute on every env. A list or a tuple gives one value for each env."""
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise InputError(
                f"set_attr needs a value for each of the {self.num_envs} envs, not {len(values)}"
            )
        for env, value in zip(self.envs, values, strict=True):
            setattr(env, name, value)

    @functools.cached_property
    def _env_seeds(self) -> Array:
        return np.zeros(self.num_envs, object)

    @property
    def np_random(self) -> np.random.Generator:
        """The generator. Assigning to it seeds later deals, but drawing from it changes none."""
        return super().np_random

    @np_random.setter
    def np_random(self, rng: np.random.Generator) -> None:
        self._seed(np.arange(self.num_envs), drawn_seeds(rng, self.num_envs))
        self._np_random, self._np_random_seed = rng, -1

    def render(self) -> Any:
        return self._render(slice(None))

    def _render(self, rows: slice) -> tuple[Any, ...]:
        self._require_reset("render")
        if self._frames is not None:
            collected = tuple(self._frames[rows])
            self._frames[rows] = [[] for _ in collected]
            return collected
        if self.render_mode is None:
            gym.logger.warn("render() does nothing without gym.make_vec(..., render_mode=...)")
        return self._draw(rows) or (None,) * len(self._positions[rows])

    def _draw(self, rows: slice) -> tuple[Any, ...]:
        """Return a frame for each of these envs, or () if the render mode produces no frames."""
        if self.render_mode is None:
            return ()
        mode, fps = self.render_mode.removesuffix("_list"), self.metadata["render_fps"]
        return self._viewer.render(mode, self._positions[rows], self._episodes[rows], fps) or ()

    def _render_automatically(self, changed: Array) -> None:
        """Update the window, or collect a frame from each changed env as `RenderCollection` does."""
        if self.render_mode == "human":
            self.render()
        elif self._frames is not None:
            for row in np.flatnonzero(changed).tolist():
                if self._episodes["steps"][row] == 0:  # A reset discards the previous episode's frames.
                    self._frames[row] = []
                self._frames[row] += self._draw(slice(row, row + 1))

    def close_extras(self, **kwargs: Any) -> None:
        self._viewer.close()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._positions = restored_positions(self._positions, self.rules)

    def __copy__(self) -> "ScorpionVectorEnv":
        return copying.deepcopy(self)  # A shallow copy would share the games.

    def _require_reset(self, method: str) -> None:
        if not self._started:
            raise gym.error.ResetNeeded(f"call reset on the whole batch before {method}")

    def _reset_mask(self, options: dict[str, Any] | None) -> Array:
        if not options or "reset_mask" not in options:
            return np.ones(self.num_envs, np.bool_)
        chosen = as_array("reset_mask", options["reset_mask"]).copy()
        if chosen.dtype != np.bool_ or chosen.shape != (self.num_envs,):
            raise InputError(
                f"reset_mask must be {self.num_envs} bools, not {chosen.dtype} of shape {chosen.shape}"
            )
        if not chosen.all():
            self._require_reset("a reset with reset_mask")
        return chosen

    def _positions_to_restore(self, given: Any, chosen: Array) -> Array:
        """Return a position for each env to reset. `given` has a row for those envs or for all envs."""
        games, wanted = checked_start("the option 'games'", given, Games, self.rules), int(chosen.sum())
        if len(games) not in (self.num_envs, wanted):
            counts = self.num_envs if chosen.all() else f"{self.num_envs}, or {wanted} for reset_mask"
            raise InputError(f"the option 'games' needs a row for each env ({counts}), not {len(games)}")
        return (games if len(games) == wanted else games[chosen])._positions

    def _seed(self, rows: Array, seeds: Array, streams: Array | None = None) -> None:
        self._episodes["stream"][rows] = streams_of(seeds) if streams is None else streams
        self._env_seeds[rows] = seeds
        if self._pool is not None:
            self._pool.restart(int(seeds[0]))
        if "envs" in vars(self):  # The proxies exist only once they have been asked for.
            for row in rows.tolist():
                self.envs[row]._generator = None

    def _checked(self, given: Any, playing: Array | None) -> Array:
        self._require_reset("step")
        actions = as_array("actions", given)
        if actions.dtype.kind not in "iu" or actions.shape != (self.num_envs,):
            raise InputError(
                f"actions must be {self.num_envs} whole numbers, not {actions.dtype} of shape {actions.shape}"
            )
        episodes = self._episodes
        if self.autoreset_mode is AutoresetMode.DISABLED:
            ended = np.flatnonzero(episodes["ended"] if playing is None else episodes["ended"] & playing)
            if len(ended):
                raise gym.error.ResetNeeded(
                    f"autoreset is disabled, so reset envs {brief(ended.tolist())} with a reset_mask"
                )
        if playing is not None:  # Marking the masked envs as ended exempts their actions from the check.
            episodes = episodes.copy()
            episodes["ended"] |= ~playing
        return self._kernel_actions(actions, episodes)

    def _kernel_actions(self, actions: Array, episodes: Array) -> Array:
        """Return the actions for the kernel, after checking those of the envs that have not ended."""
        checked = actions.astype(np.int64, order="C")  # This copy cannot be changed after the check.
        index = kernels.first_refused(self._positions, episodes, checked, self._raises)
        if index >= 0:
            action = whole_number(f"the action of env {index}", actions[index], 0, ACTIONS - 1)
            raise IllegalMoveError(f"env {index}: {refusal(self._positions[index : index + 1], action)}")
        return checked

    def _draw_deals(self, chosen: Array) -> None:
        if self._pool is None or not (count := int(np.count_nonzero(chosen))):
            return
        if isinstance(self._pool, StartPool):
            raw(self._positions)[chosen] = raw(self._pool.take(count))
            self._episodes["next_deal"][chosen] = kernels.KEEP_POSITION
        else:
            self._episodes["next_deal"][chosen] = self._pool.take(count)

    def _begin(self, chosen: Array, out: _Outputs, *, write_all: bool) -> None:
        state = (self._positions, self._episodes, self._settings)
        kernels.reset_batch(
            *state,
            chosen,
            write_all,
            out.tableau,
            out.face_down,
            out.completed,
            out.masks,
            out.counts,
            out.flags,
        )

    def _observation(self, out: _Outputs) -> Observation:
        reserve = out.counts[kernels.RESERVE_ROW]
        parts = {
            "tableau": out.tableau,
            "face_down": out.face_down,
            "reserve": reserve,
            "completed": out.completed,
        }
        if self._is_open:
            parts["reserve_cards"] = self._positions["reserve"].astype(np.int8)
        return parts

    def _copy_observations(self, out: _Outputs, rows: Array, copies: Array) -> None:
        """Copy the observation of each env in `rows` to its place in `copies`, an array of objects."""
        tableau, face_down = out.tableau.take(rows, 0), out.face_down.take(rows, 0)
        reserve, completed = out.counts[kernels.RESERVE_ROW], out.completed.take(rows, 0)
        for index, row in enumerate(rows.tolist()):
            copies[row] = {
                "tableau": tableau[index],
                "face_down": face_down[index],
                "reserve": reserve[row],
                "completed": completed[index],
            }
            if self._is_open:
                copies[row]["reserve_cards"] = self._positions["reserve"][row].astype(np.int8)

    def _extend_info(self, info: dict[str, Any]) -> dict[str, Any]:
        """Add the optional keys to `info`. Subclasses add their own keys here."""
        if self._tells_hidden:
            present = info["_hidden_cards"] = info["_deal"]
            info["hidden_cards"] = hidden_places(self._positions) * present[:, None, None]
        return info

    def _reset_at_once(self, ended: Array, out: _Outputs, info: dict[str, Any]) -> None:
        """Add the last observation and info of each ended episode to `info`, and start the next episode."""
        if not len(rows := ended.nonzero()[0]):
            return
        finals = np.empty(self.num_envs, object)  # NumPy fills a new array of objects with None.
        self._copy_observations(out, rows, finals)
        info["final_obs"], info["_final_obs"] = finals, ended.copy()
        info["final_info"], info["_final_info"] = self._extend_info(_info_where(out, ended)), ended.copy()
        self._draw_deals(ended)
        self._begin(ended, out, write_all=False)


def _info(masks: Array, counts: Array, flags: Array, present: Array) -> dict[str, Any]:
    info = dict.fromkeys(_PRESENCE_KEYS, present)
    info["action_mask"] = masks
    info["deal"] = counts[kernels.DEAL_ROW]
    info["revealed"] = counts[kernels.REVEALED_ROW]
    info["suits"] = counts[kernels.SUITS_ROW]
    info["is_success"] = flags[kernels.SUCCESS_ROW]
    info["illegal_action"] = flags[kernels.ILLEGAL_ROW]
    return info


def _info_where(out: _Outputs, chosen: Array) -> dict[str, Any]:
    """Return a new info that is zero outside the chosen envs, as in Gymnasium's vector envs."""
    masks = np.zeros(out.masks.shape, np.int8)
    counts, flags = np.zeros(out.counts.shape, np.int64), np.zeros(out.flags.shape, np.bool_)
    kernels.copy_chosen(chosen, out.masks, out.counts, out.flags, masks, counts, flags)
    return _info(masks, counts, flags, chosen)
