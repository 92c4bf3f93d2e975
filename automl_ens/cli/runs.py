"""The command's run folder. For one target it is the search's own; for several it holds one search each."""

import json
import os
import re
from dataclasses import asdict
from pathlib import Path

from automl_ens.base.files import replacing
from automl_ens.cli.layout import Layout
from automl_ens.model.file import MODEL_NAME

LAYOUT_NAME = "submission.json"
_LONGEST_NAME_PART = 40


def searches(run: Path, layout: Layout | None) -> list[Path]:
    """Where each target's model is."""
    if layout is None or len(layout.answers) == 1:
        return [run]
    return [run / f"{number}-{slug(answer.target)}" for number, answer in enumerate(layout.answers, start=1)]


def slug(name: str) -> str:
    """As much of a name as any file system takes."""
    return re.sub(r"\W+", "_", name).strip("_")[:_LONGEST_NAME_PART]


def model_file(path: Path) -> Path:
    return path / MODEL_NAME if path.is_dir() else path


def read_layout(path: Path) -> Layout | None:
    """Of a run folder or the model file in it. A model from elsewhere has none."""
    if not path.exists():
        raise ValueError(f"There is no run folder or model file {path}.")
    file = (path.parent if path.name == MODEL_NAME else path) / LAYOUT_NAME
    if not file.is_file():
        return None
    try:
        return Layout.from_plain(json.loads(file.read_bytes()))
    except (ValueError, TypeError, KeyError) as error:
        raise ValueError(f"{file} is damaged ({error!r}). Run fit again, which writes it anew.") from error


def write_layout(run: Path, layout: Layout) -> None:
    with replacing(run / LAYOUT_NAME) as file:
        file.write(json.dumps(asdict(layout), indent=2).encode())


def claim(run: Path, layout: Layout) -> None:
    """Make the parent of several searches. Each search guards its own folder."""
    if (run / LAYOUT_NAME).exists():
        if searches(run, read_layout(run)) != searches(run, layout):
            raise ValueError(f"{run} holds a search for other targets. Choose another --run-dir.")
        return
    try:
        run.mkdir(parents=True, exist_ok=True)
        if theirs := os.listdir(run):
            raise ValueError(f"{run} holds other files, such as {min(theirs)!r}. Choose another --run-dir.")
        write_layout(run, layout)
    except OSError as error:
        raise ValueError(
            f"Cannot make the run folder {run}: {error.strerror}. Choose another --run-dir."
        ) from error
