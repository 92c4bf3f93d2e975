"""`automl-ens report`."""

from pathlib import Path

from automl_ens.cli.columns import FeatureReader
from automl_ens.cli.console import say
from automl_ens.cli.runs import model_file, read_layout, searches
from automl_ens.cli.tables.reader import read_table
from automl_ens.cli.tables.source import Source
from automl_ens.cli.tables.writer import STDOUT, check_outputs
from automl_ens.model import file
from automl_ens.report.page import write_report
from automl_ens.search.run_folder import REPORT_NAME


def run_report(path: Path, test: Source | None, *, out: Path | None, allow_pickle: bool) -> None:
    if out == STDOUT:
        raise ValueError("The report is a file. Name one with --out, such as report.html.")
    places = searches(path, read_layout(path))
    pages = [_page(place, out, several=len(places) > 1) for place in places]
    for page in pages:
        check_outputs({"--out": page}, [*map(model_file, places), *([test.path] if test else [])])
    table = test and read_table(test)
    for place, page in zip(places, pages, strict=True):
        fitted = file.load(place, allow_pickle=allow_pickle)
        reader = FeatureReader([fitted.model.schema], every=fitted.model.needs_raw)
        write_report(fitted, page, reader.read(table) if table else None)
        say(f"Wrote the report to {page}.")


def _page(place: Path, out: Path | None, *, several: bool) -> Path:
    if out is None:
        return place / REPORT_NAME if place.is_dir() else place.with_suffix(".html")
    return out.with_stem(f"{out.stem}-{place.name}") if several else out
