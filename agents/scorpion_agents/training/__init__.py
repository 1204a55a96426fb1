"""The trainers, with the run folders, checkpoints and protocols that they share."""
