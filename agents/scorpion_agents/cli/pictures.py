"""The commands `show` and `replay`."""

import re
from pathlib import Path
from typing import Annotated

from typer import Option

from scorpion_agents.cli import options

ShowHiddenOption = Annotated[bool, Option("--show-hidden", help="Show the face-down cards too.")]

# Each pattern includes the spaces that `render.to_table` puts around a card.
_CARD_STYLES = {
    r" [2-9TJQKA][CS] ": "bold grey0 on grey100",
    r" [2-9TJQKA][DH] ": "bold red3 on grey100",
    r"<.[CS]>": "grey0 on light_steel_blue",
    r"<.[DH]>": "red3 on light_steel_blue",
}
_SUIT_SYMBOLS = str.maketrans("CDHS", "♣♦♥♠")


def show(
    game: options.GameArgument,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write a PNG file instead of printing.")] = None,
    show_hidden: ShowHiddenOption = False,
    rules: options.RulesOption = "scorpion",
) -> None:
    """Print a position in colour, or draw it as a PNG."""
    from scorpion_agents.cli.inputs import read_game, read_view
    from scorpion_env import Rules, render
    from scorpion_env._util.files import write_atomic

    position = (read_game if show_hidden else read_view)(game, Rules.from_text(rules))
    if out is None:
        _print_in_colour(render.to_table(position, show_hidden=show_hidden))
        return
    _require_suffix(out, ".png")
    write_atomic(out, render.to_png(position, show_hidden=show_hidden))
    print(f"Wrote {out}")


def replay(
    replay: options.ReplayArgument,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The GIF file. The default is the replay's name with .gif.")
    ] = None,
    show_hidden: ShowHiddenOption = False,
) -> None:
    """Animate a replay as a GIF."""
    from scorpion_env import InputError, Replay, render
    from scorpion_env._util.files import write_atomic

    game = Replay.load(replay)
    out = out or replay.with_suffix(".gif")
    _require_suffix(out, ".gif")
    if out.exists() and out.samefile(replay):
        raise InputError(f"{out} is the replay itself; name another file with --out")
    write_atomic(out, render.to_gif(game, show_hidden=show_hidden))
    print(f"Wrote {out}")


def _require_suffix(out: Path, suffix: str) -> None:
    from scorpion_env import InputError

    if out.suffix.lower() != suffix:
        raise InputError(f"--out needs a name that ends in {suffix}, not {out}")


def _print_in_colour(drawing: str) -> None:
    """Print a text drawing with coloured cards, or unchanged if the output does not support colour."""
    from rich.console import Console
    from rich.text import Text

    console = Console()
    if console.color_system is None or console.no_color:
        print(drawing, end="")
        return
    heading, *rows = drawing.splitlines()
    console.print(Text(heading), soft_wrap=True)
    for row in (f"{row} " for row in rows):
        text = Text(row if console.options.ascii_only else row.translate(_SUIT_SYMBOLS))
        text.highlight_regex(r" \?\? ", "grey100 on dodger_blue3")
        for pattern, style in _CARD_STYLES.items():
            for match in re.finditer(pattern, row):
                text.stylize(style, *match.span())
        console.print(text, soft_wrap=True)
