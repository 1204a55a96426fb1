"""What a training run stores. Reading it needs no torch."""
