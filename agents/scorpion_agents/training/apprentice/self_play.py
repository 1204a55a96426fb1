"""Generates the apprentice's training data: its own games, with the solver's verdict on every legal move.

A layout is one assignment of the hidden cards. In a layout, a move's Q-value is 0 if the move makes the deal
unwinnable, and is otherwise the value of the next view. Given that a deal is still winnable, the real layout
is a uniform sample from the view's winnable layouts. In expectation, the Q-value is therefore the move's
probability of winning, and does not depend on the hidden cards. Averaging over more layouts reduces its
variance.

The real layout is always the first of a game's layouts, and the game ends at the move that loses it.
"""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from scorpion_agents.policies.apprentice import forward
from scorpion_agents.policies.apprentice.forward import INPUTS, MOVES_AT_ONCE, Network
from scorpion_agents.policies.search import belief_kernels
from scorpion_agents.policies.search.belief_kernels import LAYOUT, MAX_WINNING_LINE, draw_layouts
from scorpion_agents.policies.sparse import drop_zeros
from scorpion_env import DEAL, FIRST_TRAINING_DEAL, Games, InputError, Rules, kernels
from scorpion_env.kernels import EFFECTS_SIZE, POSITION, Array, Record, Solver, kernel, local, record

_MAX_POSITIONS = 1000  # A deal or a move that the solver cannot decide within this budget counts as lost.
_MAX_GAME_LENGTH = 150
_MAX_SHIFTS = 2  # The loop guard allows this many moves of a whole column in a row.
_DISCOUNT = 0.998  # Only reversible moves are discounted, so that the policy does not repeat them for ever.
_QUIT_PERCENT = 12  # This share of games stops at each reveal, because the early moves matter most.
# Extra layouts are sampled while this many cards are face down, or half of the deal's if that is fewer.
_MIN_HIDDEN = 4
_DRAWS_PER_LAYOUT = 4  # This bounds the sampling in a view that is seldom winnable.
_DEALS_AT_ONCE = 128
_MAX_DRAWS_WITHOUT_GAME = 100_000

# The `*_size` fields count the entries that a step or a move has in the sparse arrays of `TrainingData`.
STEP = record(
    ("moves", np.int32),
    ("outlook_size", np.int32),
    ("cycles_size", np.int32),
    ("value", np.float32),  # This is the target of the value head.
    ("expected", np.float32),  # This is the mean Q-value under the policy.
    ("taken", np.int32),  # This is the played move's index among the game's `MOVE` records.
    ("probability", np.float32),  # This is the policy's probability of the played move.
    ("real_q_value", np.float32),  # This is the played move's Q-value in the real layout.
)
MOVE = record(
    ("effects_size", np.int32), ("cycles_size", np.int32), ("winnable", np.float32), ("q_value", np.float32)
)
_SCRATCH = record(("actions", np.int16, kernels.MAX_MOVES), ("probabilities", np.float32, MOVES_AT_ONCE))


# Sparse rows are `(starts, stops, indices, values)`. Row `i` has the entries from `starts[i]` to `stops[i]`.
Rows = tuple[Array, Array, Array, Array]
# Cycles are `(starts, traits)`. Row `i` has lists of traits from `starts[i]`, and each list ends with -1.
Cycles = tuple[Array, Array]


class Batch(NamedTuple):
    """A minibatch of views and their moves.

    Attributes:
        outlooks: The outlook of each view.
        view_cycles: One list of traits for each view.
        values: float32 `(views,)`. The targets of the value head.
        effects: The effects of each move.
        move_cycles: Two lists of traits for each move.
        view_index: int64 `(moves,)`. The view that each move belongs to.
        winnable: float32 `(moves,)`. The share of the layouts that are still winnable after each move.
        q_values: float32 `(moves,)`. Each move's estimated probability of winning.
    """

    outlooks: Rows
    view_cycles: Cycles
    values: Array
    effects: Rows
    move_cycles: Cycles
    view_index: Array
    winnable: Array
    q_values: Array


