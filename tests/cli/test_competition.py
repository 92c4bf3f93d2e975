"""What is decided from the files, before any training."""

import pandas as pd
import pytest

from automl_ens.cli.class_columns import match_classes
from automl_ens.cli.competition import read_competition
from automl_ens.cli.labels import positive_class
from automl_ens.cli.request import Request
from automl_ens.features.schema import read_schema
from tests.cli.targets import amount, labelled


def read(**flags):
    return read_competition(Request("train.csv", **{"test": "test.csv", "sample": "sample.csv", **flags}))


def question(**flags):
    [only] = read(**flags).questions
    return only


@pytest.mark.parametrize(
    ("target", "cells", "flags", "kind", "metric"),
    [
        (labelled(0, 1), [0, 1], {}, "labels", "accuracy"),
        (labelled(0, 1), [0, 1], {"metric": "AUC"}, "probabilities", "roc_auc"),
        (labelled(0, 1), [0], {}, "probabilities", "log_loss"),
        (labelled(0, 1), [0.5], {}, "probabilities", "log_loss"),
        (labelled(0, 1), [0.5], {"metric": "f1"}, "labels", "f1"),
        (labelled(0, 1), [0.5], {"write": "labels"}, "labels", "accuracy"),
        (labelled(0, 1), [0, 1], {"metric": "rmse"}, "values", "rmse"),
        (labelled(1, 2), [2], {}, "labels", "accuracy"),
        (labelled(False, True), [False], {}, "labels", "accuracy"),
        (labelled("e", "p"), ["e"], {}, "labels", "accuracy"),
        (labelled("No", "Yes"), [0], {}, "probabilities", "log_loss"),
        (labelled("a", "b", "c"), ["a"], {}, "labels", "accuracy"),
        (labelled("a", "b", "c"), ["a"], {"metric": "log_loss"}, "labels", "log_loss"),
        (labelled("a", "b", "c"), ["a"], {"metric": "map@2"}, "ranking", "map@2"),
        (labelled("a", "b", "c"), ["a b c"], {}, "ranking", "map@3"),
        (labelled(3, 4, 5), [4], {}, "labels", "accuracy"),
        (labelled(3, 4, 5), [4.2], {}, "values", "rmse"),
        (amount, [0], {}, "values", "rmse"),
        (amount, [0], {"metric": "rmsle"}, "values", "rmsle"),
    ],
)
def test_the_sample_and_the_metric_settle_what_is_written(competition, target, cells, flags, kind, metric):
    competition({"y": target}, {"y": cells})
    found = question(**flags)
    assert (found.answer.kind, found.metric) == (kind, metric)


def test_decisions_are_said_with_the_flag_that_changes_them(competition, capsys):
    competition({"y": labelled("No", "Yes"), "later": amount}, {"y": [0.5]})
    assert read().column_types == {"later": "drop"}
    said = capsys.readouterr().err
    assert "Target: 'y', as in sample.csv (--target changes this)" in said
    assert "Writing the probability of 'Yes', since the sample holds fractions (--write or --positive" in said
    assert "Leaving out 'later', which test.csv lacks" in said


def test_the_target_is_the_column_that_the_test_file_lacks_or_leaves_blank(competition, edit):
    competition({"y": amount}, {"Predicted": [0]})
    assert question().answer.columns.keys() == {"Predicted"}
    assert question(sample=None).answer.target == "y"
    edit("test.csv", lambda test: test.assign(y="?"))
    assert question(sample=None).answer.target == "y"


def test_a_test_file_that_has_the_answers_does_not_make_them_an_id(competition, edit):
    competition({"y": labelled(0, 1)}, {"y": [0, 1]})
    edit("test.csv", lambda test: test.assign(y=1))
    found = read()
    assert (found.layout.ids, list(found.training.X)) == ({"id": "id"}, ["id", "x", "colour"])


def test_an_ambiguous_target_lists_the_candidates(competition):
    competition({"y": amount, "z": labelled("a", "b")})
    with pytest.raises(ValueError, match=r"any of 'y', 'z', which test\.csv lacks\. Pass --target"):
        read(sample=None)


def test_class_columns_single_out_their_target(competition):
    competition(
        {"z": amount, "Status": labelled("C", "CL", "D")}, {f"Status_{c}": [0.3] for c in ("D", "C", "CL")}
    )
    assert question().answer.columns == {"Status_D": 2, "Status_C": 0, "Status_CL": 1}


@pytest.mark.parametrize(
    ("columns", "labels", "positions"),
    [
        (["b", "a"], ["a", "b"], [1, 0]),
        (["class11", "class1", "class2"], [1, 2, 11], [2, 0, 1]),
        (["p_not_A", "p_A"], ["A", "not_A"], [1, 0]),
        (["a", "A"], ["A", "a"], [1, 0]),
        (["y_1", "y_-1"], [-1, 1], [1, 0]),
        (["p_2", "p_1"], ["1.0", "2.0"], [1, 0]),
        (["very_good_prob", "bad_prob"], ["Bad", "Very Good"], [1, 0]),
        (["y_c", "y_a", "y_b"], ["a", "b"], [None, 0, 1]),
        (["first", "second"], ["a", "b"], None),
        (["y_a", "y_b"], ["a", "b", "c"], None),
    ],
)
def test_class_columns_match_by_name(columns, labels, positions):
    assert match_classes(columns, labels) == (positions and dict(zip(columns, positions, strict=True)))


