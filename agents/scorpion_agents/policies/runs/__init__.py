"""Reads a training run: its config, its weights and its progress."""
