collect_ignore_glob = ["test_*.py"]  # each needs its library, and runs only when it is named