@pytest.mark.parametrize(
    ("labels", "given", "target", "column", "positive"),
    [
        ([0, 1], None, "label_0", "label_0", 1),
        ([0, 1], "0.0", "y", "y", 0),
        (["Yes", "no"], None, "y", "y", "Yes"),
        (["No", "Yes"], None, "No_show", "No_show", "Yes"),
        (["churn", "not churn"], None, "y", "y", "churn"),
        (["fraud", "legit"], None, "isFraud", "isFraud", "fraud"),
        (["C", "D"], None, "Status", "Status_C", "C"),
        (["bad", "good"], None, "y", "y", "good"),
        (["bad", "good"], "BAD", "y", "y", "bad"),
    ],
)
def test_the_positive_class(labels, given, target, column, positive):
    assert labels[positive_class(labels, given, target, column)] == positive


def test_a_one_sided_metric_is_aimed_at_the_positive_class(competition):
    competition({"y": labelled("good", "bad")}, {"y": ["good"]})
    found = question(metric="f1", positive="bad")
    assert found.answer.labels == ["good", "bad"]
    assert found.y.tolist() == (pd.read_csv("train.csv").y == "bad").tolist()


@pytest.mark.parametrize(
    ("labels", "cells", "spelled"),
    [
        (("NA", "None"), ["NA"], ["NA", "None"]),
        (("01", "02", "03"), ["01"], ["01", "02", "03"]),
        (("1.0", "2.0", "10.0"), ["1"], ["1.0", "2.0", "10.0"]),
        (("0.0", "1.0"), ["0", "1"], ["0", "1"]),
        (("FALSE", "TRUE"), ["False", "True"], ["False", "True"]),
        (("No", "Yes"), [1, 0], ["0", "1"]),
    ],
)
def test_labels_keep_their_spelling_unless_the_sample_shows_another(competition, labels, cells, spelled):
    competition({"y": labelled(*labels)}, {"y": cells})
    assert question().answer.labels == spelled


def test_a_slip_of_letter_case_is_no_class_but_a_common_spelling_is(competition, edit, capsys):
    competition({"y": labelled("No", "Yes")}, {"y": ["No"]})
    edit("train.csv", lambda train: train.assign(y=["yes ", *train.y[1:]]))
    assert question().answer.labels == ["No", "Yes"]
    competition({"y": labelled("a", "A")}, {"y": ["a"]})
    assert question().answer.labels == ["A", "a"]
    assert "differ only in letter case" in capsys.readouterr().err


def test_a_missing_mark_among_numbers_is_a_label_only_when_the_user_says_so(competition):
    competition({"y": labelled("1", "2", "None")}, {"y": ["1"]})
    with pytest.raises(
        ValueError, match=r"train\.csv, line 6: the target 'y' is 'None'.* --type 'y=category'"
    ):
        read()
    assert question(types={"y": "category"}).answer.labels == ["1", "2", "None"]


def test_amounts_with_a_currency_are_a_regression(competition):
    competition({"y": lambda table: [f"${1000 + row:,}" for row in range(len(table))]}, {"y": [0]})
    assert question().y[:2].tolist() == [1000, 1001]


def test_one_hot_targets_are_one_model_and_others_get_one_each(competition):
    competition({"won_a": labelled(1, 0), "won_b": labelled(0, 1)}, {"won_b": [0.5], "won_a": [0.5]})
    assert question().answer.columns == {"won_b": 1, "won_a": 0}
    competition(
        {"a": labelled(1, 0, 1), "b": labelled(0, 1), "c": amount}, {"c": [0], "a": [0.5], "b": [0, 1]}
    )
    kinds = {found.answer.target: found.answer.kind for found in read().questions}
    assert kinds == {"a": "probabilities", "b": "labels", "c": "values"}


@pytest.mark.parametrize(
    "change",
    [
        lambda test: test,
        lambda test: test.rename(columns=str.upper).iloc[:, ::-1],
        lambda test: test.rename(columns={"id": "record"}),
        lambda test: test.assign(id=test.id + ".0"),
        lambda test: pd.concat([test.assign(id="x" + test.id), test]),
    ],
)
def test_rows_are_matched_by_id(competition, edit, change):
    withheld = competition({"y": amount}, {"y": [0]})
    edit("test.csv", change)
    submission = read().submission
    assert submission.ids["id"].tolist() == withheld.index[::-1].tolist()
    assert submission.X["x"].tolist() == withheld.x[::-1].tolist()


