"""The apprentice's data: its own games on winnable deals, with the solver's verdict on every move.

In a layout, a move is worth nothing if it loses, and otherwise the value of the view that follows. Given
that a deal can still be won, the real layout is a fair draw from the view's winnable ones, so on average that
is the move's chance of winning, and it holds no foresight. More such layouts make the average steadier.
A game ends at the move that loses the real one, which is always the first of the layouts.
"""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from scorpion_agents.policies.apprentice import forward
from scorpion_agents.policies.apprentice.forward import INPUTS, MOVES_AT_ONCE, Network
from scorpion_agents.policies.search.belief_kernels import LAYOUT, MAX_WINNING_LINE, play_layout, solve_layout
from scorpion_agents.policies.sparse import drop_zeros
from scorpion_env import DEAL, FIRST_TRAINING_DEAL, Games, InputError, Rules, kernels
from scorpion_env.kernels import (
    EFFECTS_SIZE,
    MAX_MOVES,
    MAX_TRAITS,
    OUTLOOK_SIZE,
    POSITION,
    Array,
    Record,
    Solver,
    kernel,
    local,
    record,
)

_POSITIONS = 1000  # for the solver; a deal or a move that needs more counts as lost
_MAX_GAME_LENGTH = 150  # moves in a game
_MAX_SHIFTS = 2  # in a row, as the loop guard allows
_DISCOUNT = 0.998  # for a move that can be undone, or nothing would end dithering
_QUIT_PERCENT = 12  # games in a hundred stop at each reveal, since the early moves have the most to teach
_FEW_HIDDEN = 3  # so late, the real layout says enough
_DRAWS_A_LAYOUT = 4  # bounds the work in a view that is seldom winnable
_DEALS_AT_ONCE = 128
_HOPELESS_DRAWS = 100_000

STEP = record(
    ("moves", np.int32),
    ("outlook_size", np.int32),
    ("cycles_size", np.int32),
    ("value", np.float32),  # the target
    ("expected", np.float32),  # the Q-value of a move drawn from the policy
    ("taken", np.int32),  # the move's index in the game's table
    ("chance", np.float32),  # that the policy gave it
    ("followed", np.float32),  # its Q-value in the real layout
)
MOVE = record(
    ("effects_size", np.int32), ("cycles_size", np.int32), ("winnable", np.float32), ("q_value", np.float32)
)
_SCRATCH = record(("actions", np.int16, MAX_MOVES), ("chances", np.float32, MOVES_AT_ONCE))


Rows = tuple[Array, Array, Array, Array]  # where each row starts and stops in the next two; places; signals
Cycles = tuple[Array, Array]  # where each row's lists start in the next; traits, with -1 after each list


class Batch(NamedTuple):
    outlooks: Rows
    view_cycles: Cycles
    values: Array  # float32 (views,): the value head's targets
    effects: Rows
    move_cycles: Cycles  # two lists per move
    view_index: Array  # int64 (moves,): the view that each move is in
    winnable: Array  # float32 (moves,): the share of the layouts that can still be won after it
    q_values: Array  # float32 (moves,): its estimated chance of winning


class Lessons(NamedTuple):
    """A row of `steps` and of outlooks for each position; of `moves` and of effects for each move in it."""

    steps: Array
    moves: Array
    outlook_places: Array
    outlook_signals: Array
    effects_places: Array
    effects_signals: Array
    view_traits: Array
    move_traits: Array

    def batches(self, order: Array, size: int) -> Iterator[Batch]:
        """The positions in that order, about `size` at a time, without their forced moves."""
        steps, moves = self.steps, self.moves
        outlooks, effects, firsts = map(
            _offsets, (steps["outlook_size"], moves["effects_size"], steps["moves"])
        )
        view_cycles, move_cycles = _offsets(steps["cycles_size"]), _offsets(moves["cycles_size"])
        for chosen in np.array_split(order, max(1, round(len(order) / size))):
            counts = steps["moves"][chosen] * (steps["moves"][chosen] > 1)
            view_index = np.repeat(np.arange(len(chosen)), counts)
            listed = np.arange(len(view_index)) + (firsts[chosen] - _offsets(counts)[:-1])[view_index]
            yield Batch(
                (outlooks[chosen], outlooks[chosen + 1], self.outlook_places, self.outlook_signals),
                (view_cycles[chosen], self.view_traits),
                steps["value"][chosen],
                (effects[listed], effects[listed + 1], self.effects_places, self.effects_signals),
                (move_cycles[listed], self.move_traits),
                view_index,
                moves["winnable"][listed],
                moves["q_value"][listed],
            )


def _offsets(sizes: Array) -> Array:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


