"""The `scorpion` command. Each command imports what it needs when it runs, so that `--help` is fast."""

import contextlib
import errno
import gc
import importlib.util
import inspect
import os
import runpy
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import scorpion_agents
from scorpion_agents._util.text import printable
from scorpion_agents.cli import benchmark, learn, pictures, play, positions, stored
from scorpion_agents.cli.output import progress

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        # The file is run on its own, because importing its package would load Numba.
        spec = importlib.util.find_spec("scorpion_env")
        assert spec is not None and spec.origin is not None
        print("scorpion-env", runpy.run_path(str(Path(spec.origin).with_name("version.py")))["__version__"])
        raise typer.Exit


@app.callback()
def _scorpion(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Train and benchmark agents for Scorpion solitaire, and solve its deals."""


def compile() -> None:
    """Compile and cache all Numba kernels.

    Kernels are otherwise compiled on first use. Run this when you build a container image, or before you
    start jobs on a cluster.
    """
    with progress() as on_progress:
        scorpion_agents.compile_kernels(on_progress=on_progress)
    print("Every kernel is compiled.")


class _Command(TyperCommand):
    """A command that first imports the game, and hides the imported objects from the garbage collector.

    These objects last as long as the process, and searching them takes a third of a short command's time. A
    user's modules are imported later, so their objects are still finalised on exit.
    """

    def invoke(self, ctx: Any) -> Any:
        if "scorpion_env" not in sys.modules:
            gc.disable()
            try:
                importlib.import_module("scorpion_env")
                gc.freeze()
            finally:
                gc.enable()
        return super().invoke(ctx)


for command in (
    learn.demo,
    learn.train,
    learn.protocol,
    benchmark.bench,
    benchmark.duel,
    benchmark.endgames,
    stored.report,
    stored.extract,
    stored.export,
    benchmark.census,
    benchmark.bound,
    positions.solve,
    positions.hint,
    positions.analyse,
    pictures.show,
    pictures.replay,
    play.play,
    compile,
):
    # The list of commands wraps an explicit short help, but would cut off one taken from the docstring.
    app.command(cls=_Command, short_help=(inspect.getdoc(command) or "").partition("\n\n")[0])(command)

_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)
_RESUME_OPTIONS = {
    **dict.fromkeys(["demo", "train", "census", "bound"], "--out"),
    **dict.fromkeys(["protocol", "bench", "duel"], "--out and --resume"),
}


def _show_warning(message: object, *_: object, **__: object) -> None:
    print(printable(f"scorpion: {message}"), file=sys.stderr)


@contextlib.contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    """Stop the command on SIGTERM as on Ctrl-C, but with status 143. Clusters stop jobs with this signal."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    own_id, terminated = os.getpid(), False

    def interrupt(number: int, _: object) -> None:
        nonlocal terminated
        if os.getpid() != own_id:  # This is a process that a policy has forked.
            os._exit(128 + number)
        if not terminated:  # `timeout` sends the signal twice, and the second must not interrupt saving.
            terminated = True
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    except (SystemExit, KeyboardInterrupt):
        if terminated:
            sys.exit(128 + signal.SIGTERM)
        raise
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL if before is None else before)


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and exit with status 2 for bad input, or 1 for a failure that may be transient."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")  # The terminal may be unable to show some text.
    try:
        with _sigterm_as_ctrl_c(), warnings.catch_warnings():
            warnings.showwarning = _show_warning
            app(arguments, prog_name="scorpion")
    except Exception as error:
        from scorpion_agents.errors import RunStoppedError
        from scorpion_env.errors import InputError

        if not isinstance(error, InputError | OSError | RunStoppedError):
            raise
        is_transient = isinstance(error, RunStoppedError) or getattr(error, "errno", None) in _DISK_ERRORS
        name, *_ = arguments or sys.argv[1:] or [""]
        message = f"scorpion: {error}"
        if is_transient and name in _RESUME_OPTIONS:
            message += f"; with {_RESUME_OPTIONS[name]}, the same command goes on where this one stopped"
        print(message, *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        sys.exit(1 if is_transient else 2)
