"""Hashing a user's modules, so that an edited policy is never mistaken for one whose games are stored."""

import ast
import contextlib
import hashlib
import importlib.util
import types
from collections.abc import Iterator
from pathlib import Path

_OUR_PACKAGES = ("scorpion_env", "scorpion_agents")


def short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def source_hashes(module: types.ModuleType) -> dict[str, str]:
    """Return a hash of the module's file, and then of each neighbouring file that it imports at any depth."""
    if not getattr(module, "__file__", None):
        return {module.__name__: short_hash(b"")}
    path = Path(str(module.__file__))
    root = path.parents[module.__name__.count(".") + (path.stem == "__init__")]
    # The neighbours of an installed package are other people's packages, so they are left out.
    only = module.__name__.partition(".")[0] if root.name.endswith("-packages") else None
    hashes, waiting = {}, [(module.__name__, path)]
    while waiting:
        name, path = waiting.pop()
        if name not in hashes:
            source = path.read_bytes().replace(b"\r\n", b"\n")
            hashes[name] = short_hash(source)
            for other in _imports(source, name if path.stem == "__init__" else name.rpartition(".")[0]):
                stem, top = root.joinpath(*other.split(".")), other.partition(".")[0]
                if top not in _OUR_PACKAGES and only in (None, top):
                    files = (stem / "__init__.py", stem.with_name(f"{stem.name}.py"))
                    waiting += [(other, file) for file in files if file.is_file()][:1]
    return hashes


def _imports(source: bytes, package: str) -> Iterator[str]:
    """Yield every imported name that might be a module, and the packages that contain it."""
    with contextlib.suppress(SyntaxError, ValueError, ImportError):  # The module may be compiled.
        for node in ast.walk(ast.parse(source)):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            if isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                names = [f"{base}.{alias.name}" for alias in node.names]
            for parts in (name.split(".") for name in names):
                yield from (".".join(parts[: end + 1]) for end in range(len(parts)))
