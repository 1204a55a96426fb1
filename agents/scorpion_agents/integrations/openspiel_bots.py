"""OpenSpiel's bots as policies. Requires the `openspiel` extra."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import pyspiel

from scorpion_agents.integrations.openspiel_game import ScorpionGame
from scorpion_agents.integrations.openspiel_nodes import Turn
from scorpion_env import InputError, Rules, View
from scorpion_env.errors import brief, whole_number
from scorpion_env.kernels import Array


class BotPolicy:
    """A policy that plays the moves of an OpenSpiel bot.

    Each deal gets a new bot, which is told of every revealed card through `inform_action`. If the move that
    was played is not the bot's own, as can happen under the loop guard, a new bot continues from the current
    position.

    Args:
        make_bot: A function `make_bot(game, seed)` that returns a `pyspiel.Bot` for the game
            `python_scorpion`.

    Attributes:
        takes_views (bool): Always true, so the benchmark passes the policy a `View`.

    Raises:
        InputError: If `make_bot` is not callable.
    """

    takes_views = True

    def __init__(self, make_bot: Callable[[Any, int], Any]) -> None:
        if not callable(make_bot):
            raise InputError(f"BotPolicy takes a function make_bot(game, seed), not {brief(make_bot)}")
        self._make_bot = make_bot
        self.reset(seed=0, rules=Rules())

    def reset(self, *, seed: int, rules: Rules) -> None:
        """Discard the current bot at the start of a deal.

        Args:
            seed: The seed from which the bots' seeds are drawn.
            rules: The variant that the deal is played under.
        """
        self._rules, self._seeds = rules, np.random.default_rng(seed)
        self._bot: Any = None
        self._state: Any = None

    def __call__(self, view: Any, action_mask: Array | None = None) -> int:
        view = view if isinstance(view, View) else View.from_observation(view, rules=self._rules)
        if self._state is None or not self._follow(view):
            self._start(view)
        action = int(_step(self._bot, self._state.clone()))
        if action in self._state.legal_actions():  # The benchmark reports an illegal action itself.
            self._state.apply_action(action)
        return action

    def _start(self, view: View) -> None:
        """Create a new bot, and bring it to the given view."""
        game = ScorpionGame(dataclasses.asdict(view.rules))
        self._bot = self._make_bot(game, int(self._seeds.integers(2**31)))  # The C++ bots need a 32-bit seed.
        self._state = game.new_initial_state()
        self._bot.restart()
        if not self._follow(view):
            self._state = game.state_at(view)

    def _follow(self, view: View) -> bool:
        """Apply the chance outcomes that lead to `view`, and return whether the state now matches it."""
        node = self._state.node
        revealed = None if isinstance(node, Turn) else node.draws_to(view)
        for card in revealed or ():
            self._bot.inform_action(self._state, pyspiel.PlayerId.CHANCE, card)
            self._state.apply_action(card)
        return bool(self._state.view == view)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_bot": None, "_state": None}


def _step(bot: Any, state: Any) -> Any:
    # In OpenSpiel 2.0.2, the C++ `MCTSBot.step` crashes the process on a game that is written in Python.
    if isinstance(bot, pyspiel.MCTSBot):
        return bot.mcts_search(state).best_child().action
    return bot.step(state)


class MCTS(BotPolicy):
    """A policy that uses OpenSpiel's C++ `MCTSBot`, with one random playout per simulation.

    Args:
        simulations: The number of simulations for each move, which must be at least 2.
        uct_c: The exploration constant of UCT.

    Raises:
        InputError: If `simulations` is less than 2, or `uct_c` is negative or not a finite number.
    """

    def __init__(self, simulations: int = 100, uct_c: float = 2.0) -> None:
        simulations = whole_number("simulations", simulations, 2, 2**31 - 1)
        if not isinstance(uct_c, int | float) or not 0 <= uct_c < np.inf:
            raise InputError(f"uct_c must be a finite number that is at least 0, not {brief(uct_c)}")

        def make_bot(game: Any, seed: int) -> Any:
            playouts = pyspiel.RandomRolloutEvaluator(1, seed)
            return pyspiel.MCTSBot(
                game, playouts, uct_c, simulations, max_memory_mb=1000, solve=True, seed=seed, verbose=False
            )

        super().__init__(make_bot)
