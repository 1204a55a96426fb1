"""The output folders of benchmarks, duels, censuses, bounds, training runs and protocols.

Every such folder has a JSON manifest with a format version, and only one process may write to it at a
time. A command resumes a folder only if the settings in the manifest match its own.
"""

import contextlib
import dataclasses
import errno
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from scorpion_env._util.files import parse_stored, read_text, write_atomic
from scorpion_env.errors import InputError, brief

_SYSTEM_FILES = ("desktop.ini", "Thumbs.db")
_MAX_MANIFEST_BYTES = 256 * 1024**2


@dataclasses.dataclass(frozen=True)
class FolderFormat:
    """One kind of output folder.

    Attributes:
        manifest: The file name of the manifest.
        version: The format version that is written. Every earlier version can be read.
        description: What such a folder is, for error messages, such as "a training run".
    """

    manifest: str
    version: int
    description: str

    def exists(self, folder: Path) -> bool:
        """Return whether the folder has a manifest of this kind."""
        return (folder / self.manifest).exists()

    def read(self, folder: Path) -> dict[str, Any]:
        """Return the manifest as it was stored, which may be in an earlier format version."""
        path = folder / self.manifest
        if not path.exists():
            raise InputError(f"{folder} is not {self.description}: it has no {self.manifest}")
        return parse_stored(read_text(path, _MAX_MANIFEST_BYTES), str(path), self.version)

    def write(self, folder: Path, content: Mapping[str, Any]) -> None:
        """Write the manifest atomically, marked with the current format version."""
        manifest = {"format_version": None, **content}  # The version is the first key in the file.
        manifest["format_version"] = self.version
        write_atomic(folder / self.manifest, json.dumps(manifest, indent=1) + "\n")

    @contextlib.contextmanager
    def lock(self, folder: Path) -> Iterator[None]:
        """Lock a folder that is empty or of this kind. The lock is released even if the process is killed."""
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file, not a folder")
        folder.mkdir(parents=True, exist_ok=True)
        files = [path.name for path in folder.iterdir() if path.name[0] != "."]
        foreign = [name for name in files if name not in _SYSTEM_FILES]
        if foreign and not self.exists(folder):
            raise InputError(f"{folder} holds other files, such as {foreign[0]}; choose an empty folder")
        lock = FileLock(folder / ".lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError(f"{folder} is in use by another run") from None
        except OSError as error:
            if error.errno not in (errno.ENOLCK, errno.ENOTSUP):
                raise
            raise InputError(
                f"the file system of {folder} does not support locks ({error.strerror}); "
                "choose a folder on another file system"
            ) from None
        try:
            yield
        finally:
            lock.release()


def refuse_other_settings(folder: Path, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    """Raise `InputError` if any wanted setting differs from the one that the folder was made with."""
    for key, value in wanted.items():
        if stored.get(key) != value:
            raise InputError(
                f"{folder} was made with other settings: {key} was {brief(stored.get(key))} and is now "
                f"{brief(value)}; choose another folder"
            )


def refuse_stored(path: Path) -> None:
    """Raise `InputError` if the path is one of the files of a results folder, which no output may replace."""
    is_ours = re.fullmatch(r"results\.json|([0-9]+-.*|verdicts|bounds)\.csv", path.name)
    if is_ours and (path.parent / "results.json").exists():
        raise InputError(f"{path} is part of stored results; choose another name")
