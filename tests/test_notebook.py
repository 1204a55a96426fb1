import re

import nbclient
import nbformat
import pytest

from tests.support import ROOT


@pytest.mark.slow
def test_the_tour_runs_and_finds_the_move_that_lost(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2
    assert re.search(r"deal \d+ was lost by move \d+", printed)
    assert int(re.search(r"mine: won (\d+) of 1,000", printed)[1]) > 400  # Random play wins about 180.
