"""Nodes that hold some layouts of a sample: those that have shown the same cards, and may still be won.

A layout is counted as lost only if the deadlock test or the solver proves it. One that stands alone, or
only with its copies, has nothing left to guess, and counts as won.
"""

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import CARD_BITS, COLUMNS, DEAL, RESERVE
from scorpion_env.core.compiler.intrinsics import copy_record, count_bits, local, wide
from scorpion_env.core.compiler.jit import kernel
from scorpion_env.core.deal import mix
from scorpion_env.core.moves import play
from scorpion_env.core.position import IN_RESERVE, POSITION, hide_cards, shows, unseen_cards
from scorpion_env.core.search.belief.graph import (
    AS_THEY_LIE,
    FRESH,
    NONE,
    PACKED,
    SCREENING,
    SOLVING,
    SPLIT,
    Graph,
    column_order,
    file_node,
    has_room,
    hash_view,
    new_node,
    pack,
    same_view,
    unpack,
)
from scorpion_env.core.search.belief.witness import decide
from scorpion_env.core.search.deadlock import is_deadlocked
from scorpion_env.core.search.depth_first import UNKNOWN, UNWINNABLE, WINNABLE

# For sorting, one word holds the six cards that a move can show, a flag, and the layout's number.
MAX_LAYOUTS = _UNDECIDED = 1 << 24
_SHOWN_SHIFT = 25
_VERDICTS_A_WORD = 8
_VERDICT_BITS = 2  # they hold WINNABLE minus the verdict, which is 0 until there is one
_WORK_A_STEP = 20_000


@kernel
def _game_after(graph: Graph, game: Record, view: Record, layout: int, action: int) -> None:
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
    """Each game's hidden cards, in a sample's order. Return the first that shows another view, or -1."""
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
    """Add to the sample the rows that can be won, until it is full or the work is up to `limit`.

    An undecided row takes a place in the sample even if it is not kept. Return how many rows were read.
    """
    state, game = graph.state[0], local(POSITION)
    for index in range(len(drawn)):
        if state.work >= limit or state.kept + (0 if keep_undecided else state.undecided) == len(
            graph.layouts
        ):
            return index
        layout = wide(state.kept)
        for slot in range(drawn.shape[1]):
            graph.layouts[layout, slot] = drawn[index, slot]
        _game_after(graph, game, state.root, layout, NONE)
        state.work += 1
        if is_deadlocked(game):
            continue
        copy_record(graph.lines[layout], graph.lines[max(layout - 1, 0)])  # it often wins this one too
        verdict = decide(graph, game, layout)
        state.undecided += verdict == UNKNOWN
        state.kept += verdict == WINNABLE or (verdict == UNKNOWN and keep_undecided)
    return len(drawn)


@kernel
def node_of_sample(graph: Graph) -> int:
    """The node of all the layouts that were kept. There must be room."""
    state = graph.state[0]
    index = new_node(graph, float(state.kept), graph.layouts.shape[1])
    pack(graph.nodes[index].table, state.root, AS_THEY_LIE)
    graph.nodes[index].members = state.pool
    for layout in range(state.kept):
        graph.pool[state.pool + layout] = layout
    state.pool += state.kept
    return index


