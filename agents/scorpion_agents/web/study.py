"""Play and analyse whole games for the page's replay viewer."""

import contextlib
import dataclasses
import functools
import threading
import time
from typing import Any

from scorpion_agents import analyse, builtin_agents, load_agent, play_game
from scorpion_env import InputError, Replay, Rules, action_to_text
from scorpion_env.errors import unknown

THINKING_SECONDS = 30


@functools.cache
def _agents() -> dict[str, Any]:
    # The agent ppo-tableau needs torch, which the browser game does not.
    return {name: load_agent(version) for name, version in builtin_agents().items() if name != "ppo-tableau"}


def agent_labels() -> dict[str, str]:
    return {
        name: f"{name} (sees hidden cards)" if agent.sees_hidden_cards else name
        for name, agent in _agents().items()
    }


def agents_for(rules: Rules) -> list[str]:
    """Return the names of the built-in agents that can play under these rules."""
    names = []
    for name, agent in _agents().items():
        with contextlib.suppress(InputError):
            agent.check_rules(rules)
            names.append(name)
    return names


def watch(name: str, start: Replay, abandoned: threading.Event) -> dict[str, Any]:
    """Return the analysed game that `scorpion bench` would record with seed 0, cut off at the time limit."""
    if name not in _agents():  # A request must never name a file or a module.
        raise unknown("agent", name, _agents())
    deadline = time.monotonic() + THINKING_SECONDS

    def must_stop() -> bool:
        return abandoned.is_set() or time.monotonic() >= deadline

    try:
        played = play_game(builtin_agents()[name], start.start(), resign=must_stop)
    except InputError as error:  # The text after the semicolon is advice for the command line.
        raise InputError(f"{name} cannot play this variant: {str(error).partition(';')[0]}") from None
    if abandoned.is_set():
        return {}
    stopped: str | None = None if played.ending in ("won", "stuck") else played.ending
    if stopped == "resigned" and time.monotonic() >= deadline:
        stopped = "time_limit"
    return review(dataclasses.replace(start, actions=played.actions)) | {"stopped": stopped}


def review(replay: Replay) -> dict[str, Any]:
    found = analyse(replay)  # Its `reason` would reveal hidden cards, so it is not sent.
    return {
        "moves": [action_to_text(action) for action in replay.actions],
        "outcome": found.outcome,
        "losing": None if found.move_number is None else found.move_number - 1,
        "better": action_to_text(found.alternatives[0]) if found.alternatives else None,
        "blame": found.blame,
        "judge": found.agent,
        "cost": found.cost,
        "risks": found.risks,
    }
