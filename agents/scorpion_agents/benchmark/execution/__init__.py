"""Playing the games of a benchmark: the game loop, time limits, retries, workers and resuming."""
