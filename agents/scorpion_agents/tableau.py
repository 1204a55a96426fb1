"""The network of `ppo-tableau`, which reads `Scorpion-v0`'s own observation.

This file imports only torch, so you can copy it, change it, and train your copy with the config key
`network = "mine:TableauNetwork"`. The network knows where the cards lie relative to each other. It does not
simulate moves or test for deadlocks.

A card's target is the next higher card of its suit, and its follower is the next lower one.
"""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

__all__ = ["CARD_FEATURES", "CardRows", "TableauNetwork", "card_rows"]

CARD_FEATURES = 16
CARDS, RANKS, SUITS, COLUMNS, RESERVE = 52, 13, 4, 7, 3
FACE_DOWN, PADDING = 52, 53  # These are the tableau's values besides the card numbers.
NO_CARD, DEAL = CARDS, CARDS * COLUMNS
# In a move, a card is unaffected (0), carried, left behind in the source column, or in the destination.
CARRIED, LEFT_BEHIND, IN_DESTINATION, ROLES = 1, 2, 3, 4
LINKS, SLICES, MOVE_FEATURES = 6, 4, 5


class CardRows(NamedTuple):
    """A batch of `n` positions with one row for each card, so that a network can share its weights.

    Attributes:
        features: float32 `(n, 52, 16)`. Whether the card is face up, unseen, a King, or of the deck's lowest
            rank; its rank; whether it ends its column; whether it lies on a face-down card, on the table or
            on its target; whether its target is above it, beneath it or unseen; whether its follower is
            unseen; the face-down cards in its column; whether the reserve is undealt; and whether a reserve
            card will land in its column.
        column: int64 `(n, 52)`. The card's column from 0, or 7 if the card is not face up.
        row: int64 `(n, 52)`. The number of cards beneath the card, or 0 if it is not face up.
        neighbours: int64 `(n, 52, 4)`. The face-up card under the card, the card on it, its target and its
            follower. The value 52 means that there is no such card.
    """

    features: Tensor
    column: Tensor
    row: Tensor
    neighbours: Tensor


def card_rows(observation: Mapping[str, Tensor]) -> CardRows:
    """Re-index the tableau by card. The deck may have any size, which the observation determines.

    Args:
        observation: A batch of `n` observations of `Scorpion-v0`, as tensors.

    Returns:
        The features, the place and the neighbours of each card.
    """
    tableau = observation["tableau"]
    cells, card = tableau.flatten(1).long(), torch.arange(CARDS, device=tableau.device)
    # Each cell writes its index at its card's number. The other cells write to two spare entries.
    indices = torch.arange(COLUMNS * CARDS, device=tableau.device).expand_as(cells)
    cell = torch.full_like(cells[:, : PADDING + 1], COLUMNS * CARDS).scatter(1, cells, indices)[:, :CARDS]
    column, row = cell // CARDS, cell % CARDS
    face_up = column < COLUMNS
    padded = pad(cells, (1, 2), value=PADDING)
    under = padded.gather(1, cell).where(row > 0, PADDING)
    over = padded.gather(1, cell + 2).where(row < CARDS - 1, PADDING)

    undealt = observation["reserve"].reshape(-1, 1) > 0
    lifted = (observation["completed"] > 0) & ~face_up[:, RANKS - 1 :: RANKS]
    cards_left = (cells < PADDING).sum(1, keepdim=True) + RESERVE * undealt
    lowest_rank = RANKS - cards_left // (SUITS - lifted.sum(1, keepdim=True)).clamp(min=1)
    rank = card % RANKS
    in_play = (rank >= lowest_rank) & ~lifted.repeat_interleave(RANKS, 1)
    target = (card + 1).where(in_play & (rank < RANKS - 1), NO_CARD)
    follower = (card - 1).where(in_play & (rank > lowest_rank), NO_CARD)

    unseen = in_play & ~face_up
    target_in_column = face_up & (look_up(column, target, -1) == column)
    target_row = look_up(row, target, 0)
    features = [
        face_up,
        unseen,
        rank == RANKS - 1,
        rank == lowest_rank,
        rank / (RANKS - 1),
        face_up & (over == PADDING),
        under == FACE_DOWN,
        face_up & (row == 0),
        (under == target) & (target != NO_CARD),
        target_in_column & (target_row > row),
        target_in_column & (target_row < row),
        look_up(unseen, target, False),
        look_up(unseen, follower, False),
        look_up((tableau == FACE_DOWN).sum(2), column, 0) / 3,
        undealt,
        undealt & (column < RESERVE),
    ]
    stacked = torch.stack([feature.float().expand_as(cell) for feature in features], 2)
    neighbours = torch.stack([under, over, target, follower], 2).clamp(max=NO_CARD)
    return CardRows(stacked, column, row, neighbours)


