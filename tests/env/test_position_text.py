import contextlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scorpion_env import Game, InputError, PositionError, Replay, View
from tests.support import DEAL_0, LAST_MOVE

UNKNOWN = Game.deal(0).view().to_text

SPELLINGS = {
    "bom and crlf": "\ufeff" + DEAL_0.replace("\n", "\r\n"),
    "lower case": DEAL_0.lower(),
    "tens": DEAL_0.replace("T", "10"),
    "symbols": DEAL_0.translate(str.maketrans({"C": "♣", "D": "♦", "H": "♥\ufe0f", "S": "♠"})),
    "tabs": DEAL_0.replace(" ", "\t"),
    "commas": DEAL_0.replace(" ", ", "),
    "spreadsheet": re.sub(r"(\S+) ?", r'"\1";', DEAL_0) + ";;;\n",
    "no-break spaces": DEAL_0.replace(" ", "\xa0"),
    "no colons": DEAL_0.replace(":", ""),
    "blank lines and comments": "# mine\n\n" + DEAL_0.replace("\n", "  # AS\n\n"),
    "title": "Game 7: my best as yet\n" + DEAL_0,
    "numbered columns": "".join(f"{n or ''}{line}" for n, line in enumerate(DEAL_0.splitlines(True))),
    "reserve last": "".join(DEAL_0.splitlines(True)[1:]) + "Reserve: 2C TD 7S",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_position_reads_the_same_however_it_is_typed(spelling):
    assert Game.from_text(SPELLINGS[spelling]).to_text() == DEAL_0


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("9S", "9H", r"line 8: 9H appears twice"),
        (" 9S", "", "missing from the position: 9S"),
        (": TC 4S AS 7H 2H 7C QH\n", "", "7 columns, one a line, not 6"),
        ("9S\n", "9S\n:\n", "line 9: one column too many"),
        ("4S", "<4S>", "line 6: the face-down 4S lies on the face-up TC"),
        ("TS 3C JS KS", "<TS> <3C> <JS> <KS>", "line 2: KS ends its column"),
        ("JC", "1C", "line 8: '1C' is not a card"),
        ("2C TD 7S", "2C TD", "line 1: the reserve holds 3 cards"),
        ("<KC>", "??", "line 2: .* needs a full position"),
        (": TC", "4: TC", "line 6: this is column 5"),
        ("9S\n", "9S\n" + " " * 70_000, "at most 65,536"),
    ],
    ids=lambda value: value[:20],
)
def test_an_impossible_position_is_refused_with_the_cause(old, new, cause):
    with pytest.raises(PositionError, match=cause):
        Game.from_text(DEAL_0.replace(old, new))


def test_unknown_cards_make_a_view():
    assert View.from_text(UNKNOWN()) == View.from_text(DEAL_0) == Game.deal(0).view()
    with pytest.raises(PositionError, match=r"14 \?\? but 15 unnamed"):
        View.from_text(UNKNOWN().replace(": ?? ?? ?? TS", ": ?? ?? TS"))


def test_a_finished_run_in_a_text_is_lifted():
    assert Game.from_text(LAST_MOVE.replace("2H\n: AH", "2H AH\n:")).is_won


@st.composite
def mangled(draw, text):
    scraps = st.sampled_from(
        ["??", "<", ">", ":", "\n", "AS", "Reserve", ",", '"', "[", "{", "9" * 30, "null", "-"]
    )
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(scraps | st.text(max_size=3)) + text[start + draw(st.integers(0, 6)) :]
    return text


@settings(max_examples=1000)
@given(mangled(DEAL_0) | mangled(LAST_MOVE) | mangled(re.sub(r"<..>", "??", DEAL_0)))
def test_mangled_positions_are_refused_or_sound(text):
    with contextlib.suppress(PositionError):
        view = View.from_text(text)
        assert View.from_observation(view.observation()) == view


@settings(max_examples=500)
@given(mangled('{"format_version": 1, "rules": {"hidden_columns": 4}, "deal": 0, "moves": ["deal", "8S>7"]}'))
def test_mangled_replays_are_refused_or_sound(text):
    with contextlib.suppress(InputError):
        replay = Replay.from_json(text)
        assert Replay.from_json(replay.to_json()) == replay
