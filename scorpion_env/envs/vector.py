"""Many games stepped by one kernel call."""

import copy as copying
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from scorpion_env._util.records import blank_positions, raw, take
from scorpion_env._util.threads import MAX_THREADS, run_in_parts
from scorpion_env.core import episode as kernels
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import ACTIONS, COLUMNS, DECK, SUITS
from scorpion_env.envs.buffers import ArrayPool, without_stray_bytes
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
    tableau: Array
    face_down: Array
    completed: Array
    masks: Array
    rewards: Array
    counts: Array
    flags: Array


class ScorpionVectorEnv(EnvAttributes, VectorEnv[Observation, Array, Array]):
    """The vector env behind `gym.make_vec`. It steps as a `SyncVectorEnv` of single envs does.

    `reset(seed=s)` gives env `i` the deal `s + i`, and then deals that depend on the pair `(s, i)`.
    With `copy=False` each step overwrites the arrays of the last. `threads` share each step.
    The other keyword arguments are the single env's. An env whose action is masked, in a `numpy.ma` array,
    sits that step out.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "render_modes": RENDER_MODES,
        "render_fps": 2,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }
    _never_shown: tuple[str, ...] = ()
    _frames: list[list[Any]] | None = None  # In a list mode, the frames since each env was last rendered.
    _tells_hidden = False  # for a vector env that was pickled by 0.1.0

    def __init__(
        self,
        num_envs: int = 1,
        *,
        max_episode_steps: int | None = STEP_LIMIT,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        copy: bool = True,
        threads: int = 1,
        disable_env_checker: bool | None = None,  # the other modes of `make_vec` take it; here is no checker
        **options: Any,
    ) -> None:
        self.render_mode = options.get("render_mode")
        collects_frames = self.render_mode in _LIST_MODES
        if collects_frames:
            options["render_mode"] = options["render_mode"].removesuffix("_list")
        chosen, copy = env_options(options), true_or_false("copy", copy)
        self.num_envs = count = whole_number("num_envs", num_envs, 1, MAX_ENVS)
        vars(self)["rules"] = chosen.rules
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            raise unknown("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode]) from None
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        if collects_frames:
            self.metadata["render_modes"] = [*RENDER_MODES, self.render_mode]
            self._frames = [[] for _ in range(count)]
        self.single_observation_space = observation_space(chosen.rules, chosen.open_cards)
        self.single_action_space = gym.spaces.Discrete(ACTIONS)
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)
        unlimited = max_episode_steps in (None, -1)
        self._settings = chosen.settings(
            2**63 - 1 if unlimited else whole_number("max_episode_steps", max_episode_steps, 1)
        )
        self._threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._is_open, self._tells_hidden = chosen.open_cards, chosen.hidden_info
        self._viewer = Viewer(show_hidden=chosen.open_cards)
        self._raises = chosen.illegal == "raise"
        self._pool = open_pool(chosen)
        self._positions = blank_positions(self.rules, count)
        self._episodes = np.zeros(count, kernels.EPISODE)
        self._seed(np.arange(count), drawn_seeds(np.random.default_rng(), count))
        self._started = False
        self._everywhere = np.ones(count, np.bool_)
        tableaus = 0 if "tableau" in self._never_shown else count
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
            ArrayPool(shape, dtype, fresh=copy and name not in self._never_shown)
            for name, (shape, dtype) in zip(_Outputs._fields, layouts, strict=True)
        ]

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        start = requested_start(options, self.rules, "games", "reset_mask")
        chosen = self._chosen(options)
        if options and "games" in options:
            start = self._restored(options["games"], chosen)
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
        out = _Outputs(*[lender.lend() for lender in self._lenders])
        self._begin(chosen, out, write_all=True)
        self._started = True
        if self.render_mode is not None:
            self._render_automatically(chosen)
        info = _info(out, chosen) if chosen.all() else _info_where(out, chosen)
        return self._observation(out), self._with_extras(info)

    def step(self, actions: Array) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        playing = ~np.ma.getmaskarray(actions) if has_masked(actions) else None
        actions = self._checked(actions if playing is None else np.ma.getdata(actions), playing)
        if self._pool is not None:
            self._draw_deals(
                self._episodes["ended"] if playing is None else self._episodes["ended"] & playing
            )
        out = _Outputs(*[lender.lend() for lender in self._lenders])
        state = (self._positions, self._episodes, self._settings, actions)
        if playing is not None:
            self._begin(~self._everywhere, out, write_all=True)
            out.rewards[:] = out.flags[[kernels.TERMINATED_ROW, kernels.TRUNCATED_ROW]] = 0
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
        info = _info(out, self._everywhere.copy())
        if self.autoreset_mode is AutoresetMode.SAME_STEP and (ended := terminated | truncated).any():
            info |= self._final_info(out, ended)
            self._draw_deals(ended)
            self._begin(ended, out, write_all=False)
        if self.render_mode is not None:
            self._render_automatically(self._everywhere if playing is None else playing)
        return self._observation(out), out.rewards, terminated, truncated, self._with_extras(info)

    @property
    def games(self) -> Games:
        """A copy of the positions, hidden cards included. `reset(options={"games": games})` returns to it."""
        self._require_reset("asking for the games")
        return Games._at(take(self._positions, np.arange(self.num_envs)), self.rules)

    def action_masks(self) -> Array:
        """The legal actions of every env, as bool."""
        self._require_reset("action_masks")
        return self._masks_of(self._positions)

    def _masks_of(self, positions: Array) -> Array:
        return legal_masks(positions)

    @functools.cached_property
    def envs(self) -> list[Member]:
        """Each env's attributes. Only the vector env resets and steps."""
        return [Member(self, index) for index in range(self.num_envs)]

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each env's attribute of that name or, if it is a method, what it returns."""
        found = [getattr(env, name) for env in self.envs]
        return tuple(one(*args, **kwargs) if callable(one) else one for one in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """A list or a tuple has a value for each env. Anything else is the value for all."""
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
        """Setting it seeds every env's deals to come. Drawing from it does not change them."""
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
        self._positions = without_stray_bytes(self._positions, self.rules)

    def __copy__(self) -> "ScorpionVectorEnv":
        return copying.deepcopy(self)  # a shallow copy would share the games

    def _require_reset(self, method: str) -> None:
        if not self._started:
            raise gym.error.ResetNeeded(f"call reset on the whole batch before {method}")

    def _chosen(self, options: dict[str, Any] | None) -> Array:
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

    def _restored(self, given: Any, chosen: Array) -> Array:
        """A position for each chosen env, from games with a row for each of those or for every env."""
        games, wanted = checked_start("the option 'games'", given, Games, self.rules), int(chosen.sum())
        if len(games) not in (self.num_envs, wanted):
            counts = f"{self.num_envs}" + (
                f", or {wanted} for those in reset_mask" if not chosen.all() else ""
            )
            raise InputError(f"the option 'games' needs a row for each env, not {len(games)}: {counts}")
        return (games if len(games) == wanted else games[chosen])._positions

    def _seed(self, rows: Array, seeds: Array, streams: Array | None = None) -> None:
        self._episodes["stream"][rows] = streams_of(seeds) if streams is None else streams
        self._env_seeds[rows] = seeds
        if self._pool is not None:
            self._pool.restart(int(seeds[0]))
        for row in rows.tolist() if "envs" in vars(self) else ():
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
        if playing is not None:  # an ended env's action is not checked
            episodes = episodes.copy()
            episodes["ended"] |= ~playing
        return self._playable(actions, episodes)

    def _playable(self, actions: Array, episodes: Array) -> Array:
        checked = actions.astype(np.int64, order="C")  # a copy, so nothing can change it once it is checked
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

    def _one_of(self, observations: Observation, index: int) -> Observation:
        return {key: part[index].copy() for key, part in observations.items()}

    def _with_extras(self, info: dict[str, Any]) -> dict[str, Any]:
        if self._tells_hidden:
            present = info["_hidden_cards"] = info["_deal"]
            info["hidden_cards"] = hidden_places(self._positions) * present[:, None, None]
        return info

    def _final_info(self, out: _Outputs, ended: Array) -> dict[str, Any]:
        finals, parts = np.full(self.num_envs, None), self._observation(out)
        for index in np.flatnonzero(ended).tolist():
            finals[index] = self._one_of(parts, index)
        return {
            "final_obs": finals,
            "_final_obs": ended.copy(),
            "final_info": self._with_extras(_info_where(out, ended)),
            "_final_info": ended.copy(),
        }


def _info(out: _Outputs, present: Array) -> dict[str, Any]:
    counts, flags = out.counts, out.flags
    info = dict.fromkeys(_PRESENCE_KEYS, present)
    info["action_mask"] = out.masks
    info["deal"] = counts[kernels.DEAL_ROW]
    info["revealed"] = counts[kernels.REVEALED_ROW]
    info["suits"] = counts[kernels.SUITS_ROW]
    info["is_success"] = flags[kernels.SUCCESS_ROW]
    info["illegal_action"] = flags[kernels.ILLEGAL_ROW]
    return info


def _info_where(out: _Outputs, chosen: Array) -> dict[str, Any]:
    """New arrays that hold the info of the chosen envs, and zeros elsewhere, as Gymnasium's batches give."""
    masks = np.zeros_like(out.masks)
    masks[chosen] = out.masks[chosen]
    return _info(out._replace(masks=masks, counts=out.counts * chosen, flags=out.flags & chosen), chosen)
