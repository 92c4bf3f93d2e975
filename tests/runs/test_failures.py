"""When the disk or the final stacking fails, the finished trials are still there."""

import re
import resource
from contextlib import contextmanager

import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import Ridge

from automl_ens import AutoEnsemble
from automl_ens.search.run_folder import read_status
from tests.runs.support import X, cheap, y


@contextmanager
def files_limited_to(size):
    """As on a full disk, the system writes what fits and then fails."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def folder_named_in(error):
    return re.search(r"run_dir='(.+)'", "".join(error.value.__notes__))[1]


def test_a_full_disk_leaves_the_earlier_trials_and_model_whole(tmp_path):
    earlier = cheap(run_dir=tmp_path, max_trials=3).fit(X, y)
    with files_limited_to(2_000), pytest.raises(OSError, match=r"Cannot write .*3\.models"):
        cheap(run_dir=tmp_path, max_trials=5).fit(X, y)
    assert len(read_status(tmp_path).trials) == 3
    assert_array_equal(AutoEnsemble.load(tmp_path).predict(X), earlier.predict(X))
    assert not list(tmp_path.rglob("*.partial"))


def test_a_temporary_run_whose_disk_fills_is_kept_and_resumes():
    model = cheap(families=["linear"], max_trials=18)
    with files_limited_to(16_000), pytest.raises(OSError, match=r"Cannot write .*journal") as error:
        model.fit(X, y)
    assert 0 < len(read_status(folder_named_in(error)).trials) < 18
    unbroken = model.fit(X, y).predict(X)
    assert_array_equal(model.set_params(run_dir=folder_named_in(error)).fit(X, y).predict(X), unbroken)


def test_a_temporary_run_whose_stacking_fails_is_kept():
    with pytest.raises(ValueError, match="alpha") as error:
        cheap(ensemble=Ridge(alpha=-1)).fit(X, y)
    assert len(read_status(folder_named_in(error)).trials) == 3


def test_a_snapshot_that_fails_does_not_end_the_search(tmp_path):
    with pytest.raises(ValueError, match="alpha"):
        cheap(ensemble=Ridge(alpha=-1), run_dir=tmp_path).fit(X, y)
    assert len(read_status(tmp_path).trials) == 3


def test_a_failed_save_leaves_the_earlier_file(tmp_path):
    model, path = cheap().fit(X, y), tmp_path / "model.aens"
    path.write_text("earlier")
    with files_limited_to(500), pytest.raises(OSError, match=r"Cannot write .*model\.aens"):
        model.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
