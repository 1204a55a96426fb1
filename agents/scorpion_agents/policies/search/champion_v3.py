"""`champion-v3`: after each reveal, play the line that does best on a sample of winnable layouts.

Two estimates of a line are averaged. The best policy for the sample (`LineSolver`) errs upward, since it
knows the sample. The apprentice's playouts err downward, since it is not the best player. Under rules that
the apprentice does not know, the first stands alone.

Lines race by successive halving: each round has four times the layouts, and a quarter of the lines.
Karnin, Koren and Somekh, "Almost Optimal Exploration in Multi-Armed Bandits", ICML 2013.
"""

import math
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from scorpion_agents._util.settings import Settings
from scorpion_agents.policies.apprentice.forward import Network, pack
from scorpion_agents.policies.heuristic import HeuristicPlayer
from scorpion_agents.policies.moves import count_cards, preview
from scorpion_agents.policies.player import Player
from scorpion_agents.policies.search.belief import Belief, Layouts, count_layouts
from scorpion_agents.policies.search.pimc import Guide, Positions, Ranking, Samples, pimc_tally, to_ranking
from scorpion_agents.policies.search.playouts import new_cache, play_out_lines
from scorpion_agents.policies.trained_player import check_has_values, other_rules_error
from scorpion_agents.policies.weights import Weights
from scorpion_env import DEAL, InputError, LineSolver, Rules, kernels, list_lines, solve_sample
from scorpion_env.kernels import Array

Line = list[int]

_MOST_POSITIONS = 1 << 20  # for one layout
_TIE_BREAK = 1e-6


class ChampionV3Settings(Settings):
    any_rules: bool = False  # play Wasp too, and use the network under rules that it was not trained on
    samples: Samples = 2000  # winnable layouts in the last round
    positions: Positions = 1024  # the solver's budget for one layout
    lines: int = Field(default=1000, ge=1, le=10_000)  # the most that enter the race, shortest first
    playouts: bool = True

    growth: ClassVar[int] = 4
    first_round: ClassVar[int] = 16  # layouts, at least
    finalists: ClassVar[int] = 3
    max_errors_behind: ClassVar[float] = 2.0
    undecided_wins: ClassVar[float] = 0.25  # of the gap between a line's bounds; most such layouts are lost
    twin_layouts: ClassVar[int] = 500  # lines that win exactly as many of so many are taken for the same
    playout_layouts: ClassVar[int] = 240  # with fewer, few views recur, so the value network judges alone
    search_positions: ClassVar[int] = 500  # for each line and layout


class Entry(NamedTuple):
    score: float
    solved: float  # the share of the sample that its best policy wins
    line: Line


def _best_first(scored: tuple[float, *tuple[object, ...]]) -> float:
    return -scored[0]


def playout_weight(unseen: int) -> float:
    """The more cards are unseen, the more of the risk lies deeper than a sample can see."""
    return min(max((unseen - 8) / 14, 0.05), 0.5)


def plan_of(view: Array, line: Line) -> dict[bytes, int]:
    """Return the action to play in each view along the line."""
    plan = {}
    for action in line:
        plan[view.tobytes()] = action
        view = preview(view, action).after
    return plan


