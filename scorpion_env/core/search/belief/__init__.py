"""The belief search, which finds the best play for a player who cannot see the hidden cards.

Such a player learns nothing between two reveals, so the only real choice is which *line* to play. A line is
a sequence of moves up to and including the next reveal. In this part of a position, 5D and QS are unseen:

    column 1:  ?? 7H          There are two layouts (determinizations): 5D is in column 1 and QS
    column 2:  ?? 4S          is in column 2, or the other way round.
    column 3:  8H 9C
    column 4:  TC             There are two lines. 4S onto 5S reveals the card in column 2. 9C onto
    column 5:  5S             TC reveals nothing, but then 7H onto 8H reveals the card in column 1.

The search builds a graph. A *node* is a view together with the layouts that may lie behind it. An *edge* is a
line, and it has one child node for each thing that it can reveal:

    node: 2 layouts --+-- edge: 4S onto 5S ---------------+-- 5D is revealed -- node: 1 layout
                      |                                   +-- QS is revealed -- node: 1 layout
                      |
                      +-- edge: 9C onto TC, 7H onto 8H ---+-- 5D is revealed -- node: 1 layout
                                                          +-- QS is revealed -- node: 1 layout

A value is the number of layouts that the best play wins. An edge's value is the sum of its children's values,
and a node's value is the largest value of its edges. This is expectimax, with counts in place of
probabilities. The solver decides a node that has only one layout left. Every edge reveals a card, so the
graph has no cycles, even though the game has.

Each node and edge stores a lower and an upper bound on its value. The bounds hold at all times, so the search
can stop at any point, and a value is exact once its bounds meet.

The search has two modes. Either each node stands for every layout of its view, or the root holds a given
sample of layouts, which the edges divide among their children. Read the modules in this order:

    graph          the records and arrays that store the graph
    edges          finding a node's edges
    every_layout   creating an edge's children when nodes stand for every layout
    sample         creating an edge's children when nodes hold a sample
    line_reuse     solving a sampled layout quickly, with the moves that won it before
    best_first     choosing what to search next, and updating the bounds

These kernels allocate nothing. `scorpion_env.solving.belief.search` owns the arrays and drives the search.
"""
