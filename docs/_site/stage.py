"""Copy the manual into build/docs, from which Zensical builds the site.

The copy has the same layout as the repository, so the same relative links work on the site and on GitHub.
A source file or a notebook that a page links to becomes a page too. Run this script in the repository's root.
"""

import os
import re
import shutil
from pathlib import Path

import nbformat

STAGE = Path("build/docs")
_LINK_TARGET = re.compile(r"(?<=\]\()(?!\w+:|#)[^)#\s]+")
_LANGUAGES = {".py": "python", ".toml": "toml", ".json": "json", ".cff": "yaml"}


def stage_manual() -> None:
    shutil.rmtree(STAGE, ignore_errors=True)
    shutil.copytree("docs", STAGE / "docs", ignore=shutil.ignore_patterns("*.md", "*.py", "__pycache__"))
    for path in [*Path().glob("*.md"), *Path("docs").rglob("*.md")]:
        _stage_page(path, path.read_text("utf-8"))


def _stage_page(path: Path, text: str) -> None:
    """Write a page, and a page for each file that it links to and that the site would otherwise lack."""

    def stage_target(link: re.Match[str]) -> str:
        target = Path(os.path.normpath(path.parent / link[0]))
        if not target.is_file():
            raise SystemExit(f"{path} links to {link[0]}, which is not a file")
        if target.suffix == ".md" or (STAGE / target).exists():
            return link[0]
        if target.suffix == ".ipynb":
            _stage_page(target.with_suffix(".md"), _notebook_page(target))
        else:
            _write(target.with_suffix(".md"), _source_page(target))
        return Path(link[0]).with_suffix(".md").as_posix()

    _write(path, _LINK_TARGET.sub(stage_target, text))


def _write(path: Path, text: str) -> None:
    (STAGE / path).parent.mkdir(parents=True, exist_ok=True)
    (STAGE / path).write_text(text, "utf-8")


def _source_page(path: Path) -> str:
    listing = _code_block(path.read_text("utf-8"), _LANGUAGES.get(path.suffix, "text"))
    return f"# {path.as_posix()}\n\n{listing}"


def _notebook_page(path: Path) -> str:
    blocks = []
    for cell in nbformat.read(path, as_version=4).cells:
        blocks.append(_code_block(cell.source, "python") if cell.cell_type == "code" else cell.source)
        for output in cell.get("outputs", []):
            shown = output.get("data") or {"text/plain": output.text}
            if "image/png" in shown:
                blocks.append(f"![The cell's picture](data:image/png;base64,{shown['image/png'].strip()})")
            else:
                blocks.append(
                    shown.get("text/markdown") or _code_block(shown["text/plain"], "{.text .output}")
                )
    return "\n\n".join(blocks)


def _code_block(text: str, language: str) -> str:
    return f"````{language}\n{text.rstrip()}\n````"


if __name__ == "__main__":
    stage_manual()
