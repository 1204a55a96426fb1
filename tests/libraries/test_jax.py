"""The JAX env agrees with the Numba env. These tests need only JAX, so tests/installed runs them too."""

import collections
import contextlib
import dataclasses
import functools
import gzip
import itertools
import json
import subprocess
import sys

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

from scorpion_env import DEAL, Game, Games, InputError, PositionError, Rules, action_from_text, solve
from scorpion_env.jax import Scorpion
from tests.env.test_reference_data import PRESETS, as_action, as_text, is_idle
from tests.support import LAST_MOVE, random_actions, seeds, small_table

IDS = {"tableau": "Scorpion-v0", "cards": "ScorpionCards-v0"}
ROWS = 128  # Every batch has this size, so that each env compiles once.
EVERY_RULE = [
    Rules(hidden_columns, *others)
    for hidden_columns, others in zip(
        (4, 3, 7, 0, 2, 5, 1, 6),
        itertools.product(("kings", "any"), ("anytime", "when_stuck"), (True, False)),
        strict=True,
    )
]
OWN_REWARDS = {"reveal_reward": 0.3, "suit_reward": -2, "win_reward": 7.0, "gamma": 0.8}
OPTIONS = [
    {},
    {"reward": "potential", "max_episode_steps": 25, **OWN_REWARDS},
    {"reward": "sparse", "max_episode_steps": None, "win_reward": 7.0},
    {"reward": "potential"},
    {"max_episode_steps": 25, **OWN_REWARDS},
]
CASES = [
    (*case, options) for case, options in zip(itertools.product(EVERY_RULE, IDS), itertools.cycle(OPTIONS))
]
TINY, SMALL = Rules.named("scorpion-tiny"), Rules.named("scorpion-small")
# With three ranks, a whole suit often lies in order in the reserve, or is finished as soon as it is dealt.
THREE_RANKS = Rules(2, ranks=3, columns=3, hidden_rows=0)
SIZES = [
    (TINY, "tableau"),
    (SMALL, "cards"),
    (THREE_RANKS, "cards"),
    (Rules(5, "any", "anytime", False, ranks=4, columns=5, hidden_rows=1), "cards"),
    (Rules(1, "kings", "when_stuck", ranks=13, columns=4, hidden_rows=9), "tableau"),
]
KEYS = jax.random.split(jax.random.key(0), ROWS)


@functools.cache
def stepper(env):
    return jax.jit(jax.vmap(env.step))


def padded(rows):
    return rows[np.arange(ROWS) % len(rows)]


def assert_same(ours, theirs):
    jax.tree.map(np.testing.assert_array_equal, ours, theirs)


def play_beside_the_engine(games, choose, steps, observation="tableau", **options):
    """Step the JAX env and the vector env together, compare all their outputs, and count rare events."""
    env, events = Scorpion(rules=games.rules, observation=observation, **options), collections.Counter()
    engine = gym.make_vec(IDS[observation], ROWS, rules=games.rules, autoreset_mode="Disabled", **options)
    shown, info = engine.reset(options={"games": games})
    states, ended = env.from_games(games), np.zeros(ROWS, bool)
    assert_same(states.observation, shown)
    assert_same(states.legal_action_mask, games.action_mask())
    for _ in range(steps):
        before, actions = games, choose(games)
        shown, rewards, terminated, truncated, info = engine.step(np.ma.array(actions, mask=ended))
        last, states, games = states, jax.device_get(stepper(env)(states, actions)), engine.unwrapped.games
        assert env.to_games(states) == games
        assert_same(states.observation, shown)
        np.testing.assert_allclose(states.reward, rewards, atol=1e-5)
        assert_same(states.terminated, np.where(ended, last.terminated, terminated))
        assert_same(states.truncated, np.where(ended, last.truncated, truncated))
        assert_same(states.step_count, last.step_count + ~ended)
        assert_same(states.is_won, games.is_won)
        for name in ("revealed", "suits"):
            assert_same(getattr(states, name), np.where(ended, getattr(last, name), info[name]))
        old, new = before.observation(), games.observation()
        dealt, finished = old["reserve"] > new["reserve"], (new["completed"] - old["completed"]).sum(1)
        events["illegal"] += info["illegal_action"].sum()
        events["two suits at once"] += (finished > 1).sum()
        events["reserve finishes a suit"] += (dealt & (finished > 0)).sum()
        events["reserve on a gap"] += (dealt & (old["tableau"][:, :3, 0] == 53).any(1)).sum()
        ended = states.terminated | states.truncated
        assert_same(states.legal_action_mask, games.action_mask() | ended[:, None])
        if ended.all():
            break
    events.update(won=states.is_won.sum(), lost=(states.terminated & ~states.is_won).sum())
    return events + collections.Counter(truncated=states.truncated.sum())


