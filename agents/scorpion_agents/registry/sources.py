"""Fingerprints of a user's code, so that results of two different policies are never mixed."""

import ast
import contextlib
import functools
import hashlib
import importlib.util
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scorpion_agents.adapters.sb3_models import Model

_OUR_PACKAGES = ("scorpion_env", "scorpion_agents")


def short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def source_hashes(module: types.ModuleType) -> dict[str, str]:
    """A hash of the module's file, first, and of each file beside it that it imports, at any depth."""
    if not getattr(module, "__file__", None):
        return {module.__name__: short_hash(b"")}
    path = Path(str(module.__file__))
    root = path.parents[module.__name__.count(".") + (path.stem == "__init__")]
    # Beside an installed module lie other people's packages.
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
    """Every name that might be a module which the source imports, with the packages above it."""
    with contextlib.suppress(SyntaxError, ValueError, ImportError):  # such as a compiled module
        for node in ast.walk(ast.parse(source)):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            if isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                names = [f"{base}.{alias.name}" for alias in node.names]
            for parts in (name.split(".") for name in names):
                yield from (".".join(parts[: end + 1]) for end in range(len(parts)))


def method_hash(policy: Any) -> str:
    """A hash of an object's code and plain settings. Seeds and weights are left out: they make runs."""
    return short_hash(repr(_method(policy, 3)).encode())


def _method(thing: Any, depth: int) -> Any:
    if isinstance(thing, str | bytes | int | float | None):
        return thing
    if isinstance(thing, types.CodeType):
        return thing.co_code, thing.co_names, _method(thing.co_consts, depth)
    if isinstance(thing, tuple):
        return [_method(item, depth) for item in thing]
    if isinstance(thing, dict):
        named = sorted(str(name) for name in thing if isinstance(name, str) and "seed" not in name.lower())
        return [(name, _method(thing[name], depth - 1)) for name in named if depth]
    if not depth:
        return type(thing).__name__
    if isinstance(thing, Model):
        return _method(thing.method, 1)
    if isinstance(thing, functools.partial):
        return _method((thing.func, thing.args, thing.keywords), depth)
    if isinstance(thing, types.MethodType):
        return _method((thing.__func__, thing.__self__), depth)
    if isinstance(thing, types.FunctionType):
        code, cells = thing.__code__, [cell.cell_contents for cell in thing.__closure__ or ()]
        given = dict(zip(code.co_freevars, cells, strict=True))
        given |= zip(
            code.co_varnames[: code.co_argcount][::-1], (thing.__defaults__ or ())[::-1], strict=False
        )
        return _method((code, given), depth)
    kind = thing if isinstance(thing, type) else type(thing)
    methods = tuple(part.__code__ for part in vars(kind).values() if isinstance(part, types.FunctionType))
    return kind.__name__, _method((methods, getattr(thing, "__dict__", {})), min(depth, 1))
