"""The move features and the card graph, which are computed from a view. A released version never changes.

The move features use these terms:

- A card's *pile* is the card together with all the cards on top of it. A card is *bare* if none is on it.
- A card's *target* is the card one rank higher in its suit, and its *follower* is the card one rank lower.
- An *Ace* is a card of the lowest rank in the deck. Absent cards and columns are not counted anywhere.
- A *loose* card is a visible card that does not yet lie on its target or, if it is a King, on the table.
- A *chain* is a sequence of moves, each onto the card that the previous move uncovered.
- A *sure* move needs no unseen card and no empty column, in the relaxed game of `search/deadlock.py`.
- A *tangle* is a loose card whose target is in its own pile, or is bound to end up there.
- A *separator* is a loose card that can undo a tangle, by carrying the target out of the pile.
- The *outlook* of a view is a vector of counts that describe the whole position.

The published feature names call a separator a "way" and an empty column a "gap".
"""
