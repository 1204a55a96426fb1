"""Utilities for files, threads and arrays of position records."""
