"""What the graph network needs, in NumPy and in torch alike: its inputs, and its message passing."""
