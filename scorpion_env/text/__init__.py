"""Cards, moves, positions and refusals in words."""
