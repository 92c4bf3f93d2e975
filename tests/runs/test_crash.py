import subprocess
import sys

from tests.runs.support import ROOT, environment


def test_sigkill_at_random_moments_loses_nothing():
    command = [sys.executable, ROOT / "benchmarks/crash.py", "--kills", "4", "--trials", "24"]
    output = subprocess.check_output(command, env=environment(), text=True)
    counts = {name: int(count) for name, count in (line.split(": ") for line in output.splitlines())}
    assert counts.pop("searches")
    assert counts.pop("parents killed") + counts.pop("workers killed") == 4
    assert list(counts.values()) == [0] * 5, counts
