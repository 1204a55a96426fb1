"""Exporting the games of agents, replays or stored results as a Minari data set."""

import functools
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from scorpion_agents._util.extras import require
from scorpion_agents._util.progress import OnProgress, silent
from scorpion_agents.analysis.labels import move_labels
from scorpion_agents.benchmark.deals import DealsArgument, choose_deals
from scorpion_agents.benchmark.execution.prepared import PreparedAgent, prepare_agents
from scorpion_agents.benchmark.execution.workers import Workers, open_workers
from scorpion_agents.benchmark.played import Conditions, Played, PlayOptions
from scorpion_agents.benchmark.results import Results, load_results
from scorpion_agents.benchmark.statistics.tally import Tally
from scorpion_agents.benchmark.store.folder import MANIFEST
from scorpion_agents.policies.registry.lookup import recipe_for
from scorpion_agents.tables import fault_lines
from scorpion_env import InputError, Replay, Rules
from scorpion_env._util.files import checked_path
from scorpion_env.errors import brief
from scorpion_env.kernels import Array
from scorpion_env.rules import SCORPION
from scorpion_env.suites import Deals


def export_dataset(
    sources: Sequence[Any],
    *,
    suite: str | None = None,
    deals: DealsArgument = None,
    first: int | None = None,
    name: str = "scorpion/games-v0",
    out: str | os.PathLike[str] | None = None,
    reward: str = "shaped",
    rules: Rules | None = None,
    seed: int = 0,
    winnable_only: bool = False,
    labels: bool | Literal["verdicts"] = False,
    workers: int = 1,
    on_progress: OnProgress = silent,
) -> dict[str, Any]:
    """Write games, with their action masks, as a Minari data set. This needs the `datasets` extra.

    Args:
        sources: A list of agents' names, policies, `Replay`s, `Results`, replay files or results folders.
        suite: The name of a suite for the agents to play. From stored results, only its deals are taken.
        deals: Deal numbers, a range as `"FIRST-LAST"`, a file or `"fresh:N"`, in place of a suite.
        first: The number of deals to take from the start of the suite or the list. The default is all.
        name: The data set's Minari id.
        out: The folder to write under. The default is Minari's own folder.
        reward: The env's reward, `"shaped"`, `"sparse"` or `"potential"`.
        rules: The rules that agents play under, and that stored games must have. By default, agents play
            plain Scorpion and stored games keep their own rules.
        seed: The seed for the agents and for sampling the labels.
        winnable_only: Whether to leave out the deals that are proven lost.
        labels: Whether to add each move's verdict and risk to the `infos`. With `"verdicts"`, only the
            verdicts are added, which is much faster because the risks need many sampled layouts.
        workers: The number of local processes to play and label on.
        on_progress: A function that is called as `on_progress(title, done, total, remark)`.

    Returns:
        A dict with the `dataset`'s name, its `path` and its totals.

    Raises:
        InputError: If a source cannot be read, an agent has no deals to play, or the rules do not match.
    """
    require("datasets", "export")
    from scorpion_agents.integrations.minari import default_root, write_dataset

    if isinstance(sources, str) or not isinstance(sources, Sequence) or not sources:
        raise InputError(f"export takes a list of at least one source, not {brief(sources)}")
    if isinstance(labels, str) and labels != "verdicts":
        raise InputError(f'labels must be True, False or "verdicts", not {brief(labels)}')
    asks_deals = (suite, first) != (None, None) or deals is not None
    numbers = choose_deals(suite, deals, first, rules or SCORPION).deals if asks_deals else None
    options = PlayOptions(seed, winnable_only)
    root = default_root() if out is None else checked_path(out)
    if (asks_deals or winnable_only) and all(map(_is_replay, sources)):
        raise InputError("a replay is exported whole, so it takes no suite, deals or winnable_only")
    with open_workers(workers) as pool:
        opened = [_open(source, numbers, rules, options, pool, on_progress) for source in sources]
        played_by = ", ".join(dict.fromkeys(player for player, _ in opened))
        replays = (replay for _, games in opened for replay in games if replay.actions)
        risk_seed = None if labels == "verdicts" else options.seed
        episodes: Iterator[tuple[Replay, dict[str, Array]]] = (
            pool.map(functools.partial(_labelled, risk_seed), enumerate(replays))
            if labels
            else ((replay, {}) for replay in replays)
        )
        return write_dataset(episodes, root, name, reward, played_by)


def _labelled(risk_seed: int | None, numbered: tuple[int, Replay]) -> tuple[Replay, dict[str, Array]]:
    episode, replay = numbered
    rng = None if risk_seed is None else np.random.default_rng([risk_seed, episode])
    return replay, move_labels(replay, rng)


def _open(
    source: Any,
    deals: Deals | None,
    rules: Rules | None,
    options: PlayOptions,
    pool: Workers,
    on_progress: OnProgress,
) -> tuple[str, Iterable[Replay]]:
    """Return the name of whoever played the source's games, and the games."""
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if isinstance(source, Results) or (path and (path / MANIFEST).exists()):
        stored = [source] if isinstance(source, Results) else load_results(source)
        for results in stored:
            _check_rules(results.rules, rules)
        return ", ".join(results._identity.label for results in stored), (
            replay
            for results in stored
            for replay in _replays(results._games, results.rules, deals, options.winnable_only)
        )
    if _is_replay(source):
        source = source if isinstance(source, Replay) else Replay.load(source)
        _check_rules(source.rules, rules)
        return "stored replays", [source]
    (agent,) = prepare_agents([recipe_for(source)], options, rules or SCORPION)
    if deals is None:
        raise InputError(
            f"{agent.identity.agent} needs deals to play: give --suite NAME or --deals FIRST-LAST"
        )
    return agent.identity.label, _played(agent, deals, pool, on_progress)


def _is_replay(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike):
        return isinstance(source, Replay)
    path = Path(source)
    return path.suffix.lower() == ".json" or (path.is_file() and path.suffix not in (".toml", ".zip"))


def _check_rules(stored: Rules, asked: Rules | None) -> None:
    if asked not in (None, stored):
        raise InputError(f"these stored games were played under {stored}, not {asked}")


def _replays(games: list[Played], rules: Rules, deals: Deals | None, winnable_only: bool) -> Iterator[Replay]:
    for game in games:
        if (deals is None or game.deal in deals) and not (winnable_only and game.verdict == "unwinnable"):
            yield Replay(deal=game.deal, actions=game.actions, rules=rules)


def _played(agent: PreparedAgent, deals: Deals, pool: Workers, on_progress: OnProgress) -> Iterator[Replay]:
    tally, done = Tally(agent.identity), 0
    for games in agent.play(deals, pool):
        tally.add(games)
        yield from _replays(games, agent.policy.rules, None, agent.options.winnable_only)
        on_progress(agent.identity.agent, done := done + len(games), len(deals), "deals")
    if faults := fault_lines(tally.summary(Conditions.of(agent.policy.rules, agent.options, deals))):
        warnings.warn("; ".join(faults), stacklevel=2)
