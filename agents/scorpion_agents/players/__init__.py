"""What a policy is, and the agents that do not search."""