@kernel
def _verdict(graph: Graph, way: Record, member: int) -> int:
    word = wide(graph.pool[way.start + member // _VERDICTS_A_WORD])
    return WINNABLE - ((word >> _VERDICT_BITS * (member % _VERDICTS_A_WORD)) & ((1 << _VERDICT_BITS) - 1))


@kernel
def judge_layouts(graph: Graph, node: Record, way: Record, floor: float) -> None:
    """Find layouts that an exit loses, until it keeps no more than `floor`; split it once all are judged.

    The deadlock test goes over all of them first, as that is enough to dismiss most exits.
    """
    state, view, game, members = graph.state[0], local(POSITION), local(POSITION), wide(node.layouts)
    if way.stage == FRESH:
        words = members // _VERDICTS_A_WORD + 1
        if not has_room(graph, 0, 0, words):
            return
        way.start, way.stage = state.pool, SCREENING
        for word in range(words):
            graph.pool[state.pool + word] = 0
        state.pool += words
    copy_record(view, state.root)
    unpack(view, way.table)
    until = state.work + _WORK_A_STEP
    while way.upper > floor and state.work < until:
        member = wide(way.count)
        if member == members:
            if way.stage == SOLVING:
                _split(graph, node, way, view)
                return
            way.stage, way.count = SOLVING, 0
            continue
        way.count += 1
        if _verdict(graph, way, member) == UNWINNABLE:
            continue
        layout = wide(graph.pool[node.members + member])
        _game_after(graph, game, view, layout, wide(way.last))
        state.work += 1
        if way.stage == SCREENING:
            verdict = UNWINNABLE if is_deadlocked(game) else WINNABLE
        else:
            verdict = decide(graph, game, layout)
        shift = _VERDICT_BITS * (member % _VERDICTS_A_WORD)
        graph.pool[way.start + member // _VERDICTS_A_WORD] |= (WINNABLE - verdict) << shift
        way.upper -= verdict == UNWINNABLE


@kernel
def _split(graph: Graph, node: Record, way: Record, view: Record) -> None:
    """Sort the layouts that an exit keeps by the cards that it shows, and make a child of each group."""
    state, game, sorting, kept = graph.state[0], local(POSITION), graph.sorting, 0
    if not has_room(graph, wide(way.upper) // 2, 0, 2 * wide(way.upper)):
        return
    for member in range(wide(node.layouts)):
        verdict = _verdict(graph, way, member)
        if verdict != UNWINNABLE:
            layout = wide(graph.pool[node.members + member])
            _game_after(graph, game, view, layout, wide(way.last))
            shown = _cards_shown(graph, view, game, layout, wide(way.last))
            sorting[kept] = shown << _SHOWN_SHIFT | (_UNDECIDED if verdict == UNKNOWN else 0) | layout
            kept += 1
    _heap_sort(sorting, kept)
    way.start, way.count, way.stage = state.pool, 0, SPLIT
    state.pool += kept // 2
    start = 0
    while start < kept:
        end, layout, differ = start + 1, sorting[start] % MAX_LAYOUTS, False
        while end < kept and sorting[end] >> _SHOWN_SHIFT == sorting[start] >> _SHOWN_SHIFT:
            differ = differ or _differ(graph, layout, sorting[end] % MAX_LAYOUTS, 0, graph.layouts.shape[1])
            end += 1
        if differ:
            _game_after(graph, game, view, layout, wide(way.last))
            hide_cards(game)
            graph.pool[way.start + way.count] = _node_of(graph, game, start, end)
            way.count += 1
        else:
            for place in range(start, end):
                way.undecided += sorting[place] & _UNDECIDED != 0
                way.alone += sorting[place] & _UNDECIDED == 0
        start = end


@kernel
def _cards_shown(graph: Graph, view: Record, game: Record, layout: int, action: int) -> int:
    """In a fixed order. Which columns turn a card up depends on nothing but the move and the cards dealt."""
    cards, slots, shown = graph.layouts[layout], graph.state[0].slots, 0
    if action == DEAL:
        for slot in range(RESERVE):
            shown = shown << CARD_BITS | wide(cards[slots[COLUMNS] + slot]) + 1
    for column in range(COLUMNS):
        if game.hidden[column] < view.hidden[column]:
            shown = shown << CARD_BITS | wide(cards[slots[column] + game.hidden[column]]) + 1
    return shown


@kernel
def _differ(graph: Graph, one: int, other: int, start: int, end: int) -> bool:
    differences = 0
    for slot in range(start, end):
        differences |= wide(graph.layouts[one, slot] ^ graph.layouts[other, slot])
    return differences != 0


@kernel
def _shown_slots(graph: Graph, view: Record, column: int) -> tuple[int, int]:
    """Where a layout's row has the cards that a column, or after the last one the reserve, has shown."""
    slots, width = graph.state[0].slots, graph.layouts.shape[1]
    if column < COLUMNS:
        return slots[column] + wide(view.hidden[column]), slots[column + 1]
    return width if view.undealt else slots[COLUMNS], width


@kernel
def _node_of(graph: Graph, view: Record, start: int, end: int) -> int:
    """The node of the layouts in `sorting[start:end]`. Its key is the view and where each card was found."""
    state, packed, layout = graph.state[0], local(PACKED), graph.sorting[start] % MAX_LAYOUTS
    pack(packed, view, column_order(view, True))
    places = 0 if state.is_whole else COLUMNS + 1  # with every layout, the view says all that is known
    salt = np.uint64(0)
    for column in range(places):
        first, last = _shown_slots(graph, view, column)
        for slot in range(first, last):
            salt = mix(salt + np.uint64(graph.layouts[layout, slot]))
    code = hash_view(packed, wide(salt >> np.uint64(1)))
    index = wide(graph.buckets[code & (len(graph.buckets) - 1)])
    while index != NONE:
        node = graph.nodes[index]
        same = node.hash == code and same_view(node.table, packed)
        for column in range(places):
            first, last = _shown_slots(graph, view, column)
            same = same and not _differ(graph, layout, wide(graph.pool[node.members]), first, last)
        if same:
            return index
        index = wide(node.chain)
    index = new_node(graph, float(end - start), count_bits(unseen_cards(view)))
    copy_record(graph.nodes[index].table, packed)
    graph.nodes[index].members = state.pool
    file_node(graph, index, code)
    for place in range(start, end):
        graph.pool[state.pool] = graph.sorting[place] % MAX_LAYOUTS
        state.pool += 1
    return index


@kernel
def _heap_sort(numbers: Array, count: int) -> None:
    """NumPy's sort allocates."""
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
