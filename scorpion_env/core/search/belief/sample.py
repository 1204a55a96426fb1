"""The mode in which a node holds part of a sample: the layouts that have revealed the same cards so far.

A layout is dropped only when the deadlock test or the solver proves it lost. Once the revealed cards match
only one distinct layout, the player knows every card, so the solver's verdict is the value.

A *lazy* search runs only the deadlock test after each line, and leaves the solver until a layout has been
identified. The values are the same. This is faster on a small deck, where that test finds nearly every loss.

A layout is stored as a *row*: the hidden cards of each column from the first card on, and then the reserve.
"""

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import CARD_BITS, COLUMNS, DEAL, RESERVE
from scorpion_env.core.compiler.intrinsics import copy_record, count_bits, local, wide
from scorpion_env.core.compiler.jit import kernel, light
from scorpion_env.core.deal import mix
from scorpion_env.core.moves import play
from scorpion_env.core.position import IN_RESERVE, POSITION, hide_cards, shows, unseen_cards
from scorpion_env.core.search.belief.graph import (
    FRESH,
    NONE,
    PACKED,
    SCREENING,
    SOLVING,
    SPLIT,
    UNCHANGED_ORDER,
    Graph,
    add_to_bucket,
    column_order,
    find_node,
    has_room,
    hash_view,
    new_node,
    pack,
    same_view,
    unpack,
)
from scorpion_env.core.search.belief.line_reuse import decide
from scorpion_env.core.search.deadlock import is_deadlocked
from scorpion_env.core.search.depth_first import UNKNOWN, UNWINNABLE, WINNABLE

# `_split` sorts one word per layout. From its highest bits down, the word holds the revealed cards (at most
# six), the flag _UNDECIDED, and the layout's index.
_MAX_LAYOUTS = _UNDECIDED = 1 << 24
_REVEALED_SHIFT = 25
_VERDICTS_PER_WORD = 8
_VERDICT_BITS = 2  # A verdict is stored as WINNABLE minus the verdict, so zero means "not known to be lost".
_WORK_PER_CALL = 20_000


@kernel
def _game_after(graph: Graph, game: Record, view: Record, layout: int, action: int) -> None:
    """Fill `game` with `view` and the hidden cards of a layout, and play `action` unless it is NONE."""
    cards, slots = graph.layouts[layout], graph.state[0].slots
    copy_record(game, view)
    for column in range(COLUMNS):
        for row in range(view.hidden[column]):
            card = cards[slots[column] + row]
            game.cards[column, row], game.column_of[card], game.row_of[card] = card, column, row
    if view.undealt:
        for slot in range(RESERVE):
            card = cards[slots[COLUMNS] + slot]
            game.reserve[slot], game.column_of[card] = card, IN_RESERVE
    if action != NONE:
        play(game, action)


@kernel
def write_rows(view: Array, games: Array, rows: Array) -> int:
    """Write each game's row. Return the index of the first game that does not match `view`, or -1."""
    for index in range(len(games)):
        game, slot = games[index], 0
        if not shows(view[0], game):
            return index
        for column in range(COLUMNS):
            for row in range(game.hidden[column]):
                rows[index, slot] = game.cards[column, row]
                slot += 1
        for row in range(RESERVE * wide(game.undealt)):
            rows[index, slot + row] = game.reserve[row]
    return -1


@kernel
def keep_winnable(graph: Graph, drawn: Array, keep_undecided: bool, limit: int) -> int:
    """Add the winnable rows of `drawn` to the sample, until it is full or the work reaches `limit`.

    An undecided row uses up a place in the sample even if it is not kept. Return the number of rows read.
    """
    state, game = graph.state[0], local(POSITION)
    for index in range(len(drawn)):
        used = state.kept if keep_undecided else state.kept + state.undecided
        if state.work >= limit or used == len(graph.layouts):
            return index
        layout = wide(state.kept)
        for slot in range(drawn.shape[1]):
            graph.layouts[layout, slot] = drawn[index, slot]
        _game_after(graph, game, state.root, layout, NONE)
        state.work += 1
        if is_deadlocked(game):
            continue
        # The moves that won the previous layout often win this one too.
        copy_record(graph.winning_lines[layout], graph.winning_lines[max(layout - 1, 0)])
        verdict = decide(graph, game, layout)
        state.undecided += verdict == UNKNOWN
        state.kept += verdict == WINNABLE or (verdict == UNKNOWN and keep_undecided)
    return len(drawn)