def test_an_id_of_two_columns(competition, edit):
    withheld = competition({"y": amount}, {"y": [0]})
    for name in ("train.csv", "test.csv", "sample.csv"):
        edit(name, lambda table: table.assign(shop=table.id.str[:2], id=table.id.str[2]))
    assert read().submission.X["x"].tolist() == withheld.x[::-1].tolist()


def test_without_an_id_in_the_test_file_rows_are_paired_in_order(competition, edit):
    withheld = competition({"y": amount}, {"y": [0]})
    edit("test.csv", lambda test: test.drop(columns="id"))
    submission = read().submission
    assert (submission.header, submission.X["x"].tolist()) == (["id", "y"], withheld.x.tolist())


def test_extra_rows_come_last_under_the_training_names_and_labels(competition):
    competition({"y": labelled("No", "Yes"), "w": lambda table: 2}, {"y": ["No"]})
    pd.DataFrame({"Y": ["YES", "no"], "X": ["1,5", "-2"], "other": 1}).to_csv(
        "extra.csv", sep=";", index=False
    )
    training = read(extra="extra.csv", weight="w").training
    assert training.extra_rows == 2
    assert training.X["x"].tolist()[120:] == [1.5, -2]
    assert training.targets["y"].tolist()[120:] == ["Yes", "No"]
    assert (training.weights.tolist(), list(training.X)) == ([2] * 122, ["id", "x", "colour"])


@pytest.mark.parametrize(
    ("in_train", "in_test", "days", "in_doubt"),
    [
        ("%Y-%m-%d", "%d/%m/%Y", 30, False),
        ("%d.%m.%Y", "%m/%d/%y", 30, False),
        ("%m/%d/%Y", "%d %b %Y", 30, False),
        ("%d/%m/%Y", "%d/%m/%Y", 10, True),
        ("%Y-%m-%d", "%d.%m.%Y", 10, True),
    ],
)
def test_the_test_file_may_spell_dates_its_own_way(
    competition, edit, capsys, in_train, in_test, days, in_doubt
):
    competition({"y": amount})
    later = pd.date_range("2024-03-01", periods=days).repeat(30 // days)
    edit(
        "train.csv",
        lambda train: train.assign(day=pd.date_range("2024-01-01", periods=120).strftime(in_train)),
    )
    edit("test.csv", lambda test: test.assign(day=later.strftime(in_test)))
    found = read(sample=None)
    schema, _ = read_schema(found.training.X[["day"]])
    seen, meant = (schema.transform(X).values for X in (found.submission.X, pd.DataFrame({"day": later})))
    assert seen.tolist() == meant.tolist()
    assert ("no value there settles the order" in capsys.readouterr().err) == in_doubt


def test_a_typo_among_numbers_is_named(competition, edit, capsys):
    competition({"y": amount}, {"y": [0]})
    edit("train.csv", lambda train: train.assign(x=["about 2", *train.x[1:]]))
    read()
    assert "Column 'x' holds mostly numbers, but also 'about 2'" in capsys.readouterr().err


def first_cell(column, cell):
    return lambda table: table.assign(**{column: [cell, *table[column][1:]]})


@pytest.mark.parametrize(
    ("name", "change", "flags", "cause"),
    [
        ("test.csv", first_cell("x", "tall"), {}, r"test\.csv: Column 'x' .* 'tall'"),
        ("test.csv", first_cell("id", "999"), {}, r"sample\.csv, line 31: the id '120' is not in test\.csv"),
        ("test.csv", first_cell("id", "121"), {}, r"test\.csv, line 3 repeats the id '121'"),
        ("test.csv", lambda test: test.drop(columns="id")[1:], {}, "30 rows and test.csv has 29"),
        ("test.csv", lambda test: test.add_prefix("my_"), {}, "has none of the training columns"),
        ("train.csv", first_cell("y", ""), {}, r"train\.csv, line 2: the target 'y' is blank"),
        ("train.csv", first_cell("y", "about 90"), {}, "line 2: the target 'y' is 'about 90'"),
        (
            "train.csv",
            first_cell("colour", ""),
            {"group": "colour"},
            "line 2: 'colour' is blank, and --group",
        ),
        ("train.csv", first_cell("x", "-1"), {"weight": "x"}, "line 2: the weight in 'x' is '-1'"),
        ("train.csv", lambda train: train, {"targets": ("yy",)}, "--target .* 'yy'. Did you mean 'y'"),
        ("train.csv", lambda train: train, {"weight": "y", "targets": ("y",)}, "'y' is the target"),
        ("train.csv", lambda train: train, {"types": {"x": "numbr"}}, "Did you mean 'number'"),
        ("train.csv", lambda train: train, {"metric": "rmsee"}, "Did you mean 'rmse'"),
        ("sample.csv", lambda sample: sample.assign(z=0), {}, "columns 'y', 'z', but a regression"),
        ("sample.csv", lambda sample: sample[["id"]], {}, "no column for predictions"),
    ],
)
def test_bad_input_is_refused_with_its_cause(competition, edit, name, change, flags, cause):
    competition({"y": amount}, {"y": [0]})
    edit(name, change)
    with pytest.raises(ValueError, match=cause):
        read(**flags)
