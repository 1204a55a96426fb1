"""The best honest play, over every layout of a view or over a sample. docs/honest-play.md has the argument."""
