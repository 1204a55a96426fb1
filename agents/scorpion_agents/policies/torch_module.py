"""Builds, calls and stores a network that is a torch module, such as a user's own.

The module's `forward(observation, action_mask)` takes batched tensors, and `rules=` if it has that parameter.
It returns logits of shape `(n, actions)` and values of shape `(n,)`. Its attribute `env_id` names the env
whose observations and actions it uses.
"""

import contextlib
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from scorpion_agents.errors import PolicyError
from scorpion_agents.policies import env_ids
from scorpion_agents.policies.agent import takes
from scorpion_agents.policies.moves import Moves, list_all
from scorpion_agents.policies.registry.user_policy import import_target, make_importable
from scorpion_agents.policies.trained_player import TrainedPlayer
from scorpion_agents.policies.weights import ACTOR, Weights, is_users_module
from scorpion_env import InputError, Rules, Views, kernels
from scorpion_env.errors import brief
from scorpion_env.kernels import Array

_VIEWS_PER_CALL = 256  # Larger batches are slower, because their activations do not fit in the CPU's cache.
is_tracing: Callable[[], bool] = torch.jit.is_tracing  # type: ignore[attr-defined]


def new_module(network: str, arguments: Mapping[str, Any]) -> nn.Module:
    """Instantiate the class named as `module:Class`. A user's class may be in the working directory."""
    if is_users_module(network):
        make_importable(str(Path.cwd()))
    return create_module(import_target(network)[1], arguments)


def restored_module(weights: Weights) -> nn.Module:
    """Return a new module that has these weights."""
    with torch.random.fork_rng(devices=[]):  # Initialising the layers must not use the caller's stream.
        module = new_module(weights.network, weights.arguments)
    load_module(module, weights)
    return module


def create_module(network_class: Any, arguments: Mapping[str, Any]) -> nn.Module:
    """Instantiate a subclass of `torch.nn.Module`. Anything else is refused without being called."""
    if not (isinstance(network_class, type) and issubclass(network_class, nn.Module)):
        name = getattr(network_class, "__name__", brief(network_class))
        raise InputError(f"a network must be a subclass of torch.nn.Module, and {name} is not")
    try:
        return network_class(**arguments)
    except Exception as error:
        raise InputError(f"cannot create {network_class.__name__}: {_describe(error)}") from error


def _describe(error: Exception) -> str:
    """Return the error's type and text, and the last line outside torch that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    lines = [
        f" ({Path(frame.filename).name}, line {frame.lineno})"
        for frame in frames
        if not frame.filename.startswith(torch.__path__[0])
    ]
    return f"{type(error).__name__}: {error}{lines[-1] if lines else ''}"


def is_being_traced() -> bool:
    """Return whether torch is recording a graph, so that Python cannot branch on a tensor's values."""
    return is_tracing() or torch.compiler.is_compiling()


