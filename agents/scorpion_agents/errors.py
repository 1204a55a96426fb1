"""The errors that stop a benchmark or a training run."""

from scorpion_env.errors import InputError


class PolicyError(InputError):
    """A policy has a bug, so the benchmark was stopped.

    The policy either answered with an array of the wrong shape, or raised a programming error, such as
    a `KeyError`, in game after game. In the second case, this error's note holds the policy's own traceback.
    """


class RunStoppedError(RuntimeError):
    """A command cannot continue for now. Whatever it has stored is kept, and can be resumed."""


class WorkerLostError(RunStoppedError):
    """A worker or the scheduler was lost before its job was finished. The stored games can be resumed."""


class PolicyOutageError(RunStoppedError):
    """A policy's calls kept failing, as they do when a service is down. The stored games can be resumed.

    The benchmark stops because further games would measure the outage and not the policy.
    """
