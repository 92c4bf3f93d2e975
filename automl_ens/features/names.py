"""Finding the training table's columns in another table."""

from collections.abc import Hashable

import numpy as np

Name = str | int
ABSENT = -1


def storable(name: Hashable) -> Name:
    return int(name) if isinstance(name, int | np.integer) else str(name)


def find_places(known: list[Name], given: list[Hashable]) -> list[int]:
    """Where each known column is among those given: by name, or by position if either side has no names."""
    if given == known:
        return list(range(len(known)))
    names = [storable(name) for name in given]
    if not _go_by_position(known, names):
        return _by_name(known, names)
    if len(names) != len(known):
        raise ValueError(
            f"X has {len(names)} features, but AutoEnsemble is expecting {len(known)} features as input. "
            "Columns without names are matched by position."
        )
    return list(range(len(known)))


def _go_by_position(known: list[Name], names: list[Name]) -> bool:
    if _are_unnamed(known):
        return _are_unnamed(names) or not {0, "0"} & set(names)
    return _are_unnamed(names) and not all(isinstance(name, int) for name in known)


def _are_unnamed(names: list[Name]) -> bool:
    return names == list(range(len(names)))


def _by_name(known: list[Name], names: list[Name]) -> list[int]:
    """A name that went through a file may come back as text, or with other case or spaces."""
    exact, taken = {name: place for place, name in enumerate(names)}, set(known)
    loose = {_loosely(name): place for name, place in exact.items() if name not in taken}
    as_text = {str(name): place for name, place in exact.items() if name not in taken}
    return [exact.get(name, as_text.get(str(name), loose.get(_loosely(name), ABSENT))) for name in known]


def _loosely(name: Name) -> str:
    return str(name).strip().casefold()
