"""A language model's prompts and answers, in one file for each game or, without a folder, in memory."""

import json
from pathlib import Path
from typing import NamedTuple

from scorpion_env import InputError
from scorpion_env._util.files import parse_stored, read_text, write_atomic

FORMAT_VERSION = 1
MAX_TRANSCRIPT_BYTES = 256 * 1024**2


class Exchange(NamedTuple):
    """One prompt and its answer, as `Results.transcript` lists them.

    Attributes:
        prompt: What the model was asked.
        answer: What the model answered.
        failed_calls: The number of calls that raised an error before this answer came.
    """

    prompt: str
    answer: str
    failed_calls: int = 0


class Transcripts:
    def __init__(self, games_file: Path | None = None) -> None:
        self.folder = games_file and games_file.with_suffix(".transcripts").absolute()
        self._kept: dict[int, list[Exchange]] = {}

    @property
    def are_stored(self) -> bool:
        return self.folder is not None and self.folder.is_dir()

    def read(self, deal: int) -> list[Exchange]:
        """Return the deal's exchanges, or an empty list if the model has not answered for it."""
        if self.folder is None:
            return list(self._kept.get(deal, ()))
        if not (path := self.folder / f"{deal}.json").exists():
            return []
        stored = parse_stored(read_text(path, MAX_TRANSCRIPT_BYTES), str(path), FORMAT_VERSION)
        try:
            exchanges = [Exchange(*(one[key] for key in Exchange._fields)) for one in stored["exchanges"]]
        except (KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged: {type(error).__name__}: {error}") from None
        if any(tuple(map(type, one)) != (str, str, int) or one.failed_calls < 0 for one in exchanges):
            raise InputError(f"{path} is damaged: an exchange is a prompt, an answer and a count")
        return exchanges

    def write(self, deal: int, exchanges: list[Exchange]) -> None:
        if self.folder is None:
            self._kept[deal] = exchanges
        else:
            stored = {"format_version": FORMAT_VERSION, "exchanges": [one._asdict() for one in exchanges]}
            write_atomic(self.folder / f"{deal}.json", json.dumps(stored, indent=1) + "\n")

    def copy_to(self, other: "Transcripts", deals: list[int]) -> None:
        for deal in deals if self._kept or self.are_stored else ():
            if exchanges := self.read(deal):
                other.write(deal, exchanges)
