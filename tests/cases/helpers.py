"""Fits that take a fraction of a second, and tables as learners get them."""

import numpy as np
import pandas as pd

from automl_ens import AutoEnsemble
from automl_ens.features.schema import read_schema
from automl_ens.fitting.preparing import Inputs, prepare
from automl_ens.fitting.settings import Settings
from automl_ens.problem.problem import settle_task

QUICK = {"max_trials": 1, "families": ["linear"], "cv": 3, "n_jobs": 1, "verbose": 0}


def quick(kind=AutoEnsemble, **params):
    return kind(**QUICK | params)


def prepared(X, y, sample_weight=None, groups=None, **params):
    """All that `fit` settles before it trains."""
    settings = Settings.checked(AutoEnsemble(**params).get_params(deep=False), "auto")
    inputs = Inputs.checked(X, y, sample_weight, groups)
    target, metric = settle_task(inputs.y, inputs.weights, settings.task, settings.metric)
    return prepare(inputs, target, metric, settings, raw=False)


def read_column(values, name="x", y=None, kind=None):
    """The schema and the features of one column, beside one that is dropped."""
    frame = pd.DataFrame({name: values}).assign(other=0)
    schema, table = read_schema(frame, kind and {name: kind}, y)
    return schema, table.values


def kind_of(values, name="x", y=None):
    return read_column(values, name, y)[0].columns[0].reading.kind


def features_of(schema, values, name="x"):
    return schema.transform(pd.DataFrame({name: values})).values


def assert_same_in_any_batch(schema, frame):
    """Rows alone and in pairs take the quick path; the frame, repeated, takes the other."""
    batch = schema.transform(pd.concat([frame] * 9)).values[: len(frame)]
    for size in (1, 2):
        parts = [schema.transform(frame.iloc[at : at + size]).values for at in range(0, len(frame), size)]
        np.testing.assert_array_equal(np.vstack(parts).view(np.uint32), batch.view(np.uint32))
    return batch
