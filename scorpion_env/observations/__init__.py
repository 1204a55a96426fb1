"""The observations that an agent can receive: the tableau, move features, the card graph and a prompt."""
