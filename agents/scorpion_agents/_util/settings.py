"""Validated settings, from TOML files or the command line."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
import pydantic

from scorpion_env import Rules
from scorpion_env._util.files import read_text
from scorpion_env.errors import InputError, brief, unknown

MAX_CONFIG_BYTES = 64 * 1024

RulesText = Annotated[str, pydantic.AfterValidator(lambda text: str(Rules.from_text(text)))]
Seed = Annotated[int, pydantic.Field(ge=0, lt=2**63)]


class Settings(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _as_in_toml(cls, value: Any) -> Any:
        return list(map(_plain, value)) if isinstance(value, list | tuple) else _plain(value)


def _plain(value: Any) -> Any:
    """Convert a value such as a NumPy number or a path to the type that a TOML file would give."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return str(value) if isinstance(value, Rules) else value


S = TypeVar("S", bound=Settings)


def validated(model: type[S], values: Mapping[str, Any], source: str) -> S:
    """Return `values` as the model, or raise an `InputError` that names the source and the first bad key."""
    try:
        return model.model_validate(dict(values))
    except pydantic.ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the better clue.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        raise InputError(f"{source}: {unknown('setting', key, model.model_fields)}")
    if fault["type"] == "missing":
        raise InputError(f"{source}: {key} is missing")
    if fault["type"] == "bool_type":
        raise InputError(f"{source}: {key} must be true or false, not {brief(fault['input'])}")
    if fault["type"] == "value_error":
        raise InputError(f"{source}: {fault['msg'].removeprefix('Value error, ')}")
    raise InputError(f"{source}: {key} = {brief(fault['input'])}: {fault['msg'].lower()}")


def merged(values: Mapping[str, Any], *changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values with each set of changes applied in turn.

    A table, or a dotted key such as `network_args.width`, changes only the entries that it names. An empty
    table removes them all.
    """
    result = dict(values)
    for key, value in (item for change in changes for item in change.items()):
        for name in reversed(key.split(".")):
            value = {name: value}
        result = _updated(result, value)
    return result


def _updated(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict) and new):
        return new
    return old | {key: _updated(old.get(key), value) for key, value in new.items()}


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_CONFIG_BYTES)
    try:
        values = tomllib.loads(text.replace("\xa0", " "))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    if not values:
        raise InputError(f"{path} sets nothing")
    return values


def find_config(name: str, kind: str = "") -> Path:
    """Return the bundled config of that name in the subfolder `kind`, or else the file `name`."""
    package = Path(__file__).parents[1]
    installed = package / "configs"  # In a checkout, the folder is at the top of the repository instead.
    bundled = {
        path.stem: path
        for path in sorted(
            ((installed if installed.is_dir() else package.parents[1] / "configs") / kind).glob("*.toml")
        )
    }
    if name in bundled:
        return bundled[name]
    if Path(name).exists() or name.endswith(".toml"):
        return Path(name)
    raise unknown("config", name, bundled)
