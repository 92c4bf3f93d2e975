import tempfile

import pytest

from tests.runs.support import Script


@pytest.fixture(autouse=True)
def temp(tmp_path_factory, monkeypatch):
    """The temporary folder, for this process and those that it starts."""
    folder = tmp_path_factory.mktemp("temp")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def script(tmp_path):
    """Starts Python on some code, and ends whatever is left of it after the test."""
    started = []

    def start(code, **options):
        started.append(Script(code, tmp_path / f"script_{len(started)}.py", **options))
        return started[-1]

    yield start
    for each in started:
        each.end()
