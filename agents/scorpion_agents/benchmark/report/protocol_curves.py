"""A protocol's records, as a table."""

from typing import Any

from scorpion_agents.tables import Table, share


def agent_label(record: dict[str, Any]) -> str:
    return str(record["agent"]) + (" (sees hidden cards)" if record.get("sees_hidden_cards") else "")


def by_curve(records: list[dict[str, Any]]) -> dict[tuple[str, str], list[dict[str, Any]]]:
    curves: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for record in records:
        curves.setdefault((agent_label(record), record["on"]), []).append(record)
    return curves


def _name(agent: str, on: str) -> str:
    return agent + ", on its training deals" * (on == "trained")


def curve_table(axis: str, records: list[dict[str, Any]]) -> Table:
    has_frames = any("frames" in record for record in records)
    cells = [
        [
            _name(*key),
            record["cell"],
            f"{record['winnable']:,} of {record['deals']:,}",
            *share(record["mean"], record["ci95"]),
            ", ".join(f"{100 * one:.1f}" for one in record["shares"]),
            *[f"{record['frames']:,}" if "frames" in record else "-"] * has_frames,
        ]
        for key, curve in by_curve(records).items()
        for record in curve
    ]
    headings = ["agent", axis, "winnable", "share won", "95% CI", "by seed"] + ["frames played"] * has_frames
    note = (
        "Student's t interval over the seeds, with the deals held fixed; Wilson's over the deals for one run."
    )
    return Table("protocol", f"Share of winnable deals, by {axis}", headings, cells, records, note)