class ModuleCaller:
    """Calls a module, and checks what it returns.

    A fault raises `PolicyError`, which stops a benchmark or a validation and is never scored as a lost game.

    Attributes:
        module: The module.
        env_id: The env whose observations and actions the module uses.
        takes_rules: Whether the module's `forward` has the parameter `rules`.
    """

    def __init__(self, module: nn.Module) -> None:
        self.module, self._name = module, type(module).__name__
        self.env_id = env_ids.checked_env_id(getattr(module, "env_id", env_ids.PLAIN))
        self.takes_rules = takes(module.forward, "rules")
        if self.env_id == env_ids.TEXT:
            raise InputError(f"{self._name} is passed tensors, so its env_id cannot be {env_ids.TEXT}")

    def __call__(self, observation: Any, masks: Tensor, rules: Rules, masked: float) -> tuple[Tensor, Tensor]:
        """Return the float32 logits, with `masked` at each illegal action, and the values."""
        more = {"rules": rules} if self.takes_rules else {}
        try:
            outputs = self.module(observation, masks.clone(), **more)
        except Exception as error:
            raise PolicyError(f"{self._name}.forward failed: {_describe(error)}") from error
        if not isinstance(outputs, tuple | list) or len(outputs) != 2:
            raise PolicyError(
                f"{self._name}.forward must return the pair (logits, values), not {_summary(outputs)}"
            )
        logits = self._checked("logits", outputs[0], masks.shape).where(masks, masked)
        values = self._checked("values", outputs[1], masks.shape[:1])
        for part, output in (("logits", logits), ("values", values)):
            # A sum is finite only if all its terms are, and is much cheaper than testing each term.
            if not is_being_traced() and not output.detach().sum().isfinite():
                raise PolicyError(f"{self._name}.forward returned {part} that are NaN or infinite")
        return logits, values

    def _checked(self, part: str, output: Any, shape: torch.Size) -> Tensor:
        is_float = isinstance(output, Tensor) and output.is_floating_point()
        if not is_float or (not is_tracing() and output.shape != shape):
            raise PolicyError(
                f"{self._name}.forward must return {part} as a float tensor of shape {tuple(shape)} for a "
                f"batch of {shape[0]}, not {_summary(output)}"
            )
        checked: Tensor = output.float()
        return checked

    def score_views(self, views: Views) -> Array:
        """Return the logit of each of `Scorpion-v0`'s actions, as float32 of shape `(n, 365)`."""
        masks, slot_actions = views.action_mask(), None
        if self.env_id in env_ids.TABLEAU_IDS:
            observation = views.observation()
        else:
            observation, masks, slot_actions = env_ids.observe(self.env_id, views, masks)
        if isinstance(observation, dict):
            tensors: Any = {key: torch.tensor(part) for key, part in observation.items()}
        else:
            tensors = torch.tensor(observation)
        with torch.no_grad(), _one_thread():
            logits: Array = self(tensors, torch.tensor(masks), views.rules, 0.0)[0].numpy()
        if slot_actions is None:
            return logits
        scores = np.zeros((len(views), kernels.ACTIONS), np.float32)
        scores[masks.nonzero()[0], slot_actions[masks]] = logits[masks]
        return scores


def _summary(output: Any) -> str:
    if isinstance(output, Tensor):
        return f"a {output.dtype} tensor of shape {tuple(output.shape)}"
    return f"{len(output)} items" if isinstance(output, tuple | list) else type(output).__name__


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """Run torch on one thread, so that the moves do not depend on the number of cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def module_tensors(module: nn.Module) -> dict[str, Array]:
    """Return a copy of the module's parameters and buffers, under the names that `Weights` expects."""
    tensors = {}
    for name, tensor in module.state_dict().items():
        try:
            tensors[ACTOR + name] = tensor.numpy(force=True).copy()
        except (AttributeError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"cannot store {name} of {type(module).__name__}: {error}") from None
    return tensors


def load_module(module: nn.Module, weights: Weights) -> None:
    """Copy the weights into the module, or raise `InputError` if they do not fit it."""
    try:
        module.load_state_dict({name: torch.tensor(part) for name, part in weights.actor().items()})
    except RuntimeError as error:
        faults = [line.strip() for line in str(error).splitlines()[1:]]
        raise InputError(
            f"the stored weights do not fit {weights.network}, so they were trained with another version of "
            f"its class or with other settings: {' '.join(faults)[:400]}"
        ) from None


def blind_caller(module: nn.Module) -> ModuleCaller:
    """Put the module in evaluation mode, and refuse it if it asks to observe the hidden cards."""
    module.eval()
    caller = ModuleCaller(module)
    if caller.env_id == env_ids.OPEN:
        raise InputError(f"a run's network sees no hidden card, so its env_id cannot be {env_ids.OPEN}")
    return caller


class ModulePlayer(TrainedPlayer):
    """Plays the weights of a trained torch module."""

    def __init__(self, weights: Weights, any_rules: bool) -> None:
        self._caller = blind_caller(restored_module(weights))
        super().__init__(weights, any_rules)

    def score(self, view: Array) -> tuple[Array, Array]:
        moves = list_all(view)
        return moves.actions, self.score_all(view, moves, 1)

    def score_all(self, views: Array, moves: Moves, min_moves: int) -> Array:
        wanted = np.flatnonzero(np.diff(moves.starts) >= min_moves)
        scores = np.zeros((len(views), kernels.ACTIONS), np.float32)
        for start in range(0, len(wanted), _VIEWS_PER_CALL):
            rows = wanted[start : start + _VIEWS_PER_CALL]
            scores[rows] = self._caller.score_views(kernels.to_views(views[rows], rules=self.rules))
        chosen: Array = scores[moves.rows(), moves.actions]
        return chosen