def careless_policy(rng):
    """Return a random policy that sometimes ignores the mask.

    In half of the games it avoids empty columns, because otherwise a game of Wasp would never end.
    """

    def choose(games):
        is_gap = games.observation()["tableau"][:, :, 0] == 53
        shunned = np.pad(np.tile(is_gap, 52), ((0, 0), (0, 1))) & (np.arange(ROWS) % 2 == 0)[:, None]
        legal = random_actions(games.action_mask() * np.where(shunned, 0.01, 1), rng)
        return np.where(rng.random(ROWS) < 0.1, rng.integers(365, size=ROWS), legal)

    return choose


def follow_lines(lines):
    moves = itertools.zip_longest(*(lines[row % len(lines)] for row in range(ROWS)), fillvalue=DEAL)
    return lambda games: np.array(next(moves))


def deals_and_endgames(seed, rules):
    tables = (Game.from_text(small_table(seed + k, rules).to_text(), rules=rules) for k in itertools.count())
    endgames = Games.of(itertools.islice((game for game in tables if not game.is_over), ROWS - 32))
    return Games.concatenate([Games.deal(range(seed // 2, seed // 2 + 32), rules=rules), endgames])


@pytest.mark.parametrize(("rules", "observation", "options"), CASES, ids=str)
def test_random_play_equals_the_engines(rules, observation, options):
    events = collections.Counter()

    @settings(max_examples=3)
    @given(seeds)
    def check(seed):
        games, choose = deals_and_endgames(seed, rules), careless_policy(np.random.default_rng(seed))
        events.update(play_beside_the_engine(games, choose, 40, observation, **options))

    check()
    assert {"won", "lost", "illegal"} <= set(events)
    # In Wasp, a player with an empty column is hardly ever stuck.
    assert "reserve on a gap" in events or (rules.empty_column, rules.reserve) == ("any", "when_stuck")
    assert ("truncated" in events) == (options.get("max_episode_steps") == 25)


@pytest.mark.parametrize(
    ("rules", "observation", "options"),
    [case for case in CASES if case[2].get("max_episode_steps") != 25],
    ids=str,
)
def test_whole_winning_games_equal_the_engines(rules, observation, options):
    games = Games.deal(range(2000 if rules.empty_column == "kings" else 100), rules=rules)
    games = games[games.verdicts(max_positions=2000) == 1][:16]
    lines = [solve(game).actions for game in games]
    events = play_beside_the_engine(padded(games), follow_lines(lines), 1000, observation, **options)
    assert events["won"] == ROWS


@pytest.mark.parametrize(("rules", "observation"), SIZES, ids=str)
def test_other_sizes_equal_the_engines(rules, observation):
    events = collections.Counter()
    for seed in (0, 1000, 2000):
        games, choose = deals_and_endgames(seed, rules), careless_policy(np.random.default_rng(seed))
        events.update(play_beside_the_engine(games, choose, 40, observation))
    assert {"won", "lost", "illegal"} <= set(events)


def run(suit, high="K", low="A"):
    ranks = "KQJT98765432A"
    return " ".join(rank + suit for rank in ranks[ranks.index(high) : ranks.index(low) + 1])


def position(*columns, reserve=""):
    lines = [f": {column}".strip() for column in (*columns, *[""] * (7 - len(columns)))]
    return "\n".join([f"Reserve: {reserve}"] * bool(reserve) + lines)


@pytest.mark.parametrize("observation", IDS)
@pytest.mark.parametrize(
    ("text", "move", "lifts"),
    [
        (position(f"{run('C')} {run('D')} {run('H')} {run('S', low='2')}", "AS"), "AS>1", 4),
        (position(f"<5S> {run('C')} {run('D')} 4S", run("S", low="6"), run("S", "3")), "3S>1", 0),
        (position(f"<6S> {run('C')} {run('D')} 4S", run("S", low="7") + " 5S", run("S", "3")), "4S>2", 2),
        (position(f"{run('C')} AS {run('D', low='2')}", "AD", run("S", low="2")), "AD>1", 1),
        (position(f"<KC> {run('C', 'Q')} {run('D', low='2')}", "AD"), "AD>1", 1),
        (position(f"{run('C')} AD", run("D", low="2")), "AD>2", 2),
        (position(*(run(suit, low="2") for suit in "CDH"), reserve="AC AD AH"), "deal", 3),
        (position(f"{run('S')} {run('C', low='2')}", "", run("D", low="3"), reserve="AC AD 2D"), "deal", 2),
    ],
)
def test_lifts_that_set_off_lifts_and_a_reserve_that_finishes_suits(text, move, lifts, observation):
    games, action = Games.of([Game.from_text(text)]), action_from_text(move)
    assert (
        games.step([action]).observation()["completed"].sum() - games.observation()["completed"].sum()
        == lifts
    )
    events = play_beside_the_engine(padded(games), follow_lines([[action]]), 1, observation)
    assert ("two suits at once" in events, "illegal" in events) == (lifts > 1, False)
    assert ("reserve finishes a suit" in events) == (move == "deal")


@pytest.mark.parametrize("name", PRESETS)
def test_recorded_pysolfc_games(name, reference_data):
    """Each recorded move leads to the next recorded position. The Numba rules play no part here."""
    env = Scorpion(rules=PRESETS[name])
    with gzip.open(reference_data / "pysol-games.jsonl.gz") as lines:
        played = [record["steps"] for record in map(json.loads, lines) if record["game"] == name]
    pairs = [
        pair
        for steps in played
        for pair in itertools.pairwise(steps)
        if not is_idle(pair[0], pair[0]["move"])
    ]
    assert len(pairs) > 100
    starts = Games.of(Game.from_text(as_text(step), rules=env.rules) for step, _ in pairs)
    states = stepper(env)(env.from_games(starts), np.array([as_action(step["move"]) for step, _ in pairs]))
    states = jax.device_get(states)
    for row, (game, (_, step)) in enumerate(zip(env.to_games(states), pairs, strict=True)):
        legal = sorted(as_action(move) for move in step["legal"] if not is_idle(step, move))
        assert (game.to_text(), states.is_won[row], states.terminated[row]) == (
            as_text(step),
            step["won"],
            not legal,
        )
        assert np.flatnonzero(states.legal_action_mask[row]).tolist() == (legal or list(range(365)))


def test_the_reference_edge_cases(reference_data):
    cases = json.loads((reference_data / "edge-cases.json").read_text())
    games = padded(Games.of(Game.from_text(case["position"]) for case in cases))
    events = play_beside_the_engine(
        games, follow_lines([[action_from_text(case["move"])] for case in cases]), 1
    )
    assert {"won", "lost"} <= set(events)


@pytest.mark.parametrize("observation", IDS)
@settings(max_examples=10)
@given(seeds)
def test_nothing_but_the_position_changes_with_the_hidden_cards(observation, seed):
    env, games = Scorpion(observation=observation), deals_and_endgames(seed, Rules())
    others = games.views().sample(np.random.default_rng(seed))
    assert others != games
    assert_same(*(vars(env.from_games(rows)) | {"position": None} for rows in (games, others)))


@pytest.mark.parametrize("hidden_columns", [0, 4])
def test_init_deals_uniformly(hidden_columns):
    env, count = Scorpion(rules=Rules(hidden_columns)), 20_000
    states = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(hidden_columns), count))
    games, dealt = env.to_games(states), Games.deal([0], rules=env.rules).observation()
    assert_same(states, env.from_games(games))
    assert all(
        (games.observation()[key] == dealt[key]).all() for key in ("face_down", "reserve", "completed")
    )
    assert len(np.unique(games.keys())) == count
    places = 7 * np.asarray(states.position.column, int) + np.asarray(states.position.row)
    # Test each card's place alone, and then the joint distribution of one card and its target.
    assert min(chisquare(np.bincount(card, minlength=52)).pvalue for card in places.T) > 1e-3 / 52
    together = np.bincount(52 * places[:, 0] + places[:, 1], minlength=52 * 52).reshape(52, 52)
    assert chisquare(together[~np.eye(52, dtype=bool)]).pvalue > 1e-3


@pytest.mark.parametrize("rules", [SMALL, Rules(1, ranks=3, columns=3, hidden_rows=0)], ids=str)
def test_init_deals_a_small_deck_uniformly(rules):
    env, count = Scorpion(rules=rules), 20_000
    states = jax.device_get(jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), count)))
    ours, theirs = env.to_games(states), Games.deal(range(count), rules=rules)
    assert_same(states.observation, ours.observation())
    assert_same(states.legal_action_mask, ours.action_mask())
    # Each card is as often in each place, lifted or hidden as in the engine's deals.
    for key, values in (("tableau", (*rules.cards, 52, 53)), ("completed", [1])):
        parts = [games.observation()[key] for games in (ours, theirs)]
        for value in values:
            np.testing.assert_allclose(*((part == value).mean(0) for part in parts), atol=0.012)
    assert states.observation["completed"].any() == (rules.ranks == 3)


