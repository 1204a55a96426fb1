"""The table that `scorpion protocol` prints from a protocol's records."""

from typing import Any

from scorpion_agents.tables import Table, label, share


def by_curve(records: list[dict[str, Any]]) -> dict[tuple[str, str], list[dict[str, Any]]]:
    """Group the records by agent, and by whether they are on `unseen` or `trained` deals."""
    curves: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for record in records:
        curves.setdefault((label({"sees_hidden_cards": False} | record), record["on"]), []).append(record)
    return curves


def curve_name(agent: str, is_on_training_deals: bool) -> str:
    return f"{agent}, on its training deals" if is_on_training_deals else agent


def curve_table(axis: str, records: list[dict[str, Any]]) -> Table:
    headings = ["agent", axis, "winnable", "share won", "95% CI", "by seed", "frames played"]
    cells = [
        [
            curve_name(agent, on == "trained"),
            record["cell"],
            f"{record['winnable']:,} of {record['deals']:,}",
            *share(record["mean"], record["ci95"]),
            ", ".join(f"{100 * one:.1f}" for one in record["shares"]),
            f"{record['frames']:,}" if "frames" in record else "-",
        ]
        for (agent, on), curve in by_curve(records).items()
        for record in curve
    ]
    if not any("frames" in record for record in records):
        headings, cells = headings[:-1], [row[:-1] for row in cells]
    note = (
        "Student's t intervals over the seeds, with the deals held fixed; a single run has a Wilson "
        "interval. scorpion report gives intervals over both seeds and deals."
    )
    return Table("protocol", f"Share of winnable deals, by {axis}", headings, cells, records, note)
