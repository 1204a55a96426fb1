"""A planner on `Games` and `Views` alone.

python examples/planner.py --workers 2

Nothing is learnt until the next card turns up. So it lists lines of play that turn one up, and plays the
line that leaves the most sampled layouts winnable.
"""

import argparse
from typing import Any

import numpy as np

from scorpion_agents import evaluate
from scorpion_env import Games, Rules, View, Views

LAYOUTS = 16
LINES = 24  # that turn a card up
BEAM = 12  # lines that have yet to
LONGEST = 20
EFFORT: dict[str, Any] = {"max_positions": 2000}


def face_down(games: Games) -> Any:
    seen = games.observation()
    return seen["face_down"].sum((1, 2)) + seen["reserve"]


def plan(view: View, rng: np.random.Generator) -> list[int]:
    layouts = Views.of([view]).sample_winnable(rng, LAYOUTS, **EFFORT)[0]
    count = len(layouts)
    if not count:  # it looks lost
        return [max(view.legal_actions())]
    # The beam holds `count` games for each line: every layout, after that line's moves.
    beam, lines, seen, found = layouts, [list[int]()], {layouts[:1].keys().item()}, []
    while lines and len(found) < LINES and len(lines[0]) < LONGEST:
        keeps = beam.move_verdicts(**EFFORT).reshape(len(lines), count, -1) != 0
        votes = keeps.sum(1)
        parents, actions = np.nonzero(votes)
        order = np.argsort(-votes[parents, actions], kind="stable")
        parents, actions = parents[order], actions[order]
        after = beam[count * parents].step(actions)  # any one layout tells whether a card turns up
        ends = (face_down(after) < face_down(layouts[:1])) | after.is_won
        going = []
        for row, key in enumerate(after.keys().tolist()):
            if key not in seen:
                seen.add(key)
                line = [*lines[parents[row]], int(actions[row])]
                found += [(votes[parents[row], actions[row]], line)] if ends[row] else []
                going += [] if ends[row] else [row]
        best = max((score for score, _ in found), default=0)
        going = [row for row in going if votes[parents[row], actions[row]] > best][:BEAM]
        games = (count * parents[going, None] + np.arange(count)).ravel()
        beam = beam[games].step(actions[going].repeat(count))
        lines = [[*lines[parents[row]], int(actions[row])] for row in going]
    return max(found, key=lambda pair: pair[0])[1] if found else lines[0] if lines else [max(view.legal_actions())]


class Planner:
    takes_views = True  # it is shown a View, not an observation

    def reset(self, *, seed: int, rules: Rules) -> None:
        self.rng, self.line = np.random.default_rng(seed), list[int]()

    def __call__(self, view: View, action_mask: Any) -> int:
        self.line = self.line or plan(view, self.rng)
        return self.line.pop(0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    print(evaluate(Planner, suite="validation", winnable_only=True, workers=parser.parse_args().workers))