class Job(NamedTuple):
    network: Network
    rules: Rules
    pool: Array | None
    games: int
    layouts: int
    td_lambda: float
    seed: tuple[int, ...]


def joined(parts: Sequence[Lessons]) -> Lessons:
    return Lessons(*(np.concatenate(arrays, dtype=arrays[0].dtype) for arrays in zip(*parts, strict=True)))


def play_games(job: Job) -> tuple[Lessons, float]:
    """The job's lessons, and the CPU seconds that they took."""
    rng, start = np.random.default_rng(job.seed), time.thread_time()
    solver = kernels.new_solver(_POSITIONS, max_moves=MAX_WINNING_LINE, version=2)
    stream, parts, drawn = kernels.new_stream(int(rng.integers(2**63))), list[Lessons](), 0
    room = _MAX_GAME_LENGTH * MOVES_AT_ONCE * max(EFFECTS_SIZE + 1, 2 * MAX_TRAITS)
    sparse = (np.empty(room, kind) for kind in (np.int16, np.float32) * 2 + (np.int16,) * 2)
    spare = Lessons(
        np.empty(_MAX_GAME_LENGTH, STEP), np.empty(_MAX_GAME_LENGTH * MOVES_AT_ONCE, MOVE), *sparse
    )
    layouts, after = np.empty((2, job.layouts), LAYOUT)
    while len(parts) < job.games:
        if (drawn := drawn + _DEALS_AT_ONCE) > _HOPELESS_DRAWS and not parts:
            raise InputError(f"too few of these deals can be won under {job.rules} to train on")
        deals = (
            rng.integers(FIRST_TRAINING_DEAL, 2**63, _DEALS_AT_ONCE)
            if job.pool is None
            else rng.choice(job.pool, _DEALS_AT_ONCE)
        )
        dealt = np.empty(_DEALS_AT_ONCE, LAYOUT)
        dealt["position"] = kernels.to_positions(Games.deal(deals, rules=job.rules))
        for index in range(_keep_winnable(dealt, job.games - len(parts), solver)):
            layouts[0] = dealt[index]
            sizes = _play(job.network, layouts, after, solver, stream, tuple(spare))
            _td_targets(spare.steps[: sizes[0]], spare.moves, job.td_lambda)
            parts.append(Lessons(*(array[:size].copy() for array, size in zip(spare, sizes, strict=True))))
    return joined(parts), time.thread_time() - start


@kernel
def _keep_winnable(layouts: Array, wanted: int, solver: Solver) -> int:
    kept = 0
    for index in range(len(layouts)):
        if kept < wanted and solve_layout(layouts[index], solver) == 1:
            if kept != index:
                kernels.copy(layouts[kept], layouts[index])
            kept += 1
    return kept


@kernel
def _list_choices(view: Record, shifts: int, stream: Array, actions: Array) -> int:
    """The legal moves, without shifts after too many. Of Wasp's hundreds, a random few."""
    count = 0
    for index in range(kernels.list_moves(view, actions)):
        actions[count] = actions[index]
        count += shifts < _MAX_SHIFTS or not kernels.is_shift(view, actions[index])
    while count > MOVES_AT_ONCE:
        actions[kernels.random_below(stream, count)] = actions[count - 1]
        count -= 1
    return count


@kernel
def _sample_softmax(scores: Array, stream: Array) -> int:
    """Turn the scores into chances, and draw a move."""
    top, total = scores[0], 0.0
    for score in scores:
        top = max(top, score)
    for move in range(len(scores)):
        scores[move] = np.exp(scores[move] - top)
        total += scores[move]
    left, drawn = (kernels.random_below(stream, 2**30) + 0.5) / 2**30, 0
    for move in range(len(scores)):
        scores[move] /= total
        drawn = move if left > 0 and scores[move] > 0 else drawn
        left -= scores[move]
    return drawn


