"""Where a run folder goes, and how a temporary one is kept after all."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from automl_ens.base.fingerprint import fingerprint
from automl_ens.fitting.identity import RAW_DATA
from automl_ens.fitting.settings import LONGEST_AUTOMATIC_BUDGET
from automl_ens.search.run_folder import DEFAULT_PARENT, holds_models
from automl_ens.search.run_state import RunState


@dataclass
class Place:
    path: Path
    lasting: bool  # or else it goes with the scratch folder

    @classmethod
    def choose(cls, run_dir: Path | None, state: RunState, scratch: Path) -> "Place":
        if run_dir is not None:
            return cls(run_dir, lasting=True)
        if (state.time_budget or 0) > LONGEST_AUTOMATIC_BUDGET:
            return cls(_named_folder(state, _parent(scratch)), lasting=True)
        return cls(scratch / "run", lasting=False)

    @property
    def kept(self) -> Path | None:
        return self.path if self.lasting else None

    def keep(self) -> None:
        """By renaming, which works on a full disk too."""
        if not self.lasting:
            self.path.chmod(0o700)
            self.path = self.path.rename(
                Path(tempfile.gettempdir(), f"automl-ens-run-{secrets.token_hex(4)}")
            )
            self.lasting = True

    @contextmanager
    def kept_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if not self.lasting and holds_models(self.path):
                self.keep()
                error.add_note(f"The finished trials are kept. To go on, pass run_dir={str(self.path)!r}.")
            raise


def _named_folder(wanted: RunState, parent: Path) -> Path:
    """Named after what a search may not change, and numbered where searches differ in their families."""
    name = fingerprint([value for key, value in wanted.identity.items() if key != RAW_DATA])
    states = {folder: RunState.read(folder) for folder in sorted(parent.glob(f"{name}-*"))}
    usable = {folder: state for folder, state in states.items() if state and not state.difference(wanted)}
    same = [folder for folder, state in usable.items() if state.spaces == wanted.spaces]
    # More families join an earlier search only if they get time there.
    extensible = [folder for folder, state in usable.items() if wanted.allows_more_than(state)]
    unused = (folder for number in count(1) if not states.get(folder := parent / f"{name}-{number}"))
    return next(chain(same, extensible, unused))


def _parent(scratch: Path) -> Path:
    if os.access(DEFAULT_PARENT if DEFAULT_PARENT.exists() else ".", os.W_OK):
        return DEFAULT_PARENT.resolve()
    # The temporary folder is shared, and a run folder that another user has prepared cannot be trusted.
    user = scratch.stat().st_uid
    parent = Path(tempfile.gettempdir(), f"{DEFAULT_PARENT}-{user}")
    parent.mkdir(mode=0o700, exist_ok=True)
    if parent.lstat().st_uid != user:
        raise ValueError(f"The working folder is not writable, and {parent} is not yours. Pass run_dir.")
    return parent
