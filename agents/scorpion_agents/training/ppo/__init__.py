"""Training with MaskablePPO: `env` makes the envs, `model` builds the model, and `training` runs it."""
