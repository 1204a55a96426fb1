"""What other libraries need."""
