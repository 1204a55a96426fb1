"""Choose and solve the endgame suites, and rewrite the file that ships with the package.

python experiments/make_endgames.py [SHARE]

With a SHARE such as 0.05, the script finds that share of one suite, prints its cost, and writes nothing. The
suites are frozen, so a full run must reproduce the file exactly.

No agent takes part. The script plays random moves that keep the deal winnable, and deals the reserve as late
as it can. It keeps the first view of each deal that meets these conditions:

- One move beats every other by at least 2 percentage points, and no move can be undone.
- That move does not just postpone the choice. Either it reveals a card, or each of the other moves is illegal
  or harmless after it.
- `solve_view` finds the exact value of every move within 2 million positions.
"""

import collections
import json
import math
import sys
import time
from collections.abc import Iterator

import numpy as np

from scorpion_env import DEAL, Games, View, action_to_text, solve_view, suite
from scorpion_env._util.files import write_atomic
from scorpion_env.endgame_suites import ENDGAMES, FORMAT_VERSION, NAMES
from scorpion_env.kernels import Array

QUOTAS = {
    5: 325,
    6: 325,
    7: 300,
    8: 50,
}  # The key is the number of unseen cards. Each one more costs tenfold.
LEAST_GAP = 0.02
MAX_POSITIONS = 2_000_000
DEALS_PER_BLOCK, SCREENING_LAYOUTS = 200, 32


def count_unseen(games: Games) -> Array:
    return np.asarray((games.hidden_cards()[:, :, 0] >= 0).sum(1))


def shifts(games: Games) -> Array:
    """Return a bool mask of shape `(n, 365)` of the shifts, which are the only moves that can be undone."""
    cards, bottoms = np.arange(DEAL + 1) // 7, games.observation()["tableau"][:, :, 0]
    return np.asarray(games.action_mask() & (cards % 13 == 12) & (bottoms[:, :, None] == cards).any(1))


def walk(deals: Array) -> tuple[Games, Array]:
    """Play random moves that never lose, and return the endgames that occur and their deals, in order."""
    rng, games = np.random.default_rng(int(deals[0])), Games.deal(deals)
    allowed, endgames, owners = games.action_mask(), [], []
    while len(games):
        is_last = shifts(games) | (np.arange(DEAL + 1) == DEAL)
        actions = np.where(allowed, rng.random(allowed.shape) - is_last, -np.inf).argmax(1)
        keeps = games.step(actions).verdicts() == 1
        games = games.step(np.where(keeps, actions, -1))
        allowed[np.arange(len(games)), actions] = False
        allowed[keeps], unseen = games[keeps].action_mask(), count_unseen(games)
        is_new = keeps & np.isin(unseen, list(QUOTAS))
        endgames.append(games[is_new])
        owners.append(deals[is_new])
        goes_on = unseen >= min(QUOTAS)
        games, deals, allowed = games[goes_on], deals[goes_on], allowed[goes_on]
    order = np.argsort(np.concatenate(owners), kind="stable")
    return Games.concatenate(endgames)[order], np.concatenate(owners)[order]


def candidates(deals: Array, counts: list[int]) -> Iterator[tuple[int, View]]:
    """Yield the deals and views that are worth solving.

    A view is skipped if two moves both keep all the sampled layouts winnable, because they nearly always tie.
    """
    games, owners = walk(deals)
    fits = np.isin(count_unseen(games), counts) & (games.action_mask().sum(1) > 1) & ~shifts(games).any(1)
    views = games[fits].views()
    risks = views.move_risks(np.random.default_rng(0), samples=SCREENING_LAYOUTS)
    may_matter = (risks == 0).sum(1) < 2
    return zip(owners[fits][may_matter].tolist(), views[may_matter], strict=True)


def exact_wins(view: View) -> dict[int, int] | None:
    """Return the number of layouts that the best play wins after each move, or None if any is inexact."""
    moves, layouts = solve_view(view, max_positions=MAX_POSITIONS).moves, count_layouts(view)
    if any(lower != upper for lower, upper in moves.values()):
        return None
    return {action: round(lower * layouts) for action, (lower, _) in moves.items()}


def count_layouts(view: View) -> int:
    return math.factorial(view.to_text().count("??"))


def judge(view: View) -> dict[int, int] | None:
    """Return `exact_wins(view)` if one move is clearly the best and does not just postpone the choice."""
    if (wins := exact_wins(view)) is None:
        return None
    best, second, *others = sorted(wins, key=lambda action: -wins[action])
    if wins[best] - wins[second] < LEAST_GAP * count_layouts(view):
        return None
    _, after = next(view.outcomes(best))
    on_offer = {second, *others} & {*after.legal_actions()}
    if on_offer and count_layouts(after) == count_layouts(view):
        later = exact_wins(after)
        if later is None or any(later[action] < wins[best] for action in on_offer):
            return None
    return wins


def choose(name: str, quotas: dict[int, int]) -> list[str]:
    """Return one row of JSON for the first suitable view of each deal, until the quotas are filled."""
    deals, room, rows = np.array(suite(f"{name}-winnable")), collections.Counter(quotas), dict[int, str]()
    for start in range(0, len(deals), DEALS_PER_BLOCK):
        for deal, view in candidates(deals[start : start + DEALS_PER_BLOCK], list(+room)):
            text = "|".join(view.to_text().splitlines())
            if deal not in rows and room[text.count("??")] and (wins := judge(view)):
                room[text.count("??")] -= 1
                moves = {action_to_text(action): count for action, count in wins.items()}
                rows[deal] = json.dumps([deal, text, moves], separators=(",", ":"))
        print(
            f"{name}: {start + DEALS_PER_BLOCK:,} deals, {time.process_time():.0f} s; to find: {dict(room)}",
            flush=True,
        )
        if not +room:
            break
    return list(np.random.default_rng(0).permutation(list(rows.values())))


if __name__ == "__main__":
    if sys.argv[1:]:
        share = float(sys.argv[1])
        choose("validation", {unseen: math.ceil(share * count) for unseen, count in QUOTAS.items()})
    else:
        parts = [f'"{name}": [\n' + ",\n".join(choose(name, QUOTAS)) + "\n]" for name in NAMES]
        write_atomic(ENDGAMES, f'{{"format_version": {FORMAT_VERSION},\n' + ",\n".join(parts) + "}\n")