@pytest.mark.parametrize("rules", [Rules(), TINY], ids=str)
def test_a_pool_is_drawn_from_uniformly(rules):
    env, games = Scorpion(rules=rules), Games.deal(range(10), rules=rules)
    keys = jax.random.split(jax.random.key(0), 2000)
    drawn = env.to_games(jax.jit(jax.vmap(env.init, (0, None)))(keys, env.pool(games)))
    found, counts = np.unique(drawn.keys(), return_counts=True)
    assert_same(found, np.sort(games.keys()))
    assert chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize("has_pool", [True, False])
def test_auto_reset_replaces_the_finished_games_and_no_others(has_pool):
    env, rng = Scorpion(max_episode_steps=12), np.random.default_rng(0)
    pool = env.pool(deals_and_endgames(1, Rules())) if has_pool else None
    fresh = jax.jit(jax.vmap(env.init, (0, None)))(KEYS, pool)
    reset, endings = jax.jit(jax.vmap(env.auto_reset, (0, 0, None))), np.zeros(2)
    states = env.from_games(deals_and_endgames(0, Rules()))
    for _ in range(30):
        after = stepper(env)(states, random_actions(states.legal_action_mask, rng))
        states, ended = reset(after, KEYS, pool), np.asarray(after.terminated | after.truncated)
        for ours, new, old in zip(*map(jax.tree.leaves, jax.device_get((states, fresh, after))), strict=True):
            assert_same((ours[ended], ours[~ended]), (new[ended], old[~ended]))
        endings += after.terminated.sum(), after.truncated.sum()
    assert endings.all()


