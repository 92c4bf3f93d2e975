"""Groups, copies, time order and the user's own folds hold in every split."""

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as ms
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from automl_ens import Family, TimeFolds
from automl_ens.problem.schemes import WithExtraRows
from tests.cases.helpers import prepared, quick
from tests.tables import mixed_table

GROUPS = np.random.default_rng(0).integers(40, size=300)
TIMES = np.random.default_rng(0).integers(60, size=300)
NEAREST = Family("knn", {"n_neighbors": 1})


def splits_of(X, y, **params):
    return prepared(X, y, **params).problem.goal.splits


def every_split(splits):
    """As rows of the table: the outer folds, the inner ones of encodings, and the meta-learner's."""
    rows = splits.validated()
    yield from splits.folds
    yield from ((rows[train], rows[valid]) for train, valid in splits.meta_folds(rows))
    for outer, _ in splits.folds:
        yield from ((outer[train], outer[valid]) for train, valid in splits.partition(outer).folds())


def is_partition(folds, rows):
    return sorted(np.concatenate([valid for _, valid in folds])) == list(range(rows))


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_automatic_folds_are_alike_in_size_and_in_target(task):
    X, y = mixed_table(task)
    folds = splits_of(X, np.sort(y)).folds
    assert is_partition(folds, 300)
    assert [len(valid) for _, valid in folds] == [60] * 5
    assert np.ptp([np.sort(y)[valid].mean() for _, valid in folds]) < 0.15 * y.std()


@pytest.mark.parametrize(
    "cv", [5, ms.GroupKFold(3), ms.StratifiedGroupKFold(3), ms.GroupShuffleSplit(1, random_state=0)], ids=str
)
def test_no_group_is_on_both_sides_of_any_split(cv):
    splits = splits_of(*mixed_table(), groups=[f"site {group}" for group in GROUPS], cv=cv)
    assert not any(set(GROUPS[train]) & set(GROUPS[valid]) for train, valid in every_split(splits))


def test_repeats_are_new_partitions_that_keep_the_groups():
    splits = splits_of(*mixed_table(), groups=GROUPS).repeated(3)
    assert len({tuple(valid) for _, valid in splits.folds}) == 15
    assert all(is_partition(splits.folds[at : at + 5], 300) for at in (0, 5, 10))
    assert not any(set(GROUPS[train]) & set(GROUPS[valid]) for train, valid in every_split(splits))


def test_fewer_groups_than_folds_give_a_fold_each():
    folds = splits_of(*mixed_table(), groups=GROUPS % 3).folds
    assert sorted(np.unique(GROUPS[valid] % 3).tolist() for _, valid in folds) == [[0], [1], [2]]


def patients(seed):
    """Each has a look and a level of their own, which say nothing about other patients."""
    random, who = np.random.default_rng(seed), np.arange(900) // 6
    X = random.normal(size=(150, 4))[who] + random.normal(0, 0.02, (900, 4))
    return X, random.normal(size=150)[who] + X[:, 0], who


def test_groups_make_the_score_that_of_new_groups():
    (X, y, who), (X_test, y_test, _) = patients(0), patients(1)
    flattered, honest = (quick(families=[NEAREST]).fit(X, y, groups=groups) for groups in (None, who))
    truth = root_mean_squared_error(y_test, honest.predict(X_test))
    assert flattered.cv_score_ < truth / 2
    assert honest.cv_score_ == pytest.approx(truth, rel=0.2)


def test_copies_share_a_fold_and_the_score_is_that_of_fresh_rows():
    (X, y), (X_test, y_test) = mixed_table(), mixed_table(rows=2_000, seed=1)
    source = np.random.default_rng(0).integers(300, size=1_200)
    copied = X.iloc[source].assign(id=np.arange(1_200))
    assert not any(set(source[a]) & set(source[b]) for a, b in every_split(splits_of(copied, y[source])))
    model = quick(families=[NEAREST], metric="roc_auc").fit(copied, y[source])
    assert model.cv_score_ == pytest.approx(roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]), abs=0.1)
    assert model.cv_score_ < 0.85


def test_copied_texts_share_a_fold():
    random = np.random.default_rng(0)
    texts = np.array([" ".join(random.choice(list("abcdefghijklmnop"), 6)) for _ in range(100)])
    source = np.arange(300) % 100
    splits = splits_of(pd.DataFrame({"text": texts[source]}), source % 2)
    assert not any(set(source[train]) & set(source[valid]) for train, valid in splits.folds)


