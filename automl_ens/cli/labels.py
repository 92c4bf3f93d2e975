"""A target column's values, and the spellings of its labels."""

import math
import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from automl_ens.base.errors import unknown_name
from automl_ens.cli.class_columns import ends_with_class
from automl_ens.cli.console import say, warn
from automl_ens.cli.names import match_names
from automl_ens.cli.tables.numbers import is_text, number_columns
from automl_ens.cli.tables.reader import Table
from automl_ens.features.columns.numbers import is_code, number_of
from automl_ens.report.wording import counted

# With more distinct values than this, a column of mostly numbers holds amounts and not labels such as "3+".
_FEW_LABELS = 10
_STRAY_SHARE = 0.1
_NEGATION = re.compile(
    r"(n|f|no|not|non|none|false|neg|negative|absent|absence|normal)([\W_].*)?", re.IGNORECASE
)


def label_key(label: object) -> object:
    """Equal for the spellings of one label: "Yes" and "yes"; "1", "1.0" and "TRUE"."""
    text = str(label).strip()
    number = number_of(text)
    return text.casefold() if number is None or math.isnan(number) else number


def read_target(table: Table, values: pd.Series, *, verbatim: bool) -> pd.Series:
    """The target as numbers or as text labels. `verbatim` takes each spelling for a class."""
    name = str(values.name)
    if verbatim or is_text(values) or values.dtype.kind not in "biuf":
        values = table.text(name) if verbatim else values.astype("str").fillna("").str.strip()
        if verbatim or not _holds_amounts(table, values):
            values = values.mask(values == "")
        else:
            values = values.map(number_of).astype("float64")
    if len(gaps := values.index[values.isna() | values.isin([math.inf, -math.inf])]):
        cell = table.text(name)[gaps[0]]
        remedy = f", or pass --type '{name}=category' if it is a label" if cell else ""
        raise ValueError(
            f"{table.place(gaps[0])}: the target {name!r} is {repr(cell) if cell else 'blank'} "
            f"({counted(len(gaps), 'row')} without a usable value). Correct or remove such rows{remedy}."
        )
    return _one_letter_case(values) if is_text(values) and not verbatim else values


def spellings(classes: Sequence[Any], y: pd.Series, cells: pd.Series) -> list[Any]:
    """For each class, the commonest way in which the file writes it."""
    pairs = pd.DataFrame({"y": y, "cell": cells if is_text(cells) else y}).value_counts().index.tolist()
    commonest = dict(reversed(pairs))
    return [commonest[value] for value in classes]


def positive_class(labels: Sequence[Any], given: str | None, target: str, column: str) -> int:
    """Which of two classes a lone probability in `column` is about. Without any sign, the second."""
    if given is not None:
        for same in (str, label_key):
            if same(given) in (keys := [same(label) for label in labels]):
                return keys.index(same(given))
        raise unknown_name("label for --positive:", given, [str(label) for label in labels])
    # A target called "label_0" says nothing about the class 0, but one called "is_fraud" does about "fraud".
    renamed = not match_names([column], [target])
    signs = [
        [renamed and ends_with_class(column, label) for label in labels],
        [not _NEGATION.fullmatch(str(label).strip()) for label in labels],
        [isinstance(label_key(label), str) and ends_with_class(target, label) for label in labels],
    ]
    return next((sign.index(True) for sign in signs if sum(sign) == 1), 1)


def _holds_amounts(table: Table, values: pd.Series) -> bool:
    distinct = values.unique()
    name = str(values.name)
    return (
        len(distinct) > _FEW_LABELS
        and not any(map(is_code, distinct))
        and bool(number_columns(table.select([name])))
    )


def _one_letter_case(labels: pd.Series) -> pd.Series:
    """A rare "yes" among many "Yes" is a slip. A common one may be a class of its own, like the letter a."""
    counts, slips, rivals = labels.value_counts(), {}, []
    usual: dict[str, str] = {}
    for label, count in counts.items():
        first = usual.setdefault(label.casefold(), label)
        if count <= _STRAY_SHARE * counts[first]:
            slips[label] = first
            say(f"Reading the label {label!r} ({counted(count, 'row')}) as {first!r}.")
        elif first != label:
            rivals.append((first, label))
    if rivals:
        warn(
            f"The labels {rivals[0][0]!r} and {rivals[0][1]!r} differ only in letter case and "
            "are kept as two classes. If they are one, spell them alike."
        )
    return labels.replace(slips)
