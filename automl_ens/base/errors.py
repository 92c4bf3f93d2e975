"""The warning category, and the refusal of a misspelt name."""

import difflib
from collections.abc import Collection


class AutoEnsembleWarning(UserWarning):
    """The fit went through, but something about the data or the result deserves a look."""


def unknown_name(what: str, name: object, known: Collection[object]) -> ValueError:
    """The error for a name that is not among `known`, with the nearest right one."""
    names = {str(option).casefold(): option for option in known}
    if nearest := difflib.get_close_matches(str(name).casefold(), names, n=1, cutoff=0.5):
        return ValueError(f"Unknown {what} {name!r}. Did you mean {names[nearest[0]]!r}?")
    listed = ", ".join(map(str, list(known)[:30])) + (", ..." if len(known) > 30 else "")
    return ValueError(f"Unknown {what} {name!r}. Choose from: {listed}.")
