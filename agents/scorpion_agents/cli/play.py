"""The command `play`."""

from typing import Annotated

from typer import Option

from scorpion_agents.cli import options


def play(
    game: Annotated[str | None, options.GAME] = None,
    rules: Annotated[str | None, options.RULES] = None,
    port: Annotated[
        int | None,
        Option(min=0, max=65535, metavar="N", help="The port. The default is 8752, and 0 picks a free one."),
    ] = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="The address to listen on. 0.0.0.0 also serves other machines.")
    ] = "127.0.0.1",
    no_browser: Annotated[bool, Option("--no-browser", help="Print the address without opening it.")] = False,
) -> None:
    """Play Scorpion in the browser."""
    from scorpion_agents._util.extras import require

    require("play", "the browser game")
    from scorpion_agents.cli.inputs import names_deal, read_game
    from scorpion_agents.web.server import serve
    from scorpion_agents.web.starts import Opening
    from scorpion_env import Replay, Rules

    chosen = Rules() if rules is None else Rules.from_text(rules)
    if game is None:
        opening = Opening(None if rules is None else chosen)
    elif names_deal(game):
        opening = Opening(chosen, deal=Replay(deal=game, rules=chosen).deal)
    else:
        opening = Opening(chosen, position=read_game(game, chosen).to_text())
    serve(opening, host, port, open_browser=not no_browser)
