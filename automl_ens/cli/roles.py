"""What each column of a competition is for: target, id, group, weight, time or feature."""

from dataclasses import dataclass

from automl_ens.cli.class_columns import match_classes
from automl_ens.cli.console import listed, say
from automl_ens.cli.ids import filled_columns, sample_ids, table_ids
from automl_ens.cli.names import match_names
from automl_ens.cli.request import Request
from automl_ens.cli.tables.reader import Table


@dataclass(frozen=True)
class Roles:
    """Columns go by their names in the training file, unless a comment says otherwise."""

    targets: list[str]
    ids: dict[str, str | None]  # column of the submission -> column of the test file, if it has one
    answers: list[str]  # the other columns of the sample submission
    features: list[str]
    types: dict[str, str]
    group: str | None
    weight: str | None
    time: str | None


def find_roles(train: Table, test: Table | None, sample: Table | None, request: Request) -> Roles:
    flags = {"--group": request.group, "--weight": request.weight, "--time-column": request.time_column}
    group, weight, time = (name and train.find(name, flag) for flag, name in flags.items())
    types = {train.find(name, "--type"): kind for name, kind in request.types.items()}
    given = list(dict.fromkeys(train.find(name, "--target") for name in request.targets))
    ids = _ids(train, test, sample, given, request)
    answers = [name for name in sample.names if name not in ids] if sample else []
    if sample and not answers:
        raise ValueError(f"{sample.source} has no column for predictions besides the id {listed(ids)}.")
    spoken_for = {group, weight, time, *match_names(ids, train.names).values()}
    targets = given or _find_targets(train, test, sample, answers, spoken_for)
    if clash := [name for name in targets if name in (group, weight, time)]:
        raise ValueError(
            f"{clash[0]!r} is the target, so it cannot be the group, the weight or the time too."
        )
    # A group is new in every validation fold, so it can teach nothing, unless the user says that it can.
    features = [
        name for name in train.names if name not in targets and (name in types or name not in (group, weight))
    ]
    if test:
        shared = match_names(features, test.names)
        if not shared:
            raise ValueError(
                f"{test.source} has none of the training columns. Its header is {listed(test.names)}."
            )
        if absent := [name for name in features if name not in shared]:
            say(f"Leaving out {listed(absent)}, which {test.source} lacks.")
            types |= dict.fromkeys(absent, "drop")
    if not features:
        raise ValueError(f"{train.source} has no column to learn from besides {listed(train.names)}.")
    return Roles(targets, ids, answers, features, types, group, weight, time)


def _ids(
    train: Table, test: Table | None, sample: Table | None, targets: list[str], request: Request
) -> dict[str, str | None]:
    if sample and test:
        return sample_ids(sample, test, train, targets, request.ids)
    table = test or train
    return {name: name for name in table_ids(table, request.ids) if not match_names([name], targets)}


def _find_targets(
    train: Table, test: Table | None, sample: Table | None, answers: list[str], spoken_for: set[str | None]
) -> list[str]:
    if test is None:
        raise ValueError(
            f"Name the target with --target, or pass --test. The columns are {listed(train.names)}."
        )
    free = [name for name in train.names if name not in spoken_for]
    in_test = match_names(free, test.names)
    filled = match_names(free, filled_columns(test))
    lacking = [name for name in free if name not in in_test] or [name for name in free if name not in filled]
    named = match_names(answers, free)
    if sample and len(named) == len(answers):
        return _announced(list(named.values()), f"as in {sample.source}")
    if sample and len(fitting := _with_class_columns(train, lacking or free, answers)) == 1:
        return _announced(fitting, f"whose classes are the columns of {sample.source}")
    if len(lacking) == 1:
        return _announced(lacking, f"the one column that {test.source} lacks")
    if lacking:
        raise ValueError(
            f"The target may be any of {listed(lacking)}, which {test.source} lacks. Pass --target."
        )
    raise ValueError(
        f"{test.source} has every column of {train.source}, so the target may be any of {listed(free)}. "
        "Pass --target."
    )


def _with_class_columns(train: Table, candidates: list[str], answers: list[str]) -> list[str]:
    labels = {name: list(train.text(name).unique()) for name in candidates}
    return [name for name in candidates if len(labels[name]) > 1 and match_classes(answers, labels[name])]


def _announced(targets: list[str], reason: str) -> list[str]:
    say(f"Target: {listed(targets)}, {reason} (--target changes this).")
    return targets
