"""Our networks in torch, as MaskablePPO policies. They need the `train` extra."""
