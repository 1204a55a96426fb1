"""The deadlock test, the solver and sampled layouts."""