def test_an_action_out_of_range_is_illegal():
    env, games = Scorpion(), padded(Games.deal([0]))
    legal = games[0].legal_actions()[0]
    actions = padded(np.array([-1, 365, legal - 365, legal + 365, legal + 2**16, 2**31 - 1, -(2**31)]))
    states = stepper(env)(env.from_games(games), actions)
    assert env.to_games(states) == games
    np.testing.assert_allclose(states.reward, -0.01)


def test_one_game_without_jit_and_any_kind_of_whole_number():
    env, game = Scorpion(), Game.deal(5)
    state, action = env.init(jax.random.PRNGKey(0), env.pool(Games.of([game]))), game.legal_actions()[0]
    for kind in (int, np.uint8, np.int16):
        assert env.to_games(jax.jit(env.step)(state, kind(action))) == Games.of([game]).step([action])
    assert env.to_games(env.step(state, DEAL)) == Games.of([game]).step([DEAL])


def test_a_game_that_is_over_starts_finished_and_no_games_make_an_empty_batch():
    env, won = Scorpion(), Games.of([Game.from_text(LAST_MOVE)]).step([action_from_text("AH>1")])
    states = env.from_games(padded(won))
    assert (states.terminated & states.is_won & states.legal_action_mask.all(1)).all()
    assert_same(stepper(env)(states, np.zeros(ROWS, int)), states)
    assert env.to_games(env.from_games(won[:0])) == won[:0]


@pytest.mark.parametrize("observation", IDS)
def test_it_scans_with_the_engines_dtypes_and_no_callback_or_64_bit_number(observation):
    env = Scorpion(observation=observation)

    def step(state, key):
        return env.auto_reset(env.step(state, state.legal_action_mask.argmax()), key), None

    program = str(jax.make_jaxpr(lambda keys: jax.lax.scan(step, env.init(keys[0]), keys))(KEYS))
    assert not jax.config.jax_enable_x64
    assert [word for word in ("callback", "i64", "u64", "f64") if word in program] == []
    shown = jax.eval_shape(env.init, KEYS[0]).observation
    for key, space in gym.make(IDS[observation]).observation_space.items():
        assert shown[key].dtype == jax.dtypes.canonicalize_dtype(space.dtype)


