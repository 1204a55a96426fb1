"""Fingerprints of a user's code, so that results of two different policies are never mixed."""

import ast
import contextlib
import dataclasses
import functools
import hashlib
import importlib.util
import itertools
import re
import types
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from scorpion_agents.adapters.sb3_models import Model
from scorpion_agents.players.agent import Agent
from scorpion_agents.players.text_policy import TextPolicy
from scorpion_env import to_prompt

_OUR_PACKAGES = ("scorpion_env", "scorpion_agents")
_DEPTH, _MOST_ITEMS, _MOST_PARTS = 5, 100, 100_000
_CREDENTIAL = re.compile(r"(key|token|secret|password)$", re.IGNORECASE)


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


def method_version(policy: Any) -> str:
    """`code-`, a hash of an object's code, and one of its plain settings.

    Seeds and weights are left out, since they make runs of one method.
    """
    parts = list(itertools.islice(_parts(policy, _DEPTH), _MOST_PARTS))
    code = sorted({_code_text(part) for part in parts if isinstance(part, types.CodeType)})
    settings = [part for part in parts if not isinstance(part, types.CodeType)]
    return f"code-{short_hash(repr(code).encode())}-{short_hash(repr(settings).encode())[:6]}"


def text_version(policy: TextPolicy) -> str:
    """`text-` and a hash of its functions' code, and of the texts and decimals that they hold or name.

    No game is played again to tell two of these apart, so a model's name or temperature must. Lists and
    whole numbers are left out, as logs and counters, and so are credentials.
    """
    functions = [policy.complete, *([] if policy.prompt is to_prompt else [policy.prompt])]
    parts = itertools.chain.from_iterable(_wording(function, _DEPTH) for function in functions)
    return f"text-{short_hash(repr(list(itertools.islice(parts, _MOST_PARTS))).encode())}"


def _wording(thing: Any, depth: int) -> Iterator[str | float]:
    if isinstance(thing, types.CodeType):
        yield _code_text(thing)
    elif isinstance(thing, str | float):
        yield thing
    elif depth and not isinstance(thing, types.ModuleType | list):
        holdings = list(_holdings(thing))
        if isinstance(thing, types.FunctionType):
            named = [(name, thing.__globals__.get(name)) for name in thing.__code__.co_names]
            holdings += [(name, held) for name, held in named if isinstance(held, str | float)]
        for name, held in holdings:
            if not _CREDENTIAL.search(name):
                yield from _wording(held, depth - 1)


def _code_text(code: types.CodeType) -> str:
    constants = [
        _code_text(one)
        if isinstance(one, types.CodeType)
        else sorted(map(repr, one))
        if isinstance(one, frozenset)
        else one
        for one in code.co_consts
    ]
    return repr((code.co_code, code.co_names, constants))


def _parts(thing: Any, depth: int) -> Iterator[Any]:
    """The code objects and the plain values that the thing holds."""
    if isinstance(thing, str | int | float | np.generic | types.CodeType | None):
        yield thing
    elif depth and not isinstance(thing, types.ModuleType | np.ndarray):
        for name, held in _holdings(thing):
            if "seed" not in name.lower():
                yield name
                yield from _parts(held, depth - 1)


def _holdings(thing: Any) -> Iterable[tuple[str, Any]]:
    if isinstance(thing, Model):
        return thing.method.items()
    if isinstance(thing, Agent):  # its version says all, and a later release may reword its code
        return [(type(thing).__name__, thing.identity and (thing.identity.version, thing.identity.settings))]
    if isinstance(thing, dict):
        return [(name, held) for name, held in thing.items() if isinstance(name, str)][:_MOST_ITEMS]
    if isinstance(thing, list | tuple):
        return [("", held) for held in thing[:_MOST_ITEMS]]
    if isinstance(thing, functools.partial):
        return [("", thing.func), ("", thing.args), *thing.keywords.items()]
    if isinstance(thing, types.MethodType):
        return [("", thing.__func__), *_holdings(dict(getattr(thing.__self__, "__dict__", {})))]
    if isinstance(thing, types.FunctionType):
        code, held = thing.__code__, dict(thing.__kwdefaults__ or {})
        held |= zip(
            code.co_varnames[: code.co_argcount][::-1], (thing.__defaults__ or ())[::-1], strict=False
        )
        for name, cell in zip(code.co_freevars, thing.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # not assigned yet
                held[name] = cell.cell_contents
        return [("", code), *held.items()]
    kind = thing if isinstance(thing, type) else type(thing)
    if not (callable(thing) or dataclasses.is_dataclass(thing)):  # such as a logger or a client
        return [(kind.__name__, None)]
    methods = [("", one.__code__) for one in vars(kind).values() if isinstance(one, types.FunctionType)]
    return [(kind.__name__, None), *methods, *_holdings(dict(getattr(thing, "__dict__", {})))]
