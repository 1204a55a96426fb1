"""The torch network of the agent `ppo-graph`. Saved models name this module, so it must not move."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from scorpion_agents.policies.graph.batch import ACTORS, ROLE_PAIRS, GraphBatch, graph_batch, require_graph
from scorpion_agents.policies.graph.shapes import MEAN_NODES, actor_shapes, checked_widths
from scorpion_agents.policies.graph.torch_ops import CompiledLayer, CompiledSum, plain_layer, plain_sum
from scorpion_agents.policies.ppo.legal_move_policy import LegalMovePolicy, is_loading, tracing_error
from scorpion_env import InputError


class CardGraphNetwork(nn.Module):
    """A residual message-passing network over the card graph, which scores each legal move.

    All nodes share the same weights. To change the network, subclass it, override `encode` or
    `pass_messages`, and pass the subclass to `CardGraphPolicy` as `network_class`.

    Args:
        widths: The width of each message-passing layer. The widths must be equal, and a multiple of 4.
        compiled: Whether to use Numba kernels for the sparse operations, which support first derivatives
            only. The network always uses plain torch on a GPU, under `torch.compile`, and for any dtype
            other than float32.

    Raises:
        InputError: If the widths are invalid.
    """

    def __init__(self, widths: Sequence[int], *, compiled: bool = True) -> None:
        super().__init__()
        width, self.compiled = checked_widths(widths), compiled
        embed, *layers, crossing, hidden, last = actor_shapes(width, len(widths))
        self.embed = nn.Linear(*embed, bias=False)
        self.layers = nn.ModuleList(nn.Linear(*shape, bias=False) for shape in layers)
        self.crossing = nn.Linear(*crossing)
        self.scorer = nn.Sequential(nn.Linear(*hidden), nn.ReLU(), nn.Linear(*last))
        self.critic = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, 1))
        nn.init.normal_(self.embed.weight, std=0.5)

    def _is_compiled(self, tensor: Tensor) -> bool:
        is_supported = tensor.device.type == "cpu" and tensor.dtype == torch.float32
        return self.compiled and is_supported and not torch.compiler.is_compiling()

    def pass_messages(self, states: Tensor, batch: GraphBatch, layer: nn.Module) -> Tensor:
        """Apply one residual message-passing layer.

        Args:
            states: The state of each node, of shape `(N, width)`.
            batch: The graphs that the nodes belong to.
            layer: One of `self.layers`.

        Returns:
            The new states, of shape `(N, width)`.
        """
        apply_layer: Any = CompiledLayer.apply if self._is_compiled(states) else plain_layer
        new_states: Tensor = apply_layer(states, batch.links, layer.weight)
        return new_states

    def encode(self, batch: GraphBatch) -> Tensor:
        """Embed the nodes, and apply each message-passing layer in turn.

        Args:
            batch: The graphs, as tensors with `N` nodes in all.

        Returns:
            The state of each node, of shape `(N, width)`.
        """
        states: Tensor = self.embed(batch.nodes)
        for layer in self.layers:
            states = self.pass_messages(states, batch, layer)
        return states

    def forward(self, batch: GraphBatch, games: int) -> tuple[Tensor, Tensor]:
        """Score the legal moves, and estimate the value of each game.

        Args:
            batch: The graphs, as tensors with `M` legal moves in all.
            games: The number of games in the batch.

        Returns:
            The logit of each move, of shape `(M,)`, and the value of each game, of shape `(games, 1)`.

        Raises:
            InputError: Under `torch.jit.trace`, which would fix the number of moves.
        """
        if torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
            raise tracing_error(self)
        states, moves = self.encode(batch).relu(), len(batch.moves)
        sum_rows: Any = CompiledSum.apply if self._is_compiled(states) else plain_sum
        pooled = sum_rows(states, batch.members, games) / MEAN_NODES
        actors = sum_rows(states, batch.actors, ACTORS * moves).unflatten(0, (moves, ACTORS))
        # Message passing cannot tell whether two nodes share a column, so the scorer also reads the target
        # links that run between the parts of the tableau that the move affects.
        crossings = sum_rows(self.crossing(states).relu(), batch.crossings, ROLE_PAIRS * moves)
        parts = [actors.flatten(1), crossings.unflatten(0, (moves, ROLE_PAIRS)).flatten(1)]
        inputs = torch.cat([batch.moves, pooled.index_select(0, batch.games), *parts], 1)
        return self.scorer(inputs)[:, 0], self.critic(pooled)


class CardGraphPolicy(LegalMovePolicy):
    """A MaskablePPO policy that runs a `CardGraphNetwork` on the observations of `ScorpionCards-v0`.

    Pass its keyword arguments in `policy_kwargs`. The observations hold card numbers, so a wrapper must not
    rescale them. The policy cannot be traced or exported, and `torch.compile` runs its network uncompiled.

    Args:
        *args: The observation space, the action space and the learning rate schedule.
        net_arch: The width of each message-passing layer, `[32, 32, 32, 32]` by default.
        network_class: `CardGraphNetwork` or a subclass of it.
        network_kwargs: Keyword arguments for `network_class`.
        **kwargs: `optimizer_class` and `optimizer_kwargs`. The other policy keywords of Stable-Baselines3
            are not supported: the network uses ReLU and its own initialisation.

    Raises:
        InputError: If the env is unsuitable, or a keyword argument is not supported.
    """

    _observation_keys, _suitable_env = ("cards", "neighbours"), 'ScorpionVecEnv(env_id="ScorpionCards-v0")'

    def __init__(
        self,
        *args: Any,
        net_arch: list[int] | None = None,
        network_class: type[CardGraphNetwork] = CardGraphNetwork,
        network_kwargs: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        self._network_arguments = {"network_class": network_class, "network_kwargs": network_kwargs or {}}
        if net_arch is not None and not net_arch and not is_loading():
            raise InputError("CardGraphPolicy needs at least one layer in net_arch")
        super().__init__(*args, net_arch=net_arch or [32] * 4, **kwargs)  # type: ignore[misc]

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self._network_arguments

    def obs_to_tensor(self, observation: Any) -> Any:
        require_graph(observation)
        return super().obs_to_tensor(observation)

    def _build_networks(self) -> None:
        given: dict[str, Any] = self._network_arguments
        self.network = given["network_class"](self.net_arch, **given["network_kwargs"])

    def _score(self, observation: Any) -> tuple[Tensor, Tensor, Tensor]:
        arrays = graph_batch({key: part.cpu().numpy() for key, part in observation.items()})
        batch = GraphBatch(*(torch.from_numpy(part).to(self.device) for part in arrays))
        scores, values = self.network(batch, len(observation["cards"]))
        # The moves are sorted by game, so a move's slot is its distance from its game's first move.
        slots = torch.arange(len(scores), device=self.device) - torch.searchsorted(batch.games, batch.games)
        width = int(slots.max()) + 1 if len(slots) else 1
        indices, shape = (batch.games, slots), (len(values), width)
        actions = batch.actions.new_full(shape, -1).index_put(indices, batch.actions)
        return actions, scores.new_zeros(shape).index_put(indices, scores), values