@kernel
def _play(
    network: Network, layouts: Array, chosen: Array, solver: Solver, stream: Array, out: tuple[Array, ...]
) -> tuple[int, ...]:
    """Play one game into the arrays of `Lessons`, and say how much of each it filled."""
    (
        steps,
        moves,
        outlook_places,
        outlook_signals,
        effects_places,
        effects_signals,
        view_traits,
        move_traits,
    ) = out
    layout, held, stale = layouts[0], 1, True
    view, inputs, scratch = local(POSITION), local(INPUTS), local(_SCRATCH)
    length = first = outlooks = effects = view_cycles = move_cycles = shifts = 0
    quits = False
    while length < len(steps) and not quits:
        kernels.copy(view, layout.position)
        kernels.hide(view)
        count = _list_choices(view, shifts, stream, scratch.actions)
        if not count:
            break
        if stale and count > 1 and kernels.hidden_count(view) > _FEW_HIDDEN:
            held, stale = _top_up(layouts, held, view, stream, solver), False
        kernels.write_effects(view, scratch.actions, count, inputs.outlook, inputs.effects, inputs.cycles)
        forward.score_inputs(network, inputs, count, scratch.chances)
        step, taken = steps[length], _sample_softmax(scratch.chances[:count], stream)
        step.moves, step.taken, step.chance, step.expected = count, first + taken, scratch.chances[taken], 0
        step.outlook_size = drop_zeros(
            inputs.outlook, OUTLOOK_SIZE, outlook_places[outlooks:], outlook_signals[outlooks:]
        )
        step.cycles_size = _copy_lists(inputs.cycles[:1], view_traits[view_cycles:])
        outlooks, view_cycles = outlooks + step.outlook_size, view_cycles + step.cycles_size
        for place in range(count):
            move = moves[first + place]
            move.effects_size = drop_zeros(
                inputs.effects[place], EFFECTS_SIZE, effects_places[effects:], effects_signals[effects:]
            )
            move.cycles_size = _copy_lists(inputs.cycles[1 + 2 * place :][:2], move_traits[move_cycles:])
            effects, move_cycles = effects + move.effects_size, move_cycles + move.cycles_size
        kept = 0
        for turn in range(count):  # the move that is taken comes last, so that its layouts are left
            place = (taken + 1 + turn) % count
            move = moves[first + place]
            kept, move.q_value, step.followed = _evaluate_move(
                network, view, scratch.actions[place], layouts[:held], chosen, solver
            )
            move.winnable = kept / held
            step.expected += scratch.chances[place] * move.q_value
        length, first = length + 1, first + count
        if not step.followed:
            break
        shifts = shifts + 1 if kernels.is_shift(view, scratch.actions[taken]) else 0
        reveals = kernels.hidden_count(chosen[0].position) < kernels.hidden_count(view)
        quits = reveals and kernels.random_below(stream, 100) < _QUIT_PERCENT
        stale |= reveals or scratch.actions[taken] == DEAL
        kernels.copy(view, chosen[0].position)
        kernels.hide(view)
        held = 0
        for index in range(kept):
            if kernels.shows(view, chosen[index].position):
                kernels.copy(layouts[held], chosen[index])
                held += 1
    if length and not (quits or kernels.is_won(layout.position)):  # out of moves, or of time
        last = steps[length - 1]
        last.expected -= last.chance * last.followed
        moves[last.taken].q_value -= last.followed
    return length, first, outlooks, outlooks, effects, effects, view_cycles, move_cycles


@kernel
def _copy_lists(lists: Array, traits: Array) -> int:
    count = 0
    for row in range(len(lists)):
        for trait in lists[row]:
            traits[count], count = trait, count + 1
            if trait < 0:
                break
    return count


@kernel
def _top_up(layouts: Array, held: int, view: Record, stream: Array, solver: Solver) -> int:
    for _ in range(_DRAWS_A_LAYOUT * (len(layouts) - held)):
        if held < len(layouts):
            kernels.sample(layouts[held].position, view, stream)
            held += solve_layout(layouts[held], solver) == 1
    return held


@kernel
def _evaluate_move(
    network: Network, view: Record, action: int, layouts: Array, after: Array, solver: Solver
) -> tuple[int, float, float]:
    """Write the kept layouts to `after`. Return how many, the move's mean Q-value, and its real one."""
    seen, discount = local(POSITION), _DISCOUNT if kernels.is_reversible(view, action) else 1.0
    kept, value, total, real = 0, 0.0, 0.0, 0.0
    for index in range(len(layouts)):
        if play_layout(layouts[index], action, after[kept], solver, True):
            if not (kept and kernels.shows(seen, after[kept].position)):
                kernels.copy(seen, after[kept].position)
                kernels.hide(seen)
                value = discount * forward.value_of(network, seen)
            kept, total, real = kept + 1, total + value, real if index else value
    return kept, total / len(layouts), real


@kernel
def _td_targets(steps: Array, moves: Array, td_lambda: float) -> None:
    """Correct each step by how the game went on: TD(λ), with the untaken moves as a control variate."""
    for index in range(len(steps) - 1, -1, -1):
        step, td_error = steps[index], 0.0
        if index + 1 < len(steps):
            td_error = td_lambda * (steps[index + 1].value - step.followed)
        step.value = step.expected + td_error
        # Only the move that was taken gets a correction, so it counts for as much more as it was unlikely.
        moves[step.taken].q_value += td_error / max(step.chance, 0.05)
