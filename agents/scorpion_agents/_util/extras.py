"""Optional dependencies, and the versions of those that are installed."""

import contextlib
import importlib.metadata
import importlib.util
import platform

from scorpion_env import __version__
from scorpion_env.errors import InputError

_MODULES = {
    "train": ("torch", "stable_baselines3", "sb3_contrib", "tensorboard"),
    "play": ("starlette", "uvicorn"),
    "cluster": ("distributed",),
    "datasets": ("minari", "h5py"),
}


def require(extra: str, purpose: str) -> None:
    """Raise an `InputError` that says what to install, if the extra is missing."""
    if not all(importlib.util.find_spec(module) for module in _MODULES[extra]):
        raise InputError(
            f"{purpose} needs the '{extra}' extra; in the project's folder run: pip install \".[{extra}]\""
        )


def package_versions(*others: str) -> dict[str, str]:
    versions = {"python": platform.python_version(), "scorpion-env": __version__}
    for name in ("gymnasium", "numba", "numpy", *others):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions
