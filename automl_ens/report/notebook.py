"""What a fitted model shows in a notebook."""

from automl_ens.model.file import Fitted
from automl_ens.model.tables import family_shares
from automl_ens.report.headline import Headline
from automl_ens.report.templating import render
from automl_ens.report.wording import ensemble_name


def summary_html(fitted: Fitted, title: str) -> str:
    return render(
        "notebook.html",
        title=title,
        task=fitted.model.target.task,
        findings=fitted.findings,
        headline=Headline.of(fitted),
        ensemble_name=ensemble_name(fitted),
        shares=family_shares(fitted),
    )
