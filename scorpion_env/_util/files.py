"""Read text files in any common encoding, and write files atomically."""

import contextlib
import json
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from scorpion_env.errors import InputError, brief

MAX_LINE = 64 * 1024

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def checked_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"a file is named by text or a path, not {brief(path)}")
    return Path(path)


def _decoded(raw: bytes, name: object) -> Any:
    """Return charset-normalizer's best match for the bytes, and refuse binary data."""
    from charset_normalizer import from_bytes

    match = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=0.5).best()
    if match is None or "\0" in str(match):
        raise InputError(f"{name} is not a text file that can be read; save it as UTF-8")
    return match


def decode_text(raw: bytes, name: object) -> str:
    """Decode UTF-8, UTF-16, UTF-32 or Windows-1252, and convert all line endings to newlines."""
    return str(_decoded(raw, name)).lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: str | os.PathLike[str], limit: int) -> str:
    return decode_text(read_bytes(path, limit), path)


def read_bytes(path: str | os.PathLike[str], limit: int) -> bytes:
    try:
        with checked_path(path).open("rb") as file:
            raw = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(raw) > limit:
        raise InputError(f"{path} is larger than the limit of {limit:,} bytes")
    return raw


def read_lines(path: Path) -> Iterator[str]:
    """Yield the lines of a text file. The whole file is read once beforehand, to detect its encoding."""
    try:
        with path.open(encoding=_decoded(path.read_bytes(), path).encoding) as text:
            while line := text.readline(MAX_LINE + 1):
                if len(line) > MAX_LINE:
                    raise InputError(f"{path} has a line longer than the limit of {MAX_LINE:,} characters")
                yield line.strip("\ufeff\x1a")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def parse_stored(text: str, name: str, newest: int) -> dict[str, Any]:
    """Parse a JSON object, and check that its `format_version` is at most `newest`."""
    try:
        stored = json.loads(text.lstrip("\ufeff"), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{name} is damaged or cut short: it is not valid JSON at {place}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}") from None
    if not isinstance(stored, dict):
        raise InputError(f"{name} must hold a JSON object")
    version = stored.get("format_version")
    if type(version) is not int or version < 1:
        raise InputError(f"{name} needs a format_version such as {newest}, not {brief(version)}")
    if version > newest:
        raise InputError(f"{name} has format_version {brief(version)}; upgrade scorpion-env to read it")
    return stored


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {brief(key)} appears twice")
        found[key] = value
    return found


def write_atomic(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace a file in one step, creating any missing folders."""
    with atomic_file(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextlib.contextmanager
def atomic_file(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a temporary file for writing, which replaces `path` when the block ends without an error."""
    target = checked_path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder; name a file to write")
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from None
    finally:
        draft.unlink(missing_ok=True)
