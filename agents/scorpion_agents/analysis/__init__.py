"""Hints, post-mortems and the risk of each move."""
