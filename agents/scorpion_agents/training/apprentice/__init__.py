"""Training the apprentice by self-play."""
