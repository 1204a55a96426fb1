collect_ignore_glob = ["test_*.py"]  # Each file needs another library, so it runs only when it is named.
