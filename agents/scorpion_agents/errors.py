"""The error that is not the user's fault."""


class WorkerLostError(RuntimeError):
    """A worker or the scheduler went away, and its job could not be finished."""
