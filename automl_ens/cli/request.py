"""The flags of `fit`, as they were given."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Request:
    train: str
    test: str | None = None
    sample: str | None = None
    extra: str | None = None
    encoding: str | None = None
    decimal: str | None = None

    targets: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    group: str | None = None
    time_column: str | None = None
    weight: str | None = None
    types: dict[str, str] = field(default_factory=dict)

    task: str = "auto"
    metric: str = "auto"
    write: str | None = None
    positive: str | None = None

    time: float | None = None
    max_trials: int | None = None
    folds: int = 5
    families: tuple[str, ...] = ()
    ensemble: str = "auto"
    jobs: int = -1
    cluster: str | None = None
    seed: int = 0

    out: Path | None = None
    oof: Path | None = None
    run_dir: Path | None = None
    verbose: int = 1
