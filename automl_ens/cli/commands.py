"""The commands and their flags. Each imports its machinery when it runs, so that --help is instant."""

from pathlib import Path
from typing import Any

import click

from automl_ens import __version__
from automl_ens.cli.flags import DURATION, NAMES, PATH, TYPE, file_flags, jobs_flag, pickle_flag, write_flag
from automl_ens.cli.program import Program


@click.group(cls=Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="automl-ens", message="%(prog)s %(version)s")
def main() -> None:
    """AutoML for tables: from a competition's files to a submission.

    \b
    Examples:
      automl-ens fit train.csv --test test.csv --sample sample_submission.csv --time 10m
      automl-ens fit houses.xlsx --target price --run-dir runs/houses
      automl-ens status runs/houses
      automl-ens predict runs/houses new.csv --out prices.csv

    Tables may be CSV, TSV, Parquet or Excel files, also as .gz or .zip. Messages go to stderr. The exit
    code is 0 on success, 2 for bad input, 1 for other failures and 130 after Ctrl-C.
    """


@main.command()
@click.argument("train")
@click.option("--test", metavar="FILE", help="The rows to predict.")
@click.option(
    "--sample", metavar="FILE", help="A sample submission: fixes header, ids, order and kind of answer."
)
@click.option("--extra", metavar="FILE", help="More rows, which train in every fold and are never scored.")
@click.option("-o", "--out", type=PATH, help="The submission, or - for stdout.  [default: submission.csv]")
@click.option("--oof", type=PATH, help="Also write out-of-fold predictions, with ids and folds.")
@click.option("--run-dir", type=PATH, help="Where the search is kept.  [default: in automl-ens-runs/]")
@click.option(
    "--target", "targets", metavar="COLUMN", multiple=True, help="What to predict. May be repeated."
)
@click.option("--id", "ids", metavar="COLUMN", multiple=True, help="What names the rows. May be repeated.")
@click.option("--group", metavar="COLUMN", help="Keep the rows of each group in one fold.")
@click.option("--time-column", metavar="COLUMN", help="Validate on later rows than those learned from.")
@click.option("--weight", metavar="COLUMN", help="The weight of each row.")
@click.option(
    "--type",
    "types",
    type=TYPE,
    multiple=True,
    help="Read a column as number, category, text or date, or drop it.",
)
@click.option(
    "--task",
    type=click.Choice(["auto", "classification", "binary", "multiclass", "regression"], case_sensitive=False),
    default="auto",
    metavar="TASK",
    help="classification, binary, multiclass or regression.",
)
@click.option(
    "--metric", default="auto", metavar="NAME", help="Such as roc_auc, accuracy, rmse, rmsle or map@3."
)
@write_flag
@click.option("--positive", metavar="LABEL", help="Of two classes, the one whose probability is written.")
@click.option("-t", "--time", "--time-budget", "time", type=DURATION, help="Such as 90s, 10m or 8h, in all.")
@click.option(
    "--max-trials", type=click.IntRange(min=1), metavar="N", help="How many candidates to try, in all."
)
@click.option(
    "--folds", "--cv", "folds", type=click.IntRange(min=2), default=5, metavar="N", help="5 by default."
)
@click.option("--families", type=NAMES, multiple=True, help="Such as lightgbm,linear.  [default: all]")
@click.option(
    "--ensemble",
    type=click.Choice(["auto", "stack", "greedy", "mean", "best"], case_sensitive=False),
    default="auto",
    help="How the candidates are combined.",
)
@jobs_flag
@click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler to run the search on.")
@click.option(
    "--seed",
    "--random-state",
    "seed",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="0 by default.",
)
@file_flags
@click.option("-v", "--verbose", is_flag=True, help="Show each trial.")
@click.option("-q", "--quiet", is_flag=True, help="Show only warnings and errors.")
def fit(
    types: tuple[tuple[str, str], ...],
    families: tuple[list[str], ...],
    verbose: bool,
    quiet: bool,
    **flags: Any,
) -> None:
    """Search for a model of TRAIN, and write a submission.

    The target, the id and the kind of answer come from the files where they tell. The model and a report
    are kept in a run folder: the same command with more time goes on from there. Ctrl-C ends the search
    and still writes the submission.

    \b
    Examples:
      automl-ens fit train.csv --test test.csv --sample sample_submission.csv --metric roc_auc --time 10m
      automl-ens fit sales.parquet --target units --time-column date --type store=category --oof oof.csv
      automl-ens fit data.zip:train.csv --test data.zip:test.csv --out - > predictions.csv
    """
    from automl_ens.cli.fit import run_fit
    from automl_ens.cli.request import Request

    names = tuple(name for group in families for name in group)
    run_fit(Request(types=dict(types), families=names, verbose=0 if quiet else 1 + verbose, **flags))


@main.command()
@click.argument("model", type=PATH)
@click.argument("file")
@click.option("-o", "--out", type=PATH, default="-", help="Where to write.  [default: stdout]")
@click.option(
    "--id", "ids", metavar="COLUMN", multiple=True, help="A column to copy from FILE. May be repeated."
)
@write_flag
@jobs_flag
@file_flags
@pickle_flag
def predict(model: Path, file: str, encoding: str | None, decimal: str | None, **flags: Any) -> None:
    """Predict the rows of FILE, which may be larger than memory.

    MODEL is a run folder or a model file. A run folder also remembers the shape of its submission.

    \b
    Examples:
      automl-ens predict runs/churn customers.csv.gz --out scores.csv
      automl-ens predict churn.aens customers.parquet --id customer --write probabilities | head
    """
    from automl_ens.cli.predict import run_predict
    from automl_ens.cli.tables.source import Source

    run_predict(model, Source(file, encoding, decimal), **flags)


@main.command()
@click.argument("run", type=PATH)
def status(run: Path) -> None:
    """Show how a running or finished search is doing.

    \b
    Example:
      automl-ens status runs/churn
    """
    from automl_ens.cli.status import describe_run

    click.echo(describe_run(run))


@main.command()
@click.argument("run", type=PATH)
@click.option(
    "-o", "--out", type=PATH, help="The HTML file.  [default: in the run folder, or beside the model]"
)
@click.option("--test", metavar="FILE", help="Also check whether these rows differ from the training rows.")
@file_flags
@pickle_flag
def report(run: Path, test: str | None, encoding: str | None, decimal: str | None, **flags: Any) -> None:
    """Write the HTML report of a run folder or a model file.

    \b
    Example:
      automl-ens report runs/churn --out churn.html
    """
    from automl_ens.cli.reporting import run_report
    from automl_ens.cli.tables.source import Source

    run_report(run, Source(test, encoding, decimal) if test else None, **flags)
