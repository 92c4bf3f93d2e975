"""Finding a column whose name another file, or a flag, spells a little differently."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from automl_ens.base.errors import unknown_name


def match_names(wanted: Iterable[str], present: Collection[str]) -> dict[str, str]:
    """For each wanted name that is present, its spelling there. "sale price" finds "SalePrice"."""
    wanted = list(wanted)
    exact = set(wanted) & set(present)
    theirs = _by_letters(name for name in present if name not in exact)
    ours = _by_letters(name for name in wanted if name not in exact)
    loose = {
        names[0]: theirs[letters][0]
        for letters, names in ours.items()
        if len(names) == len(theirs.get(letters, ())) == 1
    }
    return {name: loose.get(name, name) for name in wanted if name in exact or name in loose}


def find_name(name: str, present: Collection[str], what: str) -> str:
    if found := match_names([name], present):
        return found[name]
    raise unknown_name(what, name, present)


def _by_letters(names: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        letters = re.sub(r"[\s_]|(?<=[^\W\d])[-.](?=[^\W\d])", "", unicodedata.normalize("NFKC", name))
        groups.setdefault(letters.casefold(), []).append(name)
    return groups
