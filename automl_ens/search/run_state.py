"""run.json: what a search is about, and how far it has come."""

import json
import math
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from automl_ens.base import archive
from automl_ens.base.files import replacing

STATE_NAME = "run.json"


@dataclass(frozen=True)
class RunState:
    identity: dict[str, str]  # fingerprints of what must not change, by the name that a refusal uses
    spaces: dict[str, str]  # a fingerprint per family
    metric: str
    greater_is_better: bool
    time_budget: float | None
    max_trials: int | None
    seconds: float = 0.0
    evicted: list[int] = field(default_factory=list)
    concluded: bool = False  # the search ran its course, and the folder's model is its result
    version: int = archive.VERSION

    @classmethod
    def read(cls, folder: Path) -> "RunState | None":
        if not (path := folder / STATE_NAME).is_file():
            return None
        try:
            content = json.loads(path.read_bytes())
            version = int(content["version"])
            if version <= archive.VERSION:
                return cls(**content)
        except (ValueError, TypeError, KeyError) as error:
            raise ValueError(f"{path} is damaged, or not from automl-ens ({error!r}).") from error
        raise archive.too_new(folder, version)

    def write(self, folder: Path, *, sync: bool) -> None:
        with replacing(folder / STATE_NAME, sync=sync) as file:
            file.write(json.dumps(asdict(self)).encode())

    def difference(self, wanted: "RunState") -> str | None:
        """The first thing that keeps this search from going on as `wanted`."""
        differing = [
            name for name, value in self.identity.items() if wanted.identity.get(name, value) != value
        ]
        differing += [f"families ({name} is missing)" for name in self.spaces if name not in wanted.spaces]
        differing += [
            f"space of {name}" for name, value in self.spaces.items() if wanted.spaces.get(name) != value
        ]
        return next(iter(differing), None)

    def continued(self, wanted: "RunState") -> "RunState":
        if self.concluded and wanted.spaces == self.spaces and not wanted.allows_more_than(self):
            return self
        return replace(
            wanted, identity=self.identity | wanted.identity, seconds=self.seconds, evicted=self.evicted
        )

    def allows_more_than(self, other: "RunState") -> bool:
        limits = [(self.time_budget, other.time_budget), (self.max_trials, other.max_trials)]
        return any((ours or math.inf) > (theirs or math.inf) for ours, theirs in limits)
