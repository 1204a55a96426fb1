import json
import os
import signal
import sys
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from scorpion_agents.cli import main
from tests.support import ROOT

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--installed", action="store_true", help="also build, install and test the package")


def pytest_ignore_collect(collection_path, config):
    return True if collection_path.name == "installed" and not config.getoption("--installed") else None


@pytest.fixture(autouse=True, scope="session")
def private_environment(tmp_path_factory):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts by ignoring Ctrl-C
    os.environ["SDL_VIDEODRIVER"] = "dummy"
    os.environ["SCORPION_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def reference_data():
    """Games and verdicts from other programs. They are not part of the project."""
    folder = ROOT / os.environ.get("SCORPION_REFERENCE", "../shared/reference")
    if not folder.is_dir():
        pytest.skip("the third-party reference data is absent; set SCORPION_REFERENCE to its folder")
    return folder


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    def refuses(self, cause):
        return self.code == 2 and not self.out and cause in self.err and "Traceback" not in self.err


@pytest.fixture
def scorpion(capsys, tmp_path, monkeypatch):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    yield run
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