def look_up(values: Tensor, index: Tensor, missing: float) -> Tensor:
    """Return `values[i, index[i, j]]`, or `missing` where the index is one past the end."""
    return pad(values, (0, 1), value=missing).gather(1, index)


def take_rows(rows: Tensor, index: Tensor) -> Tensor:
    """Return `rows[index]`. The gradient of `gather` is several times faster than that of indexing."""
    return rows.gather(0, index[:, None].expand(-1, rows.shape[1]))


def sum_rows(rows: Tensor, index: Tensor, size: int) -> Tensor:
    """Return `size` sums, where `rows[i]` is added to sum `index[i]`."""
    return rows.new_zeros(size, rows.shape[1]).scatter_add(0, index[:, None].expand_as(rows), rows)


class Nodes(NamedTuple):
    """The `N` nodes of a whole batch. A node is a face-up card with the followers that lie on it in order.

    The cards of a node always move together. Merging them makes the network's cost follow the deck's size.
    """

    game: Tensor  # (N,) The index of the node's game.
    head: Tensor  # (N,) The node's highest card.
    tail: Tensor  # (N,) The node's lowest card.
    is_head: Tensor  # (n, 52) Whether the card is the highest of a node.
    of_card: Tensor  # (n, 53) The card's node. It is N for a card that is not face up, and for `NO_CARD`.


def find_nodes(cards: CardRows) -> Nodes:
    under, _, target, _ = cards.neighbours.unbind(2)
    face_up = cards.column < COLUMNS
    is_head = face_up & ((under != target) | (under == NO_CARD))
    game, head = is_head.nonzero(as_tuple=True)
    # A node's cards have consecutive numbers, so a card's node is the number of heads before that card.
    heads_before = is_head.flatten().cumsum(0).view_as(is_head) - is_head.long()
    of_card = pad(heads_before, (0, 1)).where(pad(face_up, (0, 1)), head.shape[0])
    card = torch.arange(CARDS + 1, device=head.device).expand_as(of_card)
    tail = pad(head, (0, 1)).scatter_reduce(0, of_card.flatten(), card.flatten(), "amin")[:-1]
    return Nodes(game, head, tail, is_head, of_card)


