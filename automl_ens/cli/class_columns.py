"""Matching a sample submission's columns to classes, by name and never by position."""

import re
from collections.abc import Callable, Sequence

_WHOLE_FLOAT = re.compile(r"(?<=\d)\.0+$")


def match_classes(columns: Sequence[str], labels: Sequence[object]) -> dict[str, int | None] | None:
    """The position in `labels` of each column's class, or None unless every class has a column.

    All columns follow one pattern: "C", "Status_C" or "C_probability". A column that fits the pattern
    may be for a class that the training rows lack.
    """
    if len(columns) < len(labels):
        return None
    simplifiers: list[Callable[[str], str]] = [str, _simplified]
    for simplify in simplifiers:
        names, classes = [simplify(name) for name in columns], [simplify(str(label)) for label in labels]
        for before, after in _patterns(names, classes[0]):
            position = {before + label + after: at for at, label in enumerate(classes)}
            fits = all(name.startswith(before) and name.endswith(after) for name in names)
            if fits and len(position) == len(labels) and position.keys() <= set(names):
                return {column: position.get(name) for column, name in zip(columns, names, strict=True)}
    return None


def ends_with_class(column: str, label: object) -> bool:
    """Whether a lone probability column, such as "isFraud" or "Status_C", is named after this class."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column)
    return any(f"_{_simplified(name)}".endswith(f"_{_simplified(str(label))}") for name in (column, words))


def _patterns(names: list[str], label: str) -> list[tuple[str, str]]:
    """What stands before and after `label` wherever it occurs in a name, shortest first."""
    found = {
        (name[:at], name[at + len(label) :])
        for name in names
        for at in range(len(name))
        if name.startswith(label, at)
    }
    return sorted(found, key=lambda pattern: (len(pattern[0] + pattern[1]), pattern))


def _simplified(name: str) -> str:
    return re.sub(r"[\s_]+|(?<=\w)-", "_", _WHOLE_FLOAT.sub("", name.strip().casefold()))
