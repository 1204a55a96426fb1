"""Finding an agent from the text that names it."""
