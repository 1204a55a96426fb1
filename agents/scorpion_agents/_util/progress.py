"""The callback through which a long computation reports its progress."""

from collections.abc import Callable

# The arguments are a title, the amount that is done, the total amount, and a remark such as the unit.
OnProgress = Callable[[str, int, int, str], None]


def silent(title: str, done: int, total: int, remark: str) -> None:
    """Ignore the progress. This is the default callback."""