class Race:
    """The layouts of one view, and what judges lines in them."""

    def __init__(
        self, view: Array, rules: Rules, network: Network | None, settings: ChampionV3Settings, seed: int
    ) -> None:
        self._view, self._rules, self._network, self._settings = view, rules, network, settings
        self._weight = 0.0 if network is None else playout_weight(count_cards(view)[1])
        possible = count_layouts(view)
        # Few layouts get more positions each.
        self._positions = min(settings.positions * max(settings.samples // possible, 1), _MOST_POSITIONS)
        self.belief = Belief(samples=settings.samples, positions=self._positions, solver_version=2)
        self.belief.reset(seed)
        self._cache = new_cache()
        self._rounds = [min(settings.samples, possible)]
        while self._rounds[0] >= settings.growth * settings.first_round:
            self._rounds.insert(0, self._rounds[0] // settings.growth)

    def winners(self, groups: list[list[Line]], *, scored: bool = False) -> list[Entry]:
        """The best line of each group. Unless `scored`, the race ends once each has only one left."""
        fields = [[Entry(0.0, 0.0, line) for line in lines] for lines in groups]
        for index, samples in enumerate(self._rounds):
            if not scored and all(len(field) < 2 for field in fields):
                break
            layouts = self.belief.update(self._view, samples)
            if layouts.total:
                later = len(self._rounds) - index - 1
                places = self._settings.finalists * self._settings.growth ** (later - 1) if later else 1
                games = kernels.to_games(layouts.records["position"][: layouts.total], rules=self._rules)
                solver = LineSolver(games, layout_positions=self._positions)
                fields = [self._round(field, layouts, solver, places) for field in fields]
            elif index:  # thousands of layouts were lost, as the game most likely is
                break
        return [field[0] if field else Entry(0.0, 0.0, []) for field in fields]

    def _round(self, field: list[Entry], layouts: Layouts, solver: LineSolver, places: int) -> list[Entry]:
        """Those that go on, best first."""
        weight, settings, scored, floor = self._weight, self._settings, list[Entry](), -1.0
        lines = [entry.line for entry in field]
        limit = settings.search_positions * max(layouts.total, settings.twin_layouts)
        for played, line in sorted(zip(self._play_out(lines, layouts), lines, strict=True), key=_best_first):
            needed = (floor - weight * played) / (1 - weight)
            if needed >= 1:
                break
            lower, upper = solver.bounds(line, floor=needed, max_positions=limit)
            solved = lower + settings.undecided_wins * (upper - lower)
            is_twin = layouts.total >= settings.twin_layouts and any(e.solved == solved for e in scored)
            if solved > needed and not is_twin:
                entry = Entry((1 - weight) * solved + weight * played, solved, line)
                scored = sorted([*scored, entry], key=_best_first)[:places]
                floor = scored[0].score - self._margin(scored[0].score, layouts.total)
                floor = max(floor, scored[-1].score) if len(scored) == places else floor
        return [entry for entry in scored if entry.score >= floor]

    def _margin(self, best: float, layouts: int) -> float:
        """At worst, two lines never lose the same layout."""
        return self._settings.max_errors_behind * math.sqrt(2 * (1 - best + 1 / layouts) / layouts)

    def _play_out(self, lines: list[Line], layouts: Layouts) -> list[float]:
        """Each line's mean value, once the apprentice has played on to one more reveal."""
        if self._network is None or not lines:
            return [0.0] * len(lines)
        actions = np.full((len(lines), max(map(len, lines))), -1)
        for row, line in zip(actions, lines, strict=True):
            row[: len(line)] = line
        reveals = int(layouts.total >= self._settings.playout_layouts)
        records, values = layouts.records[: layouts.total], np.empty((layouts.total, len(lines)))
        play_out_lines(self._network, records, actions, reveals, self._cache, self.belief.solver, values)
        return list(map(float, values.mean(0)))


class ChampionV3(Player):
    def __init__(self, weights: Weights, settings: ChampionV3Settings, *, may_drop: bool = False) -> None:
        """Unless it `may_drop` the network, it plays only the rules that the network knows."""
        check_has_values(weights, "champion-v3")
        self._network, self._trained_under, self._settings = pack(weights), weights.rules, settings
        self._heuristic, self._may_drop = HeuristicPlayer(), may_drop
        self.reset(seed=0, rules=weights.rules)

    def check_rules(self, rules: Rules) -> None:
        if self._settings.any_rules or rules == self._trained_under:
            return
        if not self._may_drop:
            raise other_rules_error(self._trained_under, rules)
        if rules.empty_column == "any":
            raise InputError(
                f"{rules} has too many lines for champion-v3; use planner, "
                "or write ',any_rules=true' after the agent to try anyway"
            )

    def reset(self, *, seed: int, rules: Rules) -> None:
        super().reset(seed=seed, rules=rules)
        self.check_rules(rules)
        self._rng = np.random.default_rng(self._seed)
        self._plan: dict[bytes, int] = {}  # the action for each view on the chosen line

    def _race(self, view: Array) -> Race:
        knows_rules = self._settings.any_rules or self.rules == self._trained_under
        network = self._network if self._settings.playouts and knows_rules else None
        return Race(view, self.rules, network, self._settings, int(self._rng.integers(2**63)))

    def best_line(self, view: Array) -> Line:
        """To the next reveal, or to the win if every card is known. It is empty if none is found."""
        if count_layouts(view) == 1:
            games = kernels.to_views(view, rules=self.rules).sample(self._rng)
            return solve_sample(games, max_positions=_MOST_POSITIONS).actions
        return self._race(view).winners([self._lines(view)])[0].line

    def rank(self, view: Array) -> Ranking:
        """Every legal move, for a hint, scored by the best line that starts with it."""
        race, guide = self._race(view), Guide(self._heuristic, _TIE_BREAK)
        if count_layouts(view) == 1:
            layouts = race.belief.update(view)
            return to_ranking(view, pimc_tally(view, guide, race.belief, layouts), race.belief, layouts)
        actions, bonuses = (part.tolist() for part in guide.bonuses(view))
        winners = race.winners([self._lines_from(view, action) for action in actions], scored=True)
        layouts, tally = race.belief.layouts, {}
        for action, bonus, (score, _, line) in zip(actions, bonuses, winners, strict=True):
            tally[action] = (score + bonus - _TIE_BREAK * len(line), round(score * layouts.total))
        return to_ranking(view, tally, race.belief, layouts)

    def _lines_from(self, view: Array, action: int) -> list[Line]:
        move = preview(view, action)
        if move.reveals or action == DEAL:
            return [[action]]
        return [[action, *line] for line in self._lines(move.after)]

    def _lines(self, view: Array) -> list[Line]:
        most = self._settings.lines
        return list_lines(kernels.to_views(view, rules=self.rules)[0], max_positions=4 * most)[:most]

    def score(self, view: Array) -> tuple[Array, Array]:
        """The heuristic's, which play on in a game that looks lost."""
        return self._heuristic.score(view)

    def _choose(self, view: Array, actions: Array, scores: Array) -> int:
        if view.tobytes() not in self._plan and len(actions) > 1:
            self._plan = plan_of(view, self.best_line(view))
        if view.tobytes() in self._plan:  # a line has no loop, and may need a move that the guard would bar
            return self._plan[view.tobytes()]
        return super()._choose(view, actions, scores)
