"""Observations derived from a view. A released version never changes."""
