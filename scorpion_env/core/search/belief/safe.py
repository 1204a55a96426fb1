"""The name under which the move features import the safe-move test."""

from scorpion_env.core.search.safe_moves import is_safe as is_always_safe

__all__ = ["is_always_safe"]
