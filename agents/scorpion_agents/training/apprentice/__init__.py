"""Trains the apprentice: `self_play` generates the data, and `training` fits `network` to it."""
