"""Stored results as tables, plots and pages."""
