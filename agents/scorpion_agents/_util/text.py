"""Making users' text safe to show and to store."""


def printable(text: str) -> str:
    """Replace control characters, direction overrides and characters that cannot be encoded with `?`."""
    return "".join(character if character.isprintable() else "?" for character in text)
