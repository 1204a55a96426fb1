"""Write tables of results into the manual, each after its marker `<!-- table: NAME -->`."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from scorpion_env._util.files import write_atomic

ROOT = Path(__file__).parents[1]


def publish(
    name: str, headings: Sequence[str], rows: Iterable[Sequence[object]], *, trial: bool = False
) -> None:
    """Print a table, and replace the table after each marker of that name.

    Pass `trial=True` for a run at another size than the published one, to print the table and change no page.
    A page keeps the alignment of its columns if their number stays the same.
    """
    body = ""
    for row in rows:
        if len(row) != len(headings):
            raise ValueError(f"the table {name} has {len(headings)} columns, unlike the row {row}")
        body += line(row)
    usual_rule = "|---" + "|--:" * (len(headings) - 1) + "|\n"
    print(line(headings) + usual_rule + body, flush=True)
    if trial:
        return

    def replace(old: re.Match[str]) -> str:
        rule = old["rule"] if old["rule"] and old["rule"].count("|") == len(headings) + 1 else usual_rule
        return old["marker"] + line(headings) + rule + body

    texts = marked_pages(name)
    for page, text in texts.items():
        write_atomic(page, marked_table(name).sub(replace, text))


def published(name: str) -> list[list[str]]:
    """Return the rows of the table that currently follows the marker."""
    (table, *_) = marked_table(name).finditer("".join(marked_pages(name).values()))
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in table[0].splitlines()[3:]]


def marked_table(name: str) -> re.Pattern[str]:
    marker = f"<!-- table: {re.escape(name)} -->"
    return re.compile(rf"^(?P<marker>{marker}\n)(\|.*\n(?P<rule>\|.*\n)(\|.*\n?)*)?", re.MULTILINE)


def marked_pages(name: str) -> dict[Path, str]:
    texts = {page: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]}
    if found := {page: text for page, text in texts.items() if marked_table(name).search(text)}:
        return found
    raise LookupError(f"no page has the marker <!-- table: {name} -->")


def line(cells: Sequence[object]) -> str:
    return "|" + "".join(" |" if cell == "" else f" {cell} |" for cell in cells) + "\n"
