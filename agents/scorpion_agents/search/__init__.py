"""The agents that search sampled layouts of the hidden cards."""
