"""Writing results folders, and reading and verifying them."""
