"""Reading and writing cards, moves and positions as text."""