class TrainingData(NamedTuple):
    """A `STEP` record for each position, a `MOVE` record for each of its moves, and their sparse inputs.

    The `*_indices` and `*_values` arrays hold only the nonzero inputs.
    """

    steps: Array
    moves: Array
    view_indices: Array
    view_values: Array
    move_indices: Array
    move_values: Array
    view_traits: Array
    move_traits: Array

    def batches(self, order: Array, size: int) -> Iterator[Batch]:
        """Yield batches of about `size` positions, in the given order. Forced moves are left out."""
        steps, moves = self.steps, self.moves
        outlooks, effects = _offsets(steps["outlook_size"]), _offsets(moves["effects_size"])
        firsts = _offsets(steps["moves"])
        view_cycles, move_cycles = _offsets(steps["cycles_size"]), _offsets(moves["cycles_size"])
        for chosen in np.array_split(order, max(1, round(len(order) / size))):
            counts = np.where(steps["moves"][chosen] > 1, steps["moves"][chosen], 0)
            view_index = np.repeat(np.arange(len(chosen)), counts)
            listed = np.arange(len(view_index)) + (firsts[chosen] - _offsets(counts)[:-1])[view_index]
            yield Batch(
                (outlooks[chosen], outlooks[chosen + 1], self.view_indices, self.view_values),
                (view_cycles[chosen], self.view_traits),
                steps["value"][chosen],
                (effects[listed], effects[listed + 1], self.move_indices, self.move_values),
                (move_cycles[listed], self.move_traits),
                view_index,
                moves["winnable"][listed],
                moves["q_value"][listed],
            )


def _offsets(sizes: Array) -> Array:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


class Job(NamedTuple):
    """A request for one worker to play `games` games with a fixed network."""

    network: Network
    rules: Rules
    pool: Array | None
    games: int
    layouts: int
    td_lambda: float
    seed: tuple[int, ...]


def concatenated(parts: Sequence[TrainingData]) -> TrainingData:
    fields = zip(*parts, strict=True)
    return TrainingData._make(np.concatenate(arrays, dtype=arrays[0].dtype) for arrays in fields)


def play_games(job: Job) -> tuple[TrainingData, float]:
    """Play the job's games, and return their data and the CPU seconds that they took."""
    rng, start = np.random.default_rng(job.seed), time.thread_time()
    solver = kernels.new_solver(_MAX_POSITIONS, max_moves=MAX_WINNING_LINE, version=2)
    stream, parts = kernels.new_stream(int(rng.integers(2**63))), list[TrainingData]()
    capacity = _MAX_GAME_LENGTH * MOVES_AT_ONCE * max(EFFECTS_SIZE + 1, 2 * kernels.MAX_TRAITS)
    steps, moves = np.empty(_MAX_GAME_LENGTH, STEP), np.empty(_MAX_GAME_LENGTH * MOVES_AT_ONCE, MOVE)
    kinds = (np.int16, np.float32, np.int16, np.float32, np.int16, np.int16)
    buffers = (steps, moves, *(np.empty(capacity, kind) for kind in kinds))  # These are a `TrainingData`.
    layouts, after = np.empty((2, job.layouts), LAYOUT)
    for drawn, opening in enumerate(_openings(job, rng)):
        kernels.copy(layouts["position"][0], opening)
        if belief_kernels.solve_layout(layouts[0], solver) == 1:
            sizes = _play(job.network, layouts, after, solver, stream, buffers)
            _td_targets(steps[: sizes[0]], moves, job.td_lambda)
            used = (array[:size].copy() for array, size in zip(buffers, sizes, strict=True))
            parts.append(TrainingData._make(used))
            if len(parts) == job.games:
                break
        elif drawn > _MAX_DRAWS_WITHOUT_GAME and not parts:
            raise InputError(f"too few of these deals can be won under {job.rules} to train on")
    return concatenated(parts), time.thread_time() - start


def _openings(job: Job, rng: np.random.Generator) -> Iterator[Record]:
    """Yield the opening positions of random training deals, without end."""
    while True:
        if job.pool is None:
            deals = rng.integers(FIRST_TRAINING_DEAL, 2**63, _DEALS_AT_ONCE)
        else:
            deals = rng.choice(job.pool, _DEALS_AT_ONCE)
        yield from kernels.to_positions(Games.deal(deals, rules=job.rules))


