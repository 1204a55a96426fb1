"""Runs the examples in the guides whose sections each need another library."""

import re
import shlex

from tests.support import ROOT

PAGES = ("docs/guides/libraries.md", "docs/guides/language-models.md", "docs/guides/jax.md")


def run_section(title, scorpion, deals=2):
    """Run the code blocks of the section with this title on a few deals, and return their variables."""
    page = "## end\n".join((ROOT / name).read_text() for name in PAGES)
    section = re.search(rf"^#+ {title}\n(.*?)(?=^##|\Z)", page, re.MULTILINE | re.DOTALL)[1]
    blocks = re.findall(r"^```(python|sh)\n(.*?)^```", section, re.MULTILINE | re.DOTALL)
    assert blocks
    names = {"__name__": "example"}
    for language, block in blocks:
        short = re.sub(r"(first[= ])\d+", rf"\g<1>{deals}", block).replace(
            "test-winnable", "validation-winnable"
        )
        if language == "python":
            exec(short, names)
        for line in re.findall("^scorpion (.*)", short, re.MULTILINE):
            outcome = scorpion(*shlex.split(line))
            assert outcome.code == 0, outcome.err
    return names
