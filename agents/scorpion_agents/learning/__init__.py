"""Training with MaskablePPO. It needs the `train` extra."""
