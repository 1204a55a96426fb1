"""The spaces of `ScorpionText-v0`.

`AsyncVectorEnv` reads its shared memory once, when it is created, and afterwards returns copies of the object
that it read. This works for an array, which is a view of the memory. With a plain `Text` space, the
observations would never change.
"""

import string
from collections.abc import Sequence
from typing import Any

from gymnasium import spaces
from gymnasium.vector.utils import read_from_shared_memory

from scorpion_env.observations.prompt import MAX_PROMPT

_CHARACTERS = string.digits + string.ascii_letters + string.punctuation + " \n"


class PromptSpace(spaces.Text):
    """A `Text` space that works in the shared memory of `AsyncVectorEnv`."""


def prompt_space() -> Any:
    return PromptSpace(MAX_PROMPT, charset=_CHARACTERS)


def answer_space() -> Any:
    return spaces.Text(MAX_PROMPT, min_length=0, charset=_CHARACTERS)


class _SharedPrompts(Sequence[str]):
    """A live view of the prompts in shared memory. Its deep copy is a tuple, as in the other modes."""

    def __init__(self, space: PromptSpace, memory: Any, n: int = 1) -> None:
        self._space, self._memory, self._count = space, memory, n

    def _read(self) -> Any:
        return read_from_shared_memory.dispatch(spaces.Text)(self._space, self._memory, self._count)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._read()[index]

    def __iter__(self) -> Any:
        return iter(self._read())

    def __deepcopy__(self, memo: Any) -> Any:
        return self._read()


read_from_shared_memory.register(PromptSpace, _SharedPrompts)  # type: ignore[arg-type]
