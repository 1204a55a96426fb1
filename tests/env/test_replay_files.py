"""One reader takes a replay however it was saved, and says what any other file is."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scorpion_env import Game, InputError, Replay
from tests.support import ROOT

GAME = Replay(deal=0, actions=["deal"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_replay_opens_in_any_encoding(encoding):
    assert Replay.from_bytes(GAME.to_json().encode(encoding)) == GAME


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (b" \r\n", "is empty"),
        (b"GIF89a", "is a picture"),
        (b"\0\1\2\xff" * 999, "is not text"),
        (b"Dear colleague,", "is not a replay"),
        (Game.deal(0).to_text().encode("utf-16"), "is a position"),
        (Game.deal(0).view().to_text().encode(), "is a position"),
        ("results-v1/results.json", "is a benchmark's settings"),
        ("results-v2/1-mine.csv", "is a benchmark's table of games"),
        ("run-v1/run.json", "is JSON, but not a replay"),
        ("census-v1/results.json", "is JSON, but not a replay"),
        (GAME.to_json()[:17].encode(), "cut short: it is not valid JSON at line 1, column 18"),
        (b"// mine\n" + GAME.to_json().encode(), "not valid JSON at line 1, column 1"),
        (b'{"format_version": 9, "game": []}', "upgrade scorpion-env"),
        (b'{"format_version": 1, "deal": 0, "moves": ["deal", "deal"]}', "move 2, deal"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_file_is_refused_in_the_same_words_by_both_doors(tmp_path, source, words):
    content = source if isinstance(source, bytes) else (ROOT / "tests/samples" / source).read_bytes()
    (path := tmp_path / "mine.json").write_bytes(content)
    with pytest.raises(InputError, match=words) as loaded:
        Replay.load(path)
    with pytest.raises(InputError) as read:
        Replay.from_bytes(content, name=str(path))
    assert str(loaded.value) == str(read.value)


@given(st.integers(0, 150), st.binary(max_size=8))
def test_damaged_bytes_are_refused_or_sound(place, noise):
    content = GAME.to_json().encode()
    with contextlib.suppress(InputError):
        replay = Replay.from_bytes(content[:place] + noise + content[place + 1 :])
        assert Replay.from_json(replay.to_json()) == replay