@kernel
def _list_choices(view: Record, shifts: int, stream: Array, actions: Array) -> int:
    """List the legal moves that the loop guard allows, and return their number.

    If there are more than `MOVES_AT_ONCE`, which happens only in Wasp, a random subset is kept.
    """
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
    """Replace the scores with their softmax, and return the index of a sampled move."""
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
    network: Network, layouts: Array, after: Array, solver: Solver, stream: Array, out: tuple[Array, ...]
) -> tuple[int, ...]:
    """Play the deal in `layouts[0]` into the arrays of a `TrainingData`, and return the used length of each.

    `after` is scratch space of the same shape as `layouts`.
    """
    steps, moves, view_indices, view_values, move_indices, move_values, view_traits, move_traits = out
    layout_count, needs_layouts = 1, True
    min_hidden = min(_MIN_HIDDEN, kernels.hidden_count(layouts[0].position) // 2)
    view, inputs, scratch = local(POSITION), local(INPUTS), local(_SCRATCH)
    # These count the entries that have been written to each array of `out`. `shifts` is for the loop guard.
    length = first = outlooks = effects = view_cycles = move_cycles = shifts = 0
    quits = False
    while length < len(steps) and not quits:
        kernels.copy(view, layouts[0].position)
        kernels.hide(view)
        count = _list_choices(view, shifts, stream, scratch.actions)
        if not count:
            break
        if needs_layouts and count > 1 and kernels.hidden_count(view) >= min_hidden:
            draws, needs_layouts = _DRAWS_PER_LAYOUT * (len(layouts) - layout_count), False
            layout_count = draw_layouts(layouts, layout_count, view, stream, draws, -1, solver)[0]
        kernels.write_effects(view, scratch.actions, count, inputs.outlook, inputs.effects, inputs.cycles)
        forward.score_inputs(network, inputs, count, scratch.probabilities)
        step, taken = steps[length], _sample_softmax(scratch.probabilities[:count], stream)
        step.moves, step.taken = count, first + taken
        step.probability, step.expected = scratch.probabilities[taken], 0
        step.outlook_size = drop_zeros(
            inputs.outlook, kernels.OUTLOOK_SIZE, view_indices[outlooks:], view_values[outlooks:]
        )
        step.cycles_size = _copy_lists(inputs.cycles[:1], view_traits[view_cycles:])
        outlooks, view_cycles = outlooks + step.outlook_size, view_cycles + step.cycles_size
        for place in range(count):
            move = moves[first + place]
            move.effects_size = drop_zeros(
                inputs.effects[place], EFFECTS_SIZE, move_indices[effects:], move_values[effects:]
            )
            move.cycles_size = _copy_lists(inputs.cycles[1 + 2 * place :][:2], move_traits[move_cycles:])
            effects, move_cycles = effects + move.effects_size, move_cycles + move.cycles_size
        kept = 0
        # The played move is evaluated last, so that `after` ends up with the layouts that follow it.
        for turn in range(count):
            place = (taken + 1 + turn) % count
            move = moves[first + place]
            kept, move.q_value, step.real_q_value = _evaluate_move(
                network, view, scratch.actions[place], layouts[:layout_count], after, solver
            )
            move.winnable = kept / layout_count
            step.expected += scratch.probabilities[place] * move.q_value
        length, first = length + 1, first + count
        if not step.real_q_value:
            break
        shifts = shifts + 1 if kernels.is_shift(view, scratch.actions[taken]) else 0
        reveals = kernels.hidden_count(after[0].position) < kernels.hidden_count(view)
        quits = reveals and kernels.random_below(stream, 100) < _QUIT_PERCENT
        needs_layouts |= reveals or scratch.actions[taken] == DEAL
        kernels.copy(view, after[0].position)
        kernels.hide(view)
        layouts, after = after, layouts
        layout_count = belief_kernels.keep_matching(layouts[:kept], view)
    # A game that ran out of moves or reached the length limit is lost, so its last move is worth nothing.
    if length and not (quits or kernels.is_won(layouts[0].position)):
        last = steps[length - 1]
        last.expected -= last.probability * last.real_q_value
        moves[last.taken].q_value -= last.real_q_value
    return length, first, outlooks, outlooks, effects, effects, view_cycles, move_cycles


@kernel
def _copy_lists(lists: Array, traits: Array) -> int:
    """Copy each list of traits up to and including its -1, and return the total length."""
    count = 0
    for row in range(len(lists)):
        for trait in lists[row]:
            traits[count], count = trait, count + 1
            if trait < 0:
                break
    return count


@kernel
def _evaluate_move(
    network: Network, view: Record, action: int, layouts: Array, after: Array, solver: Solver
) -> tuple[int, float, float]:
    """Play a move in each layout, and write the layouts that stay winnable to `after`.

    Return their number, the move's mean Q-value, and its Q-value in the real layout.
    """
    seen, discount = local(POSITION), _DISCOUNT if kernels.is_reversible(view, action) else 1.0
    kept, value, total, real = 0, 0.0, 0.0, 0.0
    for index in range(len(layouts)):
        if belief_kernels.play_layout(layouts[index], action, after[kept], solver, True):
            if not (kept and kernels.shows(seen, after[kept].position)):
                kernels.copy(seen, after[kept].position)
                kernels.hide(seen)
                value = discount * forward.value_of(network, seen)
            kept, total = kept + 1, total + value
            if index == 0:
                real = value
    return kept, total / len(layouts), real


@kernel
def _td_targets(steps: Array, moves: Array, td_lambda: float) -> None:
    """Compute each step's TD(λ) target, with the moves that were not played as a control variate."""
    for index in range(len(steps) - 1, -1, -1):
        step, td_error = steps[index], 0.0
        if index + 1 < len(steps):
            td_error = td_lambda * (steps[index + 1].value - step.real_q_value)
        step.value = step.expected + td_error
        # Only the played move is corrected, so the correction has a clipped importance weight.
        moves[step.taken].q_value += td_error / max(step.probability, 0.05)
