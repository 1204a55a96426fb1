"""The arguments and options that several commands share."""

import functools
from collections.abc import Callable, Sequence
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

AGENT_HELP = (
    "A built-in agent, a run folder, a saved Stable-Baselines3 model.zip or module:attribute. "
    "Settings follow commas, as in planner,samples=200."
)
_SUITE_HELP = "The suite: test, test-large, test-winnable, validation, validation-winnable or train-winnable."
GAME = Argument(help="A deal number, pysol:N, or a file that holds a position.")
GameArgument = Annotated[str, GAME]
ReplayArgument = Annotated[Path, Argument(help="A replay file.")]
RULES = Option(
    metavar="NAME[,field=value]",
    help="The variant: scorpion, scorpion-ii, wasp, scorpion-small or scorpion-tiny. "
    "Changes follow commas, as in wasp,hidden_columns=2.",
)
SEED = Option(min=0, max=2**63 - 1, metavar="N", help="The random seed.")
RulesOption = Annotated[str, RULES]
SeedOption = Annotated[int, SEED]
JsonOption = Annotated[bool, Option("--json", help="Print the result as JSON.")]
WorkersOption = Annotated[int, Option(metavar="N", help="The number of worker processes.")]
MaxPositionsOption = Annotated[
    int | None, Option(min=1, max=2**62, metavar="N", help="Stop each search after this many positions.")
]

Command = Callable[..., None]


def option(kind: Any, default: Any, metavar: str, text: str) -> tuple[Any, Any]:
    """Describe an option that takes a value. With the default `...`, the option is required."""
    return Annotated[kind, Option(metavar=metavar, help=text)], default


def switch(name: str, text: str) -> tuple[Any, Any]:
    """Describe an option that takes no value."""
    return Annotated[bool, Option(name, help=text)], False


# This maps a keyword argument of the Python API to its option's annotation and default.
_SHARED = {
    "suite": option(str | None, None, "NAME", _SUITE_HELP),
    "deals": option(
        str | None, None, "FIRST-LAST|FILE|fresh:N", "A range, a file of deals, or N random ones."
    ),
    "first": option(int | None, None, "N", "Use only the first N deals."),
    "rules": (Annotated[str | None, RULES], None),
    "seed": (SeedOption, 0),
    "winnable_only": switch("--winnable-only", "Skip the deals that the solver proves unwinnable."),
    "max_positions": (MaxPositionsOption, None),
    "workers": (WorkersOption, 1),
    "scheduler": option(str | None, None, "ADDRESS", "Run on the Dask cluster with this scheduler."),
    "batch_size": option(int, 500, "N", "The number of games in one call of a batched policy."),
    "retries": option(int, 0, "N", "Retry a failed call of a policy up to N times, after a wait."),
    "move_seconds": option(float, 60, "S", "The time limit for one call of your own policy, in seconds."),
    "out": option(Path | None, None, "DIR", "Store the results in this folder, or resume from it."),
    "resume": switch("--resume", "With --out, keep your policy's stored games if it still repeats them."),
    "resume_unchecked": switch(
        "--resume-unchecked", "Keep the stored games without that check. The results record this."
    ),
}
DEALS = ("suite", "deals", "first")
WORKERS = ("workers", "scheduler")
CALLS = ("batch_size", "retries", "move_seconds")
STORE = ("out", "resume", "resume_unchecked")


def passed_on(names: Sequence[str] = (), /, **own: tuple[Any, Any]) -> Callable[[Command], Command]:
    """Add options that a command only passes on to the Python API. The command receives them in `**given`.

    `names` chooses among the shared options, and `own` describes options that only this command has.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            from scorpion_env import Rules

            # Without --rules, the Python API chooses the rules, which a policy's env id may name.
            if "rules" in names and (rules := given.pop("rules")) is not None:
                given["rules"] = Rules.from_text(rules)
            command(**given)

        *parameters, _ = signature(command).parameters.values()
        for name, (annotation, default) in (own | {name: _SHARED[name] for name in names}).items():
            parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default))
        run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
