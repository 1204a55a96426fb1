"""Adapters for other libraries: Minari and OpenSpiel."""