@kernel
def add_sample_root(graph: Graph) -> int:
    """Add a node that holds the whole sample, and return its index. The graph must have room."""
    state = graph.state[0]
    index = new_node(graph, float(state.kept), graph.layouts.shape[1])
    pack(graph.nodes[index].packed, state.root, UNCHANGED_ORDER)
    graph.nodes[index].members = state.pool
    for layout in range(state.kept):
        graph.pool[state.pool + layout] = layout
    state.pool += state.kept
    return index


@light
def find_view(graph: Graph, view: Array) -> int:
    """Return the node that an edge has added for `view`, or NONE. The sample must hold every layout."""
    packed = local(PACKED)
    pack(packed, view[0], column_order(view[0], True))
    return find_node(graph, packed, hash_view(packed, 0))


@kernel
def _verdict(graph: Graph, edge: Record, member: int) -> int:
    """Return the stored verdict, after the edge's line, of the node's layout with index `member`."""
    word = wide(graph.pool[edge.start + member // _VERDICTS_PER_WORD])
    return WINNABLE - ((word >> _VERDICT_BITS * (member % _VERDICTS_PER_WORD)) & ((1 << _VERDICT_BITS) - 1))


@kernel
def screen_and_split(graph: Graph, node: Record, edge: Record, floor: float) -> None:
    """Find the layouts that an edge loses, and create its children once every layout has a verdict.

    The deadlock test runs on all the layouts before the solver does, because it is enough to rule out most
    edges. The function returns early once the edge's upper bound has fallen to `floor`, or after a fixed
    amount of work. The next call continues from there.
    """
    state, view, game, members = graph.state[0], local(POSITION), local(POSITION), wide(node.layouts)
    if edge.stage == FRESH:
        words = members // _VERDICTS_PER_WORD + 1
        if not has_room(graph, 0, 0, words):
            return
        edge.start, edge.stage = state.pool, SCREENING
        for word in range(words):
            graph.pool[state.pool + word] = 0
        state.pool += words
    copy_record(view, state.root)
    unpack(view, edge.packed)
    until = state.work + _WORK_PER_CALL
    while edge.upper > floor and state.work < until:
        member = wide(edge.count)
        if member == members:
            if edge.stage == SOLVING or state.lazy:
                _split(graph, node, edge, view)
                return
            edge.stage, edge.count = SOLVING, 0
            continue
        edge.count += 1
        if _verdict(graph, edge, member) == UNWINNABLE:
            continue
        layout = wide(graph.pool[node.members + member])
        _game_after(graph, game, view, layout, wide(edge.last_action))
        state.work += 1
        if edge.stage == SCREENING:
            verdict = UNWINNABLE if is_deadlocked(game) else WINNABLE
        else:
            verdict = decide(graph, game, layout)
        shift = _VERDICT_BITS * (member % _VERDICTS_PER_WORD)
        graph.pool[edge.start + member // _VERDICTS_PER_WORD] |= (WINNABLE - verdict) << shift
        edge.upper -= verdict == UNWINNABLE


@kernel
def _split(graph: Graph, node: Record, edge: Record, view: Record) -> None:
    """Group the layouts that an edge has not lost by the cards that it reveals, and add a child per group."""
    state, game, sorting, kept = graph.state[0], local(POSITION), graph.sorting, 0
    if not has_room(graph, wide(edge.upper) // 2, 0, 2 * wide(edge.upper)):
        return
    for member in range(wide(node.layouts)):
        verdict = _verdict(graph, edge, member)
        if verdict != UNWINNABLE:
            layout = wide(graph.pool[node.members + member])
            _game_after(graph, game, view, layout, wide(edge.last_action))
            revealed = _revealed_cards(graph, view, game, layout, wide(edge.last_action))
            sorting[kept] = revealed << _REVEALED_SHIFT | (_UNDECIDED if verdict == UNKNOWN else 0) | layout
            kept += 1
    _heap_sort(sorting, kept)
    edge.start, edge.count, edge.stage = state.pool, 0, SPLIT
    state.pool += kept // 2  # Each child has at least two layouts.
    start = 0
    while start < kept:
        end, layout, differ = start + 1, sorting[start] % _MAX_LAYOUTS, False
        while end < kept and sorting[end] >> _REVEALED_SHIFT == sorting[start] >> _REVEALED_SHIFT:
            differ = differ or _differ(graph, layout, sorting[end] % _MAX_LAYOUTS, 0, graph.layouts.shape[1])
            end += 1
        if differ:
            _game_after(graph, game, view, layout, wide(edge.last_action))
            hide_cards(game)
            graph.pool[edge.start + edge.count] = _find_or_add_node(graph, game, start, end)
            edge.count += 1
        elif state.lazy:
            _game_after(graph, game, view, layout, wide(edge.last_action))
            verdict = decide(graph, game, layout)
            edge.undecided += (end - start) * wide(verdict == UNKNOWN)
            edge.solved += (end - start) * wide(verdict == WINNABLE)
        else:
            for place in range(start, end):
                edge.undecided += sorting[place] & _UNDECIDED != 0
                edge.solved += sorting[place] & _UNDECIDED == 0
        start = end


@kernel
def _revealed_cards(graph: Graph, view: Record, game: Record, layout: int, action: int) -> int:
    """Return the cards that `action` revealed in a layout, packed into one integer.

    Equal integers mean equal observations, because the move and the dealt cards determine which columns
    reveal a card.
    """
    cards, slots, revealed = graph.layouts[layout], graph.state[0].slots, 0
    if action == DEAL:
        for slot in range(RESERVE):
            revealed = revealed << CARD_BITS | wide(cards[slots[COLUMNS] + slot]) + 1
    for column in range(COLUMNS):
        if game.hidden[column] < view.hidden[column]:
            revealed = revealed << CARD_BITS | wide(cards[slots[column] + game.hidden[column]]) + 1
    return revealed


@kernel
def _differ(graph: Graph, one: int, other: int, start: int, end: int) -> bool:
    """Return whether the rows of two layouts differ anywhere in the slice `start:end`."""
    differences = 0
    for slot in range(start, end):
        differences |= wide(graph.layouts[one, slot] ^ graph.layouts[other, slot])
    return differences != 0


@kernel
def _revealed_slots(graph: Graph, view: Record, column: int) -> tuple[int, int]:
    """Return the slice of a row that a column has revealed. The column COLUMNS is the reserve."""
    slots, width = graph.state[0].slots, graph.layouts.shape[1]
    if column < COLUMNS:
        return slots[column] + wide(view.hidden[column]), slots[column + 1]
    return width if view.undealt else slots[COLUMNS], width


@kernel
def _find_or_add_node(graph: Graph, view: Record, start: int, end: int) -> int:
    """Return the node of the layouts in `sorting[start:end]`, and add it if it is new.

    The key is the view together with the place where each revealed card was found. Two paths to the same view
    can find the cards in different places, and they then keep different layouts of the sample.
    """
    state, packed, layout = graph.state[0], local(PACKED), graph.sorting[start] % _MAX_LAYOUTS
    pack(packed, view, column_order(view, True))
    # If the sample holds every layout, the view alone determines which of them are left.
    places = 0 if state.has_every_layout else COLUMNS + 1
    salt = np.uint64(0)
    for column in range(places):
        first, last = _revealed_slots(graph, view, column)
        for slot in range(first, last):
            salt = mix(salt + np.uint64(graph.layouts[layout, slot]))
    code = hash_view(packed, wide(salt >> np.uint64(1)))
    index = wide(graph.buckets[code & (len(graph.buckets) - 1)])
    while index != NONE:
        node = graph.nodes[index]
        same = node.hash == code and same_view(node.packed, packed)
        for column in range(places):
            first, last = _revealed_slots(graph, view, column)
            same = same and not _differ(graph, layout, wide(graph.pool[node.members]), first, last)
        if same:
            return index
        index = wide(node.next)
    index = new_node(graph, float(end - start), count_bits(unseen_cards(view)))
    copy_record(graph.nodes[index].packed, packed)
    graph.nodes[index].members = state.pool
    add_to_bucket(graph, index, code)
    for place in range(start, end):
        graph.pool[state.pool] = graph.sorting[place] % _MAX_LAYOUTS
        state.pool += 1
    return index


@kernel
def _heap_sort(numbers: Array, count: int) -> None:
    """Sort `numbers[:count]` in place. Kernels cannot call NumPy's sort, because it allocates."""
    for step in range(count + count // 2 - 1, 0, -1):
        size, place = min(step, count), max(step - count, 0)
        if step < count:
            numbers[0], numbers[size] = numbers[size], numbers[0]
        while 2 * place + 1 < size:
            child = 2 * place + 1
            child += wide(child + 1 < size and numbers[child + 1] > numbers[child])
            if numbers[child] <= numbers[place]:
                break
            numbers[child], numbers[place] = numbers[place], numbers[child]
            place = child
