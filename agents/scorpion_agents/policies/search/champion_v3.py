"""`champion-v3`: after each reveal, play the line that does best on a sample of winnable layouts.

The score of a line is a weighted mean of two estimates. The first is the win rate of the best policy for the
sample (`LineSolver`), which is too high because that policy is fitted to the sample. The second comes from
the apprentice's playouts, and is too low because the apprentice is not optimal. Under rules that the
apprentice was not trained on, only the first estimate is used.

Lines are eliminated by successive halving: each round has four times the layouts and a quarter of the lines.

Karnin, Koren and Somekh, "Almost Optimal Exploration in Multi-Armed Bandits", ICML 2013.
"""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from scorpion_agents._util.settings import Settings
from scorpion_agents.policies.apprentice.forward import Network, pack
from scorpion_agents.policies.heuristic import heuristic_scores
from scorpion_agents.policies.moves import count_cards, preview
from scorpion_agents.policies.player import Player
from scorpion_agents.policies.search.belief import Belief, count_layouts
from scorpion_agents.policies.search.pimc import Positions, Rating, Samples, heuristic_bonuses, rate_by_votes
from scorpion_agents.policies.search.playouts import new_cache, play_out_lines
from scorpion_agents.policies.trained_player import other_rules_error
from scorpion_agents.policies.weights import Weights
from scorpion_env import DEAL, InputError, LineSolver, Rules, kernels, list_lines, solve_sample
from scorpion_env.kernels import Array

Line = list[int]

_MAX_POSITIONS_PER_LAYOUT = 1 << 20
_TIE_BREAK = 1e-6
_GROWTH = 4  # Each round has this many times the layouts of the round before.
_MIN_LAYOUTS = 16  # No round is added that would have fewer layouts.
_FINALISTS = 3  # This many lines enter the last round.
_MAX_ERRORS_BEHIND = 2.0  # A line that trails by more standard errors is eliminated.
_UNDECIDED_WINS = 0.25  # This share of the undecided layouts counts as won, because most of them are lost.
# With at least this many layouts, two lines that win exactly the same number count as duplicates.
_DUPLICATE_LAYOUTS = 500
# With fewer layouts than this, playouts would seldom hit the cache, so the value head is used alone.
_PLAYOUT_LAYOUTS = 240
_SEARCH_POSITIONS = 500  # This is the budget of `LineSolver` for each line and layout.


class ChampionV3Settings(Settings):
    """The settings of `champion-v3`.

    Attributes:
        any_rules: Whether to play Wasp too, and to use the network under rules that it was not trained on.
        samples: The number of winnable layouts in the last round.
        positions: The number of positions that the solver may search for one layout.
        lines: The number of lines in the first round. The shortest lines are taken.
        playouts: Whether to include the apprentice's playouts in the score.
    """

    any_rules: bool = False
    samples: Samples = 2000
    positions: Positions = 1024
    lines: int = Field(default=1000, ge=1, le=10_000)
    playouts: bool = True


class ScoredLine(NamedTuple):
    score: float
    solved: float  # The share of the sample that the best policy for the sample wins after the line.
    line: Line


def _playout_weight(unseen: int) -> float:
    """Return the weight of the playouts, which grows with the number of unseen cards.

    With many unseen cards, each layout soon differs visibly from all the others. The best policy for the
    sample then knows the hidden cards, so its win rate misses the risk of the later moves.
    """
    return min(max((unseen - 8) / 14, 0.05), 0.5)


def _margin(best: float, layouts: int) -> float:
    """Return how far a line may trail the best score without being eliminated.

    The standard error assumes the worst case, in which the two lines never lose the same layout.
    """
    return _MAX_ERRORS_BEHIND * math.sqrt(2 * (1 - best + 1 / layouts) / layouts)


