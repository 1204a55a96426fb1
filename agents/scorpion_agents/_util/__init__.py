"""Utilities that do not depend on the game: settings, output folders, extras, clocks and progress."""