def test_copies_tie_their_groups_together():
    X, y = mixed_table()
    source, groups = np.r_[np.arange(300), 0, 10, 20], np.r_[np.arange(300) // 3, 50, 60, 70]
    for train, valid in splits_of(X.iloc[source], y[source], groups=groups).folds:
        assert not set(source[train]) & set(source[valid])
        assert not set(groups[train]) & set(groups[valid])


def test_rows_that_are_equal_by_chance_are_not_copies():
    X = np.random.default_rng(0).integers(3, size=(300, 3))
    assert splits_of(X, mixed_table()[1]).units is None


@pytest.mark.parametrize(
    "written",
    [
        TIMES,
        TIMES.astype(str),
        pd.to_datetime(TIMES * 9, unit="D", utc=True),
        pd.to_datetime(TIMES * 9, unit="D").strftime("%d/%m/%Y"),
        pd.Categorical.from_codes(TIMES, [f"week {number}" for number in range(60)], ordered=True),
    ],
    ids=["numbers", "digits", "dates", "text", "ordered"],
)
def test_nothing_is_scored_on_rows_as_early_as_those_it_learned_from(written):
    X, y = mixed_table()
    splits = splits_of(X.assign(when=written), y, cv=TimeFolds("when", n_splits=4))
    assert len(splits.folds) == 4
    assert all(TIMES[train].max() < TIMES[valid].min() for train, valid in every_split(splits))


def test_time_folds_leave_out_the_earlier_rows_of_a_validated_group():
    X, y = mixed_table()
    groups = (TIMES + np.arange(300) % 4) // 4
    for train, valid in splits_of(X.assign(when=TIMES), y, groups=groups, cv=TimeFolds("when")).folds:
        assert TIMES[train].max() < TIMES[valid].min()
        assert not set(groups[train]) & set(groups[valid])


def test_a_time_series_splitter_puts_every_other_split_in_order_too():
    splits = splits_of(*mixed_table(), cv=ms.TimeSeriesSplit(3))
    assert all(train.max() < valid.min() for train, valid in every_split(splits))


def test_the_earliest_rows_are_never_validated_and_the_newest_are_learned():
    X, y = mixed_table("regression")
    newest = TIMES >= 55
    X, y = X.assign(when=TIMES), y + 500 * newest
    model = quick(families=["decision_tree"], cv=TimeFolds("when")).fit(X, y)
    validated = TIMES[model.folds_[0][0]].max() < TIMES
    for predictions in (model.oof_predictions_, *model.member_oof_.values()):
        np.testing.assert_array_equal(np.isfinite(predictions), validated)
        assert predictions[newest].mean() < 250
    (said,) = model.predict_members(X[newest]).values()
    assert said.mean() == pytest.approx(y[newest].mean(), rel=0.05)


@pytest.mark.parametrize(
    "cv",
    [
        ms.KFold(3),
        ms.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0),
        ms.ShuffleSplit(2, test_size=0.3, random_state=0),
        ms.PredefinedSplit(np.where(np.arange(300) % 3, -1, 0)),
        ms.TimeSeriesSplit(2, gap=5),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_a_users_splitter_gives_the_folds_and_the_out_of_fold_rows(cv):
    X, y = mixed_table()
    expected = list(cv.split(X, y))
    model = quick(cv=cv).fit(X, y)
    np.testing.assert_equal(model.folds_, expected)
    validated = np.flatnonzero(np.isfinite(model.oof_predictions_[:, 0]))
    assert set(validated) == set(np.concatenate([valid for _, valid in expected]))


def test_one_set_of_folds_serves_the_search_and_the_meta_learner():
    X, y = mixed_table()
    unseeded = ms.KFold(3, shuffle=True)
    for cv in (unseeded, unseeded.split(X), [(fold != GROUPS % 3, fold == GROUPS % 3) for fold in range(3)]):
        splits = splits_of(X, y, cv=cv)
        np.testing.assert_equal(splits.meta_folds(splits.validated()), list(splits.folds))


def test_out_of_fold_predictions_are_those_of_a_model_that_never_saw_the_row():
    X = np.random.default_rng(0).normal(size=(60, 1))
    y = np.random.default_rng(1).normal(size=60)
    model = quick(families=[Family("knn", {"n_neighbors": 1, "weights": "uniform"})]).fit(X, y)
    (said,) = model.member_oof_.values()
    for train, valid in model.folds_:
        np.testing.assert_allclose(
            said[valid], y[train[np.abs(X[valid] - X[train].T).argmin(axis=1)]], atol=1e-5
        )


def test_extra_rows_train_in_every_fold_unless_they_copy_a_validated_row():
    X, y = mixed_table()
    source = np.r_[np.arange(300), 0]
    splits = splits_of(X.iloc[source], y[source], cv=WithExtraRows(4, 51))
    assert is_partition(splits.folds, 250)
    for train, valid in splits.repeated(2).folds:
        assert set(range(250, 300)) <= set(train)
        assert (300 in train) == (0 not in valid)


def test_shuffled_labels_score_at_chance_with_a_many_valued_category():
    random, scores = np.random.default_rng(0), []
    for _ in range(4):
        X = pd.DataFrame(
            {"code": pd.Categorical(random.integers(100, size=300)), "x": random.normal(size=300)}
        )
        model = quick(families=["decision_tree", "lightgbm"], max_trials=4, metric="roc_auc")
        scores.append(model.fit(X, random.integers(2, size=300)).cv_score_)
    assert np.mean(scores) < 0.55


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"cv": 1}, "2 or more"),
        ({"cv": "5"}, "not a number of folds"),
        ({"cv": ms.KFold}, "not a number of folds"),
        ({"cv": ms.KFold(3), "groups": GROUPS}, "one group on both sides"),
        ({"cv": ms.GroupKFold(3)}, "groups"),
        ({"groups": np.zeros(300)}, "at least two groups"),
        ({"groups": [None, *GROUPS[1:]]}, "groups is missing at row 0"),
        ({"cv": [(range(200), range(150, 300))]}, "validates rows that it trains on"),
        ({"cv": [([0, 1], [300])]}, "positions below 300"),
        ({"cv": TimeFolds("aeg")}, "Did you mean 'age'"),
        ({"cv": TimeFolds("income")}, "'income' is missing at row"),
        ({"cv": TimeFolds("town")}, "'town' is read as dates .* holds 'town-"),
        ({"cv": TimeFolds("age"), "groups": GROUPS % 2}, "spans the whole period"),
    ],
)
def test_bad_schemes_are_refused(params, message):
    with pytest.raises(ValueError, match=message):
        prepared(*mixed_table(), **params)
