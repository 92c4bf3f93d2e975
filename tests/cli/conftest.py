from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def competition():
    """Writes train.csv, test.csv and sample.csv, and returns the withheld rows by id.

    `targets` maps each target's name to a function of the table; `sample` maps each answer column to
    its placeholders, which are repeated. The sample lists the test rows backwards.
    """

    def write(targets, sample=None, *, ids="{:03}".format, id_name="id"):
        random = np.random.default_rng(0)
        table = pd.DataFrame(
            {
                id_name: [ids(row) for row in range(150)],
                "x": random.uniform(-3, 3, 150).round(2),
                "colour": random.choice(["red", "NA", "blue"], 150),
            }
        ).assign(**targets)
        train, test = table[:120], table[120:]
        train.to_csv("train.csv", index=False)
        test.drop(columns=list(targets)).to_csv("test.csv", index=False)
        answers = {name: np.resize(cells, len(test)) for name, cells in (sample or {}).items()}
        test[[id_name]][::-1].assign(**answers).to_csv("sample.csv", index=False)
        return test.set_index(id_name)

    return write


@pytest.fixture
def edit():
    """Rewrites a CSV file through a function of its cells."""

    def edit(name, change):
        change(pd.read_csv(name, dtype=str, na_filter=False)).to_csv(Path(name), index=False)

    return edit
