"""How a policy is called, and every built-in agent. An algorithm with several files has its own folder."""
