"""The Python code that drives the compiled searches in `core.search`: memory, limits, threads and labels."""
