"""Converts card graphs into one flat batch of nodes. Trained weights depend on every number here.

A card that lies on its target (the card one rank higher in the same suit) moves together with it, so each
such sequence of cards is merged into one node. This removes two nodes in five, and makes a long sequence look
like a short one. A card has no node if its suit was lifted, or if a smaller deck leaves it out.

The merged nodes, the links `BLOCKER` and `FREED`, the move inputs and the crossings are hand-designed. The
network therefore does not learn from the cards alone.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from scorpion_env import CARD_FACT_NAMES, DEAL, InputError
from scorpion_env.errors import as_array
from scorpion_env.kernels import ACTIONS, COLUMNS, DECK, Array, Record, kernel, local, record

NODE_INPUTS, MOVE_INPUTS = 16, 4
# These index a node's links. FOLLOWER is the node whose target is this node, BLOCKER is the node that lies on
# this node's target, and FREED is the follower of the node under this one.
UNDER, OVER, TARGET, FOLLOWER, BLOCKER, FREED, BOTTOM, TOP = range(8)
# In a move, a node is unaffected, carried, left behind in the source column, or in the destination column.
ELSEWHERE, CARRIED, LEFT, DESTINATION = range(4)
ROLE_PAIRS = 16
ACTORS = 3  # A move's actors are the moved node, the node that it uncovers and the node that it covers.

_int64: Any = np.int64
_RESERVE_COLUMNS, _KING = 3, 12
# These index the facts about a card, in the order of `CARD_FACT_NAMES`.
_RANK, _UNSEEN, _LIFTED, _UNDEALT, _GAPS, _FACE_UP, _HIDDEN, _TAKES_RESERVE = range(8)
_ENDS, _ON_TARGET, _ON_HIDDEN, _ON_TABLE, _TARGET_ABOVE, _TARGET_BELOW = range(10, 16)
_SHAPES = {
    "cards": (DECK, len(CARD_FACT_NAMES)),
    "column": (DECK,),
    "neighbours": (DECK, 4),
    "action_mask": (ACTIONS,),
}
_NODE_MAP = record(
    ("node", np.int64, DECK + 1),  # This is each card's node, or -1.
    ("head", np.int64, DECK),  # These are each node's highest and lowest card.
    ("tail", np.int64, DECK),
    ("base", np.int64, COLUMNS + 1),  # These are each column's first face-up card and first node.
    ("start", np.int64, COLUMNS + 2),
)


class GraphBatch(NamedTuple):
    """A batch of card graphs, flattened into `N` nodes and `M` legal moves.

    A node is an unseen card, or a sequence of face-up cards in which each lies on its target (the card one
    rank higher in the same suit). `members`, `actors` and `crossings` each describe a sum: the state of node
    `array[0, i]` is added to row `array[1, i]` of the result.

    Attributes:
        nodes: float32 `(N, 16)`. The input features of each node. Nodes are ordered by game, then by column,
            and then from the bottom of the column.
        links: int32 `(N, 8)`. For each node: the node under it, the node over it, its target, its follower
            (the node whose target it is), the node on its target, the follower of the node under it, and the
            bottom and top nodes of its column. A missing link is -1.
        members: int32 `(2, N)`. Each node, and the index of its game.
        moves: float32 `(M, 4)`. The input features of each move.
        games: int64 `(M,)`. The index of each move's game.
        actions: int64 `(M,)`. The action number of each move.
        actors: int32 `(2, K)`. Each node that takes part in a move, and the row `3 * move + part`. Part 0 is
            the moved node, part 1 is the node that it uncovers, and part 2 is a node that it covers.
        crossings: int32 `(2, L)`. Each node that a move affects, directly or through its target, and the row
            `16 * move + 4 * role + target_role`. The roles are 0 for unaffected, 1 for carried, 2 for left
            behind in the source column, and 3 for in the destination column.
    """

    nodes: Any
    links: Any
    members: Any
    moves: Any
    games: Any
    actions: Any
    actors: Any
    crossings: Any


@kernel
def _number_nodes(cards: Array, column: Array, neighbours: Array, first: int, node_map: Record) -> int:
    """Number a game's nodes from `first`, and return how many there are: at most 52, for any input."""
    for index in range(COLUMNS + 1):
        node_map.base[index] = DECK
    for card in range(DECK + 1):
        node_map.node[card] = -1
    for card in range(DECK):
        if cards[card, _FACE_UP] and neighbours[card, UNDER] == DECK:
            node_map.base[column[card]] = card
    count = 0
    for index in range(COLUMNS):
        node_map.start[index], card = first + count, node_map.base[index]
        while card < DECK and node_map.node[card] < 0:
            if not cards[card, _ON_TARGET] or card == node_map.base[index]:
                node_map.head[count] = card
                count += 1
            node_map.node[card], node_map.tail[count - 1] = first + count - 1, card
            card = _int64(neighbours[card, OVER])
    node_map.start[COLUMNS] = first + count
    for card in range(DECK):
        if node_map.node[card] < 0 and not cards[card, _LIFTED]:
            node_map.node[card], node_map.head[count], node_map.tail[count] = first + count, card, card
            count += 1
    return count


