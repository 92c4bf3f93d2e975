import numpy as np
import pytest

from automl_ens import AutoEnsemble
from automl_ens.learners import folds
from tests.tables import mixed_table


@pytest.mark.parametrize("family", ["lightgbm", "mlp", "linear", "gbdt"])
def test_a_fold_that_stops_on_a_sample_still_predicts_all_its_rows(family, monkeypatch):
    monkeypatch.setattr(folds, "_ROWS_WATCHED", 60)
    X, y = mixed_table("regression")
    model = AutoEnsemble(families=[family], max_trials=1, cv=2, verbose=0).fit(X, y)
    inner, (said,) = model._result.model, model.member_oof_.values()
    for (_, valid), fold in zip(model.folds_, inner.members[0].folds, strict=True):
        again = fold.predict(inner.views[fold.view].apply(inner.schema.transform(X.iloc[valid])))
        np.testing.assert_allclose(said[valid], inner.target.present(again), rtol=1e-5)
    assert model.cv_score_ < 0.8 * y.std()