class TableauNetwork(nn.Module):
    """A residual message-passing network over the face-up cards, which scores each legal move.

    All cards share the same weights, so a network that was trained on one deck size plays any other.

    Args:
        width: The size of each node's state. It must be a multiple of 4.
        depth: The number of message-passing layers.

    Attributes:
        env_id: The env whose observations and actions the network uses.

    Raises:
        ValueError: If the width or the depth is invalid.
    """

    env_id = "Scorpion-v0"

    def __init__(self, width: int = 32, depth: int = 8) -> None:
        super().__init__()
        if width < SLICES or width % SLICES or depth < 0:
            raise ValueError(f"width must be a positive multiple of {SLICES}, and depth cannot be negative")
        self.slice = width // SLICES
        self.embed = nn.Linear(2 * CARD_FEATURES + 2, width)
        self.layers = nn.ModuleList(nn.Linear(width + (LINKS + 1) * self.slice, width) for _ in range(depth))
        self.pair = nn.Linear(width, self.slice)
        move_inputs = MOVE_FEATURES + 4 * width + ROLES**2 * self.slice
        self.actor = nn.Sequential(nn.Linear(move_inputs, 2 * width), nn.ReLU(), nn.Linear(2 * width, 1))
        self.critic = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, 1))
        nn.init.normal_(self.embed.weight, std=0.4)

    def forward(self, observation: Mapping[str, Tensor], action_mask: Tensor) -> tuple[Tensor, Tensor]:
        """Score the actions, and estimate the value of each position.

        Args:
            observation: A batch of `n` observations of `Scorpion-v0`, as tensors.
            action_mask: bool `(n, 365)`. Action `7 * card + column` moves a card, and action 364 deals.

        Returns:
            The logits, of shape `(n, 365)` and 0 at each illegal action, and the values, of shape `(n,)`.
        """
        cards = card_rows(observation)
        nodes = find_nodes(cards)
        states = self._encode(cards, nodes, action_mask)
        pooled = sum_rows(states, nodes.game, action_mask.shape[0]) / 16
        game, action = action_mask.nonzero(as_tuple=True)
        moves = self._describe_moves(cards, nodes, states, game, action)
        scores = self.actor(torch.cat([take_rows(pooled, game), moves], 1))[:, 0]
        logits = scores.new_zeros(action_mask.shape).index_put((game, action), scores)
        return logits, self.critic(pooled)[:, 0]

    def _encode(self, cards: CardRows, nodes: Nodes, action_mask: Tensor) -> Tensor:
        """Return the state of each node, of shape `(N, width)`."""
        game, head, tail = nodes.game, nodes.head, nodes.tail
        destinations = action_mask[:, :DEAL].unflatten(1, (CARDS, COLUMNS)).sum(2)
        # An absent column looks like an empty one, but a King can move only to the latter.
        empty_columns = destinations[:, RANKS - 1 :: RANKS].amax(1)
        from_mask = torch.stack([destinations[game, head].clamp(max=1), empty_columns[game] / 2], 1)
        inputs = torch.cat([cards.features[game, head], cards.features[game, tail], from_mask], 1)
        states: Tensor = self.embed(inputs.to(self.embed.weight.dtype))

        under, over, target, follower = cards.neighbours.unbind(2)
        on_target, follower_of_under = look_up(over, target, NO_CARD), look_up(follower, under, NO_CARD)
        linked_cards = [link[game, head] for link in (under, target, on_target, follower_of_under)]
        linked_cards += [link[game, tail] for link in (over, follower)]
        links = nodes.of_card[game[:, None], torch.stack(linked_cards, 1)]
        # To save time, each link reads one slice of the other node's state, as an attention head does.
        slices = (links * SLICES + torch.arange(LINKS, device=links.device) % SLICES).flatten()
        column = game * COLUMNS + cards.column[game, head]
        for layer in self.layers:
            own = states.relu()
            linked = take_rows(with_zero_row(own).view(-1, self.slice), slices)
            columns = sum_rows(own[:, -self.slice :], column, action_mask.shape[0] * COLUMNS) / 4
            messages = [linked.view(-1, LINKS * self.slice), take_rows(columns, column)]
            states = states + layer(torch.cat([own, *messages], 1))
        return states.relu()

    def _describe_moves(
        self, cards: CardRows, nodes: Nodes, states: Tensor, game: Tensor, action: Tensor
    ) -> Tensor:
        """Return a row for each of the `M` legal moves, from the nodes that the move affects."""
        card, deals = action // COLUMNS, action == DEAL  # Dealing moves `NO_CARD`.
        column, row = cards.column[game], cards.row[game]
        under, over, target, _ = cards.neighbours[game].unbind(2)
        in_source = column == look_up(column, card[:, None], -1)
        carried = in_source & (row >= look_up(row, card[:, None], 0))
        in_destination = torch.where(deals[:, None], column < RESERVE, column == action[:, None] % COLUMNS)
        role = CARRIED * carried + LEFT_BEHIND * (in_source & ~carried) + IN_DESTINATION * in_destination

        # Messages cannot say where a card's target lies in relation to the move, so the nodes are pooled by
        # the pair of their own role and their target's role.
        pair = (ROLES * role + look_up(role, target, 0)) * nodes.is_head[game]
        move, head = pair.nonzero(as_tuple=True)
        paired = take_rows(self.pair(states).relu(), nodes.of_card[game[move], head])
        pairs = sum_rows(paired, move * ROLES**2 + pair[move, head], card.shape[0] * ROLES**2)

        is_covered = in_destination & (over == NO_CARD)
        move, end = is_covered.nonzero(as_tuple=True)
        covered = sum_rows(take_rows(states, nodes.of_card[game[move], end]), move, card.shape[0])
        moved = take_rows(with_zero_row(states), nodes.of_card[game, card])
        card_under = look_up(under, card[:, None], NO_CARD)[:, 0]
        uncovered = take_rows(with_zero_row(states), nodes.of_card[game, card_under])

        filled_columns = torch.where(deals, RESERVE, 1) - is_covered.sum(1)
        awaits_reserve = (cards.features[game, 0, -2] > 0) & (action % COLUMNS < RESERVE)
        splits_node = ~look_up(nodes.is_head[game], card[:, None], True)[:, 0]
        facts = [deals, splits_node, filled_columns, awaits_reserve, filled_columns * awaits_reserve]
        own = torch.stack([fact.to(states.dtype) for fact in facts], 1)
        return torch.cat([own, moved, uncovered, covered, pairs.view(-1, ROLES**2 * self.slice)], 1)


def with_zero_row(states: Tensor) -> Tensor:
    """Append the state of node `N`, which stands for no node."""
    return pad(states, (0, 0, 0, 1))
