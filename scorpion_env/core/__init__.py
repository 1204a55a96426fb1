"""Numba kernels that work on plain records. They do not check their input, so callers must validate it."""