class SuccessiveHalving:
    """A search for the best lines of one view, on a growing sample of its winnable layouts."""

    def __init__(
        self, view: Array, rules: Rules, network: Network | None, settings: ChampionV3Settings, seed: int
    ) -> None:
        self._view, self._rules, self._network, self._settings = view, rules, network, settings
        self._playout_weight = 0.0 if network is None else _playout_weight(count_cards(view)[1])
        possible = count_layouts(view)
        # If the view has fewer layouts than `samples`, they share the unused budget.
        positions = settings.positions * max(settings.samples // possible, 1)
        self._positions = min(positions, _MAX_POSITIONS_PER_LAYOUT)
        self.belief = Belief(samples=settings.samples, positions=self._positions, solver_version=2)
        self.belief.reset(seed)
        self._cache = new_cache()
        self._sample_sizes = [min(settings.samples, possible)]
        while self._sample_sizes[0] >= _GROWTH * _MIN_LAYOUTS:
            self._sample_sizes.insert(0, self._sample_sizes[0] // _GROWTH)

    def best_lines(self, groups: list[list[Line]], *, all_rounds: bool = False) -> list[ScoredLine]:
        """Return the best line of each group, or an empty line for a group that has none.

        The search stops once each group has one line left. Pass `all_rounds=True` if the scores are needed
        too, so that they come from the whole sample.
        """
        candidates = [[ScoredLine(0.0, 0.0, line) for line in lines] for lines in groups]
        for index, samples in enumerate(self._sample_sizes):
            if not all_rounds and all(len(group) < 2 for group in candidates):
                break
            layouts = self.belief.update(self._view, samples)
            if len(layouts):
                rounds_left = len(self._sample_sizes) - index - 1
                places = _FINALISTS * _GROWTH ** (rounds_left - 1) if rounds_left else 1
                games = kernels.to_games(layouts["position"], rules=self._rules)
                solver = LineSolver(games, layout_positions=self._positions)
                candidates = [self._round(group, layouts, solver, places) for group in candidates]
            elif index:  # Two rounds have found no winnable layout, so the game is almost certainly lost.
                break
        return [group[0] if group else ScoredLine(0.0, 0.0, []) for group in candidates]

    def _round(
        self, candidates: list[ScoredLine], layouts: Array, solver: LineSolver, places: int
    ) -> list[ScoredLine]:
        """Return the lines that survive this round, best first. At most `places` lines survive."""
        weight, lines = self._playout_weight, [candidate.line for candidate in candidates]
        limit = _SEARCH_POSITIONS * max(len(layouts), _DUPLICATE_LAYOUTS)
        drops_duplicates = len(layouts) >= _DUPLICATE_LAYOUTS
        survivors, cutoff = list[ScoredLine](), -1.0
        # Taking the most promising lines first raises the cutoff early, which shortens the other searches.
        by_playouts = sorted(zip(self._play_out(lines, layouts), lines, strict=True), key=lambda one: -one[0])
        for played, line in by_playouts:
            needed = (cutoff - weight * played) / (1 - weight)
            if needed >= 1:
                break
            lower, upper = solver.bounds(line, floor=needed, max_positions=limit)
            solved = lower + _UNDECIDED_WINS * (upper - lower)
            is_duplicate = drops_duplicates and any(other.solved == solved for other in survivors)
            if solved > needed and not is_duplicate:
                survivors.append(ScoredLine((1 - weight) * solved + weight * played, solved, line))
                survivors = sorted(survivors, key=lambda one: -one.score)[:places]
                cutoff = survivors[0].score - _margin(survivors[0].score, len(layouts))
                if len(survivors) == places:
                    cutoff = max(cutoff, survivors[-1].score)
        return [survivor for survivor in survivors if survivor.score >= cutoff]

    def _play_out(self, lines: list[Line], layouts: Array) -> list[float]:
        """Return the apprentice's mean value after each line; in a large sample, after one more reveal."""
        if self._network is None or not lines:
            return [0.0] * len(lines)
        actions = np.full((len(lines), max(map(len, lines))), -1)
        for row, line in zip(actions, lines, strict=True):
            row[: len(line)] = line
        reveals = 1 if len(layouts) >= _PLAYOUT_LAYOUTS else 0
        values = np.empty((len(layouts), len(lines)))
        play_out_lines(self._network, layouts, actions, reveals, self._cache, self.belief.solver, values)
        return list(map(float, values.mean(0)))


class ChampionV3(Player):
    """The champion, with the weights of an apprentice.

    With `may_drop=True`, which is for the shipped weights, the search may run without the network. A user who
    supplies a network expects it to be used, so settings and rules that would ignore it are refused.
    """

    def __init__(self, weights: Weights, settings: ChampionV3Settings, *, may_drop: bool = False) -> None:
        if weights.network != "apprentice":
            raise InputError(
                f"champion-v3 needs an apprentice's values, and a {weights.network!r} network has none; "
                "train one with the config 'apprentice'"
            )
        if not (may_drop or settings.playouts):
            raise InputError("champion-v3 uses its network only for playouts; remove 'playouts=false'")
        self._network, self._trained_under, self._settings = pack(weights), weights.rules, settings
        asked_for_playouts = settings.playouts and "playouts" in settings.model_fields_set
        self._needs_network = asked_for_playouts or not may_drop
        self.reset(seed=0, rules=weights.rules)

    def check_rules(self, rules: Rules) -> None:
        if self._settings.any_rules or rules == self._trained_under:
            return
        if self._needs_network:
            raise other_rules_error(self._trained_under, rules)
        if rules.empty_column == "any":
            raise InputError(
                f"{rules} has too many lines for champion-v3; use planner, "
                "or write ',any_rules=true' after the agent to try anyway"
            )

    def reset(self, *, seed: int, rules: Rules) -> None:
        super().reset(seed=seed, rules=rules)
        self._rng = np.random.default_rng(self._seed)
        self._plan: dict[bytes, int] = {}  # This maps each view along the chosen line to its action.

    def _new_search(self, view: Array) -> SuccessiveHalving:
        knows_rules = self._settings.any_rules or self.rules == self._trained_under
        network = self._network if self._settings.playouts and knows_rules else None
        return SuccessiveHalving(view, self.rules, network, self._settings, int(self._rng.integers(2**63)))

    def _best_line(self, view: Array) -> Line:
        """Return the moves up to the next reveal, or up to the win if every card is known; or no moves."""
        if count_layouts(view) == 1:
            games = kernels.to_views(view, rules=self.rules).sample(self._rng)
            return solve_sample(games, max_positions=_MAX_POSITIONS_PER_LAYOUT).actions
        return self._new_search(view).best_lines([self._lines(view)])[0].line

    def rate(self, view: Array) -> tuple[list[Rating], Belief]:
        """Rate every legal move by the best line that starts with it, and also return the sample."""
        search = self._new_search(view)
        if count_layouts(view) == 1:
            return rate_by_votes(view, search.belief, _TIE_BREAK), search.belief
        actions, bonuses = (part.tolist() for part in heuristic_bonuses(view, _TIE_BREAK))
        best = search.best_lines([self._lines_from(view, action) for action in actions], all_rounds=True)
        moves = []
        for action, bonus, (score, _, line) in zip(actions, bonuses, best, strict=True):
            kept = len(search.belief.survivors(view, action))
            votes = min(round(score * len(search.belief.layouts)), kept)
            moves.append(Rating(action, score + bonus - _TIE_BREAK * len(line), kept, votes))
        return moves, search.belief

    def _lines_from(self, view: Array, action: int) -> list[Line]:
        move = preview(view, action)
        if move.reveals or action == DEAL:
            return [[action]]
        return [[action, *line] for line in self._lines(move.after)]

    def _lines(self, view: Array) -> list[Line]:
        most = self._settings.lines
        return list_lines(kernels.to_views(view, rules=self.rules)[0], max_positions=4 * most)[:most]

    def score(self, view: Array) -> tuple[Array, Array]:
        """Return the heuristic's scores, which choose the move when the search finds no line."""
        return heuristic_scores(view)

    def _choose(self, view: Array, actions: Array, scores: Array) -> int:
        if view.tobytes() not in self._plan and len(actions) > 1:
            self._plan, later = {}, view
            for action in self._best_line(view):
                self._plan[later.tobytes()] = action
                later = preview(later, action).after
        # A line bypasses the loop guard, because it contains no loop and may need a move that the guard bars.
        if view.tobytes() in self._plan:
            return self._plan[view.tobytes()]
        return super()._choose(view, actions, scores)