def test_64_bit_mode_changes_no_dtype():
    program = """if True:
        import jax
        jax.config.update("jax_enable_x64", True)
        from scorpion_env.jax import Scorpion
        for env in Scorpion(reward="potential"), Scorpion(observation="cards"):
            step = lambda state, key: (env.step(env.auto_reset(state, key), 364), None)
            play = lambda key: jax.lax.scan(step, env.init(key), key[None])
            print({leaf.dtype.itemsize for leaf in jax.tree.leaves(jax.eval_shape(play, jax.random.key(0)))})
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "{1, 4}\n" * 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"observation": "card"}, "did you mean 'cards'"),
        ({"reward": "dense"}, "unknown reward 'dense'"),
        ({"rules": "spider"}, "unknown rules"),
        ({"rules": 4}, "rules must be a Rules"),
        ({"gamma": 2}, "gamma must be from 0 to 1"),
        ({"win_reward": float("nan")}, "win_reward must be a finite number"),
        ({"max_episode_steps": 0}, "max_episode_steps must be a whole number"),
    ],
)
def test_a_wrong_option_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        Scorpion(**options)


def test_wrong_games_states_and_actions_are_refused():
    env, wasp, games = Scorpion(), Scorpion(rules="wasp"), padded(Games.deal([0]))
    states, pool, over = env.from_games(games), env.pool(games), Game.from_text(LAST_MOVE)
    state = jax.tree.map(lambda field: field[0], states)
    over.play("AH>1")
    for call, cause in [
        (lambda: wasp.from_games(games), "has the rules scorpion, but the env has wasp"),
        (lambda: wasp.pool(games), "has the rules scorpion, but the env has wasp"),
        (lambda: wasp.init(KEYS[0], pool), "has the rules scorpion, but the env has wasp"),
        (lambda: wasp.step(state, 0), "has the rules scorpion, but the env has wasp"),
        (lambda: wasp.to_games(states), "has the rules scorpion, but the env has wasp"),
        (lambda: env.from_games(games.views()), "takes Games, with every card known, not Views"),
        (lambda: env.pool(games[:0]), "holds no games"),
        (lambda: env.pool(Games.of([games[0], over])), "row 1 of the pool is a game that is over"),
        (lambda: env.init(KEYS[0], games), "a pool comes from env.pool"),
        (lambda: jax.vmap(env.init)(KEYS, pool), "in_axes=None"),
        (lambda: env.step(states, np.zeros(ROWS, int)), "use jax.vmap"),
        (lambda: env.step(state, 1.0), "an action is one whole number"),
        (lambda: env.step(games, 0), "expected a State"),
        (lambda: state.replace(reward=0.0, rewards=np.zeros(1)), "either reward or rewards"),
        (lambda: jax.vmap(lambda gamma: Scorpion(gamma=gamma).gamma)(np.ones(2)), "gamma must be a constant"),
        (lambda: env.to_games(jax.tree.map(np.zeros_like, states)), "does not hold a valid position"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()


def test_options_may_be_jax_or_numpy_scalars():
    for arrays in (jnp, np):
        env = Scorpion(
            rules=Rules(arrays.int32(3)),
            gamma=arrays.float32(0.5),
            win_reward=arrays.asarray(2),
            max_episode_steps=arrays.asarray(9),
        )
        assert {env} == {Scorpion(rules=Rules(3), gamma=0.5, win_reward=2, max_episode_steps=9)}


def test_a_restored_pool_and_state_give_the_same_results_even_as_constants_under_jit():
    env, key = Scorpion(max_episode_steps=3), KEYS[0]
    pool = env.pool(Games.deal(range(8)))
    state = env.init(key, pool)

    def results(state, pool):
        def compute(key, action):
            return env.init(key, pool), env.step(state, action), env.auto_reset(state, key, pool)

        return compute(key, DEAL), jax.jit(jax.vmap(compute))(KEYS[:2], np.array([0, DEAL]))

    assert_same(results(*jax.device_get((state, pool))), results(state, pool))


@pytest.mark.parametrize(("observation", "reward"), [("tableau", "potential"), ("cards", "shaped")])
def test_strict_modes_change_no_result(observation, reward):
    env, games = Scorpion(observation=observation, reward=reward, max_episode_steps=3), Games.deal(range(4))

    def results():
        def step(state, key):
            init_key, reset_key = jax.random.split(key)
            after = env.step(state, state.legal_action_mask.argmax())
            return env.auto_reset(after, reset_key, pool), (after, env.init(init_key))

        # JAX's key checker rejects any vmap of a scan over keys, so the scan is on the outside.
        pool, keys = env.pool(games), jax.random.split(jax.random.key(0), (5, len(games)))
        states, history = jax.lax.scan(jax.vmap(step), env.from_games(games), keys)
        return history, env.to_games(states).hidden_cards()

    with (
        jax.numpy_dtype_promotion("strict"),
        jax.numpy_rank_promotion("raise"),
        jax.checking_leaks(),
        jax.debug_key_reuse(True),
    ):
        strict = results()
    assert_same(strict, results())


def test_a_state_that_the_user_marks_as_truncated_stays_finished():
    env, games = Scorpion(), padded(Games.deal([0]))
    states = stepper(env)(env.from_games(games).replace(truncated=np.ones(ROWS, bool)), np.full(ROWS, DEAL))
    assert env.to_games(states) == games
    assert states.truncated.all() and not states.reward.any()


FIELDS = ("column", "row", "height", "hidden", "completed", "undealt")
VALUES = st.integers(-1, 9) | st.integers(-128, 127) | st.sampled_from([256, 259, 2**32, -(2**63)])


@functools.cache
def editable_states(rules):
    env = Scorpion(rules=rules)
    return env, jax.device_get(env.from_games(deals_and_endgames(0, rules)))


def with_position(state, **fields):
    return state.replace(position=dataclasses.replace(state.position, **fields))


@pytest.mark.parametrize("rules", [Rules(), Rules(lift_suits=False), TINY], ids=str)
@settings(max_examples=500)
@given(
    row=st.integers(0, ROWS - 1),
    swaps=st.lists(st.tuples(st.integers(0, 51), st.integers(0, 51)), max_size=2),
    edits=st.lists(st.tuples(st.sampled_from(FIELDS), st.integers(0, 51), VALUES), max_size=3),
)
def test_to_games_refuses_an_edited_state_unless_it_is_exactly_a_valid_game(rules, row, swaps, edits):
    env, states = editable_states(rules)
    state = jax.tree.map(lambda field: field[row], states)
    fields = {name: np.array(getattr(state.position, name), np.int64) for name in FIELDS}
    for (first, second), name in itertools.product(swaps, ("column", "row")):
        fields[name][[first, second]] = fields[name][[second, first]]
    for name, index, value in edits:
        fields[name].flat[index % fields[name].size] = value
    # Swapping cards within a new deal of the full deck always gives another valid deal.
    must_be_valid = not edits and ((row < 32 and rules.is_full_size) or not swaps)
    with contextlib.nullcontext() if must_be_valid else contextlib.suppress(PositionError):
        games = env.to_games(with_position(state, **fields))
        assert_is_valid_game(env, games, fields)


def assert_is_valid_game(env, games, fields):
    """Fail unless the text parser accepts the game, and the game has exactly these fields."""
    try:
        parsed = Games.of([Game.from_text(games[0].to_text(), rules=env.rules)])
    except PositionError as error:
        pytest.fail(f"to_games accepted an invalid position: {error}")
    assert parsed == games
    rebuilt = jax.device_get(env.from_games(padded(parsed)).position)
    assert_same({name: getattr(rebuilt, name)[0] for name in FIELDS}, fields)


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("hidden", lambda hidden: hidden - 1),
        ("hidden", lambda hidden: hidden + 7),
        ("hidden", lambda hidden: hidden + 0.5),
        ("height", lambda height: height[:1]),
        ("column", lambda column: column.astype(np.int32) + 256),
        ("row", lambda row: row.T),
        ("completed", np.logical_not),
        ("undealt", np.logical_not),
    ],
)
def test_to_games_refuses_a_damaged_field(name, edit):
    env, states = editable_states(Rules())
    with pytest.raises(PositionError, match="position"):
        env.to_games(with_position(states, **{name: edit(getattr(states.position, name))}))
