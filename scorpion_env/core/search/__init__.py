"""The compiled searches: the solver, the deadlock test and the belief search.

The solver sees every card and decides whether a game can be won. Start reading at `depth_first`. It prunes
with `deadlock` and `safe_moves`, and it chooses which move to try first with `ordering` and `dive`. The
`belief` package finds the best play for a player who cannot see the hidden cards.

These terms are used throughout:

- A card's *target* is the card one rank higher in the same suit, whose number is `card + 1`.
- A card's *pile* is the card together with all the cards that lie on it. They move as one.
- A *build* moves a card onto its target. A *shift* moves a whole column into an empty column.
- A set of cards is an integer with one bit per card. Shifting a set right by one bit therefore turns a set of
  targets into the set of cards that can be built on them.
"""