@kernel
def _write_node_features(head: Array, tail: Array, ends_suit: bool, row: Array) -> None:
    """Write a node's inputs, from the facts about its highest card `head` and its lowest card `tail`."""
    row[0], row[1], row[2], row[3] = 1, head[_UNSEEN], head[_UNDEALT], head[_GAPS] / 2
    row[4], row[5], row[6] = head[_HIDDEN] / 3, head[_TAKES_RESERVE], tail[_ENDS]
    row[7], row[8] = head[_ON_HIDDEN], head[_ON_TABLE]
    row[9], row[10] = head[_TARGET_ABOVE], head[_TARGET_BELOW]
    row[11], row[12] = head[_RANK] == _KING, ends_suit
    row[13], row[14] = head[_RANK] / _KING, (head[_RANK] - tail[_RANK]) / _KING
    row[15] = 0  # `_write_batch` sets this to 1 if the node has a legal move.


@kernel
def _write_links(neighbours: Array, node_map: Record, first: int, count: int, links: Array) -> None:
    for index in range(count):
        head, tail = neighbours[node_map.head[index]], neighbours[node_map.tail[index]]
        own = links[first + index]
        own[UNDER] = own[OVER] = -1
        own[TARGET], own[FOLLOWER] = node_map.node[head[TARGET]], node_map.node[tail[FOLLOWER]]
        own[BOTTOM] = own[TOP] = first + index
    for column in range(COLUMNS):
        bottom, top = node_map.start[column], node_map.start[column + 1] - 1
        for node in range(bottom, top + 1):
            own = links[node]
            own[UNDER], own[OVER] = node - 1 if node > bottom else -1, node + 1 if node < top else -1
            own[BOTTOM], own[TOP] = bottom, top
    for node in range(first, first + count):
        own = links[node]
        own[BLOCKER] = links[own[TARGET], OVER] if own[TARGET] >= 0 else -1
        own[FREED] = links[own[UNDER], FOLLOWER] if own[UNDER] >= 0 else -1


@kernel
def _append_pair(pairs: Array, count: int, node: int, row: int) -> int:
    if node < 0:
        return count
    pairs[0, count], pairs[1, count] = node, row
    return count + 1


@kernel
def _role(node: int, bottom: int, moved: int, top: int, start: int, stop: int) -> int:
    """Return a node's role in a move from the nodes `bottom` to `top` onto those in `start:stop`."""
    if bottom <= node <= top:
        return CARRIED if node >= moved else LEFT
    return DESTINATION if start <= node < stop else ELSEWHERE


