"""The agent `apprentice`: a policy and value network, trained by expert iteration with the solver.

`forward` and `inference` play it without torch. `training.apprentice` trains it.
"""
