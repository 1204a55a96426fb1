"""`oracle-v1`: the only built-in agent that sees the hidden cards. It marks the highest possible score."""

from scorpion_agents.policies.agent import Agent
from scorpion_env import Game, solve, solver_limit


class Oracle(Agent):
    """An agent that plays the solver's moves. It is not a policy: the benchmark gives it the whole game."""

    sees_hidden_cards = True

    def line(self, game: Game) -> list[int]:
        """Return the moves that win the game, or no moves to resign."""
        return solve(game, max_positions=solver_limit(game.rules)).actions
