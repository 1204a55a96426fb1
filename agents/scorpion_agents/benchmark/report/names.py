"""The names under which a report shows agents and methods."""

import collections
import itertools
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath

from scorpion_agents._util.text import printable
from scorpion_agents.tables import repeat_numbers
from scorpion_env import InputError
from scorpion_env.errors import brief, unknown


class Labels:
    """The user's new names for agents and methods.

    A label also renames the longer names that start with its old name, so `{"ppo": "PPO"}` turns `ppo/sparse`
    into `PPO/sparse` and `ppo,latest=true` into `PPO,latest=true`.
    """

    def __init__(self, labels: Mapping[str, str]) -> None:
        if not isinstance(labels, Mapping):
            raise InputError(f"labels must be a dict from old names to new ones, not {brief(labels)}")
        for name in [*labels, *labels.values()]:
            if not isinstance(name, str) or not name.strip():
                raise InputError(f"a name in labels must be a non-empty string, not {brief(name)}")
        self._labels = dict(sorted(labels.items(), key=lambda label: -len(label[0])))
        self._unused, self._known = set(labels), set[str]()

    def find(self, *names: str) -> str | None:
        """Return the new name of something that is known by these names, or None if it has no label."""
        self._known.add(names[0])
        for (old, new), name in itertools.product(self._labels.items(), names):
            if name == old or name.startswith((f"{old}/", f"{old},", f"{old} [", f"{old} (")):
                self._unused.discard(old)
                return printable(new + name.removeprefix(old))
        return None

    def check_distinct(self, before: Sequence[object], after: Sequence[object]) -> None:
        """Raise `InputError` if renaming has made two different names equal."""
        if len(set(after)) < len(set(before)):
            raise InputError(f"the labels {brief(self._labels)} give two agents or methods the same name")

    def check_used(self) -> None:
        """Raise `InputError` if a label has matched no name."""
        if self._unused:
            raise unknown("name to relabel", min(self._unused), sorted(self._known))


def run_name(path: str) -> str:
    """Return a short name for a run folder, such as `ppo/shaped/seed-0` for `out/runs/ppo/shaped/seed-0`."""
    parts = PurePath(path).parts
    # The name always keeps the folder that says which method the run belongs to.
    own = 2 if PurePath(path).name.startswith("seed-") else 1
    parents = parts[:-own]
    if "runs" in parents:
        return "/".join(parts[len(parents) - parents[::-1].index("runs") :])
    return "/".join(parts[-own:]) if PurePath(path).is_absolute() else path


def without_seed(name: str) -> str:
    """Remove a `/seed-N` from the end of a run folder's name."""
    return re.sub(r"[/\\]seed-[0-9]+(?=$|,| \()", "", name)


def common_stem(names: Sequence[str]) -> str:
    """Return the name that runs share apart from the numbers of their seeds, or an empty string."""
    stems = set(map(without_seed, names))
    if len(stems) > 1:
        stems = {re.sub(r"[/\\_-]*(seed)?[_-]?[0-9]+(?=$|,)", "", name, count=1) for name in names}
    return stems.pop() if len(stems) == 1 else ""


def unambiguous(short: Sequence[str], full: Sequence[str]) -> list[str]:
    """Return the short names, except where one is empty or stands for two different full names."""
    meanings = collections.Counter(name for name, _ in set(zip(short, full, strict=True)))
    return [
        printable(name if name and meanings[name] == 1 else fallback)
        for name, fallback in zip(short, full, strict=True)
    ]


def with_folders(agents: Sequence[str], folders: Sequence[str]) -> list[str]:
    """Return the agents' names, with ` [folder]` after each name that is used more than once."""
    numbers = repeat_numbers(list(zip(agents, folders, strict=True)))  # One folder can hold a name twice.
    return [
        agent if agents.count(agent) == 1 else f"{agent} [{folder}{number}]"
        for agent, folder, number in zip(agents, folders, numbers, strict=True)
    ]


def shortened(folders: list[str]) -> dict[str, str]:
    """Map each path to itself without the leading and trailing parts that all the paths share."""
    paths = {folder: PurePath(folder).parts for folder in folders}
    start = len(os.path.commonprefix([parts[:-1] for parts in paths.values()]))  # noqa: RUF071
    end = len(os.path.commonprefix([parts[start + 1 :][::-1] for parts in paths.values()]))  # noqa: RUF071
    return {folder: str(PurePath(*parts[start : len(parts) - end])) for folder, parts in paths.items()}