@kernel
def _write_batch(graph: tuple[Array, ...], batch: tuple[Array, ...]) -> tuple[int, int, int]:
    """Fill the arrays of a `GraphBatch`, and return the numbers of nodes, actors and crossings."""
    cards, column, neighbours = graph
    nodes, links, members, moves, games, actions, actors, crossings = batch
    node_map, first, move, actor_count, crossing_count = local(_NODE_MAP), 0, 0, 0, 0
    for game in range(len(cards)):
        facts = cards[game]
        count = _number_nodes(facts, column[game], neighbours[game], first, node_map)
        _write_links(neighbours[game], node_map, first, count, links)
        for index in range(count):
            head, tail, node = node_map.head[index], node_map.tail[index], first + index
            # The lowest rank depends on the deck, but in every deck it is the one that has no follower.
            ends_suit = neighbours[game, tail, FOLLOWER] == DECK
            _write_node_features(facts[head], facts[tail], ends_suit, nodes[node])
            members[0, node], members[1, node] = node, game
        while move < len(games) and games[move] == game:
            is_deal, card = actions[move] == DEAL, min(actions[move] // COLUMNS, DECK - 1)
            # The move lands on the columns from `left` to `right`. Dealing the reserve lands on three.
            left = 0 if is_deal else actions[move] % COLUMNS
            right = _RESERVE_COLUMNS - 1 if is_deal else left
            start, stop = node_map.start[left], node_map.start[right + 1]
            moved, bottom, top = -1 if is_deal else node_map.node[card], 0, -1
            if moved >= 0:
                bottom, top = _int64(links[moved, BOTTOM]), _int64(links[moved, TOP])
                nodes[moved, -1], uncovered = 1, _int64(links[moved, UNDER])
                actor_count = _append_pair(actors, actor_count, moved, ACTORS * move)
                actor_count = _append_pair(actors, actor_count, uncovered, ACTORS * move + 1)
            empty_columns = 0
            for index in range(left, right + 1):
                is_empty = node_map.start[index] == node_map.start[index + 1]
                covered = -1 if is_empty else node_map.start[index + 1] - 1
                actor_count = _append_pair(actors, actor_count, covered, ACTORS * move + 2)
                empty_columns += is_empty
            # A move's inputs are whether it deals the reserve, the empty columns that it fills, those of
            # them that still await the reserve, and whether it takes a card off its target.
            moves[move, 0], moves[move, 1] = is_deal, empty_columns
            moves[move, 2] = empty_columns * (left < _RESERVE_COLUMNS) * facts[card, _UNDEALT]
            moves[move, 3] = facts[card, _ON_TARGET] and not is_deal
            for node in range(first, first + count):
                own = _role(node, bottom, moved, top, start, stop)
                pair = 4 * own + _role(_int64(links[node, TARGET]), bottom, moved, top, start, stop)
                if pair:
                    crossing_count = _append_pair(crossings, crossing_count, node, ROLE_PAIRS * move + pair)
            move += 1
        first += count
    return first, actor_count, crossing_count


def graph_batch(graph: Mapping[str, Any]) -> GraphBatch:
    """Convert a batch of `card_graph` observations into a `GraphBatch` of NumPy arrays."""
    cards, column, neighbours, mask = _checked(graph)
    games, actions = np.divmod(np.flatnonzero(mask.view(np.bool_)), ACTIONS)
    max_nodes = DECK * len(cards)
    nodes, links = np.empty((max_nodes, NODE_INPUTS), np.float32), np.empty((max_nodes, 8), np.int32)
    members, moves = np.empty((2, max_nodes), np.int32), np.empty((len(games), MOVE_INPUTS), np.float32)
    actors, crossings = (np.empty((2, limit * len(games)), np.int32) for limit in (ACTORS, DECK))
    batch = (nodes, links, members, moves, games, actions, actors, crossings)
    count, actor_count, crossing_count = _write_batch((cards, column, neighbours), batch)
    members = members[:, :count].copy()
    actors, crossings = actors[:, :actor_count].copy(), crossings[:, :crossing_count].copy()
    return GraphBatch(nodes[:count], links[:count], members, moves, games, actions, actors, crossings)


def require_graph(observation: Any) -> None:
    if not isinstance(observation, Mapping) or not observation.keys() >= _SHAPES.keys():
        raise InputError("this network reads the card graph: train it on ScorpionCards-v0")


def _checked(graph: Mapping[str, Any]) -> list[Array]:
    require_graph(graph)
    parts = [as_array(f"graph[{key!r}]", graph[key]) for key in _SHAPES]
    for (key, shape), part in zip(_SHAPES.items(), parts, strict=True):
        limit = {"column": COLUMNS, "action_mask": 1}.get(key, DECK)
        is_whole = part.dtype.kind in "biu" or np.array_equal(part, part.round())
        is_in_range = part.min(initial=0) >= 0 and part.max(initial=0) <= limit
        if part.shape != (len(parts[0]), *shape) or not is_whole or not is_in_range:
            raise InputError(
                f"graph[{key!r}] does not have the shape or the values of a batch of card graphs; "
                "do not normalise or stack these observations"
            )
    return [np.ascontiguousarray(part, np.int8) for part in parts]
