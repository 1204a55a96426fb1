import dataclasses
import io
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from scorpion_env import Game, Replay, Rules, card_to_text


def cards_in(text):
    return set(re.findall(r"\b[2-9TJQKA][CDHS]\b", text))


def test_show_keeps_hidden_cards_hidden_unless_asked(run):
    assert cards_in(run("show", "0")[1]) == cards_in(Game.deal(0).view().to_text())
    assert len(cards_in(run("show", "0", "--show-hidden")[1])) == 52


def test_show_is_plain_in_a_pipe_and_coloured_on_a_terminal(run, monkeypatch):
    plain = run("show", "0")[1]
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm-256color")
    coloured = run("show", "0")[1]
    colours = {suit: set(re.findall(rf"\x1b\[([\d;]+)m .{suit} ", coloured)) for suit in "♠♥"}
    assert "\x1b" not in plain
    assert len(colours["♠"]) == len(colours["♥"]) == 1 and colours["♠"] != colours["♥"]
    assert (
        re.sub(r"\x1b\[[\d;]+m", "", coloured).translate(str.maketrans("♣♦♥♠", "CDHS")).split()
        == plain.split()
    )


def test_show_draws_a_view_as_it_draws_the_deal(run):
    Path("seen.txt").write_text(Game.deal(0).view().to_text())
    for arguments in (["0", "--out", "a.png"], ["seen.txt", "--out", "new/b.PNG"]):
        assert run("show", *arguments)[0] == 0
    run("show", "0", "--show-hidden", "--out", "open.png")
    assert Path("a.png").read_bytes() == Path("new/b.PNG").read_bytes() == Game.deal(0)._repr_png_()
    assert Path("open.png").read_bytes() != Path("a.png").read_bytes()


def test_replay_animates_from_the_start_to_the_end(run, win):
    replay = dataclasses.replace(win, actions=win.actions[:4])
    replay.save("game.json")
    assert run("replay", "game.json")[:2] == (0, "Wrote game.gif\n")
    with Image.open("game.gif") as gif:
        assert gif.n_frames == 1 + 3 * 4
        for frame, game in ((0, replay.start()), (gif.n_frames - 1, replay.end())):
            gif.seek(frame)
            drawn = np.array(Image.open(io.BytesIO(game._repr_png_())), int)
            assert (abs(np.array(gif.convert("RGB")) - drawn) > 64).mean() < 0.0005


def test_a_gif_keeps_hidden_cards_hidden_unless_asked(run):
    twin = Game.deal(0).view().sample(np.random.default_rng(1))
    Replay(deal=0).save("a.json")
    Replay(position=twin.to_text()).save("b.json")
    for flags, same in (([], True), (["--show-hidden"], False)):
        for name in ("a.json", "b.json"):
            run("replay", name, *flags)
        assert (Path("a.gif").read_bytes() == Path("b.gif").read_bytes()) == same


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("show 0 --out table.jpg", "ends in .png"),
        ("show seen.txt --show-hidden", "needs a full position"),
        ("show absent.txt", "cannot read"),
        ("replay short.json --out film.mp4", "ends in .gif"),
        ("replay misnamed.gif", "the replay itself"),
        ("replay seen.txt", "is a position"),
        ("replay long.json", "at most 500 moves"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(run, arguments, complaint):
    Path("seen.txt").write_text(Game.deal(0).view().to_text())
    for name in ("short.json", "misnamed.gif"):
        Replay(deal=0).save(name)
    column = "Reserve: AC 2C 3C\n" + " ".join(card_to_text(card) for card in range(3, 52)) + "\n:" * 6
    Replay(position=column, actions=["4C>2", "4C>1"] * 251, rules=Rules.named("wasp")).save("long.json")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    code, _, errors = run(*arguments.split())
    assert code == 2 and complaint in errors
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
