"""`champion-v1`: lines scored by the worlds that they keep, and played out by a move network."""

from scorpion_agents.players.moves import count_cards
from scorpion_agents.players.network import network_player
from scorpion_agents.runs.weights import Weights
from scorpion_agents.search.line_planner import LinePlanner
from scorpion_agents.search.lines import Line
from scorpion_agents.search.playout_kernels import FEW_HIDDEN, MAX_LINES
from scorpion_agents.search.playouts import pack_network, shortfalls
from scorpion_agents.search.worlds import Belief
from scorpion_env.kernels import Array


class ChampionV1(LinePlanner):
    _MARGIN, _CLOSE, _MOST_PLAYED_OUT = 10.0, 0.03, MAX_LINES

    def __init__(
        self,
        weights: Weights,
        *,
        any_rules: bool,
        trust: float,
        samples: int,
        positions: int,
        lines: int,
        playouts: bool,
    ) -> None:
        self._playouts, self._network = playouts, pack_network(weights)
        guide = network_player(weights, any_rules=any_rules)
        super().__init__(guide, trust, Belief(samples, positions), lines)

    def _plays_out(self, view: Array) -> bool:
        return self._playouts and count_cards(view)[0] > FEW_HIDDEN + 1

    def _shortfalls(self, view: Array, lines: list[Line]) -> Array:
        return shortfalls(lines, self._belief, self._belief.worlds, self._network)
