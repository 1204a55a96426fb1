"""Choosing the format of a report's file. The command does this too, before it verifies any game."""

from pathlib import Path

from scorpion_agents._util.folders import refuse_stored
from scorpion_agents.tables import PICTURE_FORMATS, REPORT_FORMATS
from scorpion_env.errors import InputError, unknown


def file_format(out: Path, format: str | None, figure: str | None) -> str:
    """Return the format in which `Report.save` would write a file, or raise the error that it would raise."""
    style = format or REPORT_FORMATS.get(out.suffix.lower())
    if style is None:
        raise InputError(
            f"a report's file needs a name that ends in {', '.join(REPORT_FORMATS)}, or a format"
        )
    if style not in REPORT_FORMATS.values():
        raise unknown("format for a file", style, REPORT_FORMATS.values())
    if figure is not None and style not in PICTURE_FORMATS:
        raise InputError(f"a figure is saved as .pdf, .svg or .png, not as {style}")
    refuse_stored(out)
    return style
