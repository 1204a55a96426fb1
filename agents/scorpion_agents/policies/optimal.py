"""`optimal-v1`: the exact best policy that sees no hidden card, for small decks."""

from scorpion_agents.policies.moves import list_all
from scorpion_agents.policies.player import Player
from scorpion_env import InputError, Rules, ViewSolver, kernels
from scorpion_env.kernels import Array

# This is ten times the solver's default, because one unusually hard deal would spoil a whole benchmark.
MAX_POSITIONS = 200_000_000
_RESERVE = 3
# Each pair is a number of ranks, and the most unseen cards that can be solved with up to that many ranks.
# Within these limits, a typical opening takes well under a second.
_LIMITS = {"kings": ((7, 7), (10, 6), (13, 3)), "any": ((5, 5),)}


def is_solvable(rules: Rules) -> bool:
    """Return whether the openings of these rules are small enough to solve exactly."""
    unseen = _RESERVE + rules.hidden_columns * rules.hidden_rows
    return any(rules.ranks <= ranks and unseen <= most for ranks, most in _LIMITS[rules.empty_column])


class OptimalPlayer(Player):
    """An agent that plays `ViewSolver.best_action`, and raises `UndecidedError` if that is not known."""

    def __init__(self) -> None:
        self._solver = ViewSolver(max_positions=MAX_POSITIONS)
        self.reset(seed=0, rules=Rules.named("scorpion-tiny"))

    def check_rules(self, rules: Rules) -> None:
        if not is_solvable(rules):
            raise InputError(
                f"the openings of {rules} are too large to solve exactly; "
                "optimal plays small decks, such as scorpion-tiny and scorpion-small"
            )

    def score(self, view: Array) -> tuple[Array, Array]:
        actions = list_all(view).actions
        best = self._solver.best_action(kernels.to_views(view, rules=self.rules)[0]) if len(actions) else -1
        return actions, actions == best

    def _choose(self, view: Array, actions: Array, scores: Array) -> int:
        """Skip the loop guard, because the best moves never loop, and the guard could forbid one of them."""
        return int(actions[scores.argmax()])
