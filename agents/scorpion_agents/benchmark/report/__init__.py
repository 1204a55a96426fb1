"""Reports on stored results: tables, figures and web pages."""
