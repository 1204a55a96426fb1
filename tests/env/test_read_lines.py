"""A long file is read a line at a time, however it was saved."""

import pytest

from scorpion_env import InputError
from scorpion_env._util.files import read_lines

ROW = "1000005,winnable,won,57,the policy raised nothing\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("rows", [1, 4000])
def test_a_late_accent_is_read(encoding, rows, tmp_path):
    lines = [*[ROW] * rows, "6,unwinnable,error,0,the café is closed\n", ROW]
    (path := tmp_path / "games.csv").write_text("".join(lines), encoding, newline="\r\n")
    assert list(read_lines(path)) == lines


@pytest.mark.parametrize("shift", range(3))
def test_a_character_across_a_power_of_two_is_read(shift, tmp_path):
    text = (ROW * 2000)[: 2**16 - 1 - shift] + "€ each\n" + ROW
    (path := tmp_path / "games.csv").write_text(text, "utf-8")
    assert "".join(read_lines(path)) == text


@pytest.mark.parametrize("damage", [b"\x81\xff\n", b"\0\0\0\n"])
def test_late_damage_is_refused(damage, tmp_path):
    (path := tmp_path / "games.csv").write_bytes(("café\n" + ROW * 4000).encode() + damage)
    with pytest.raises(InputError, match="save it as UTF-8"):
        list(read_lines(path))
