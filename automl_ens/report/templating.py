"""Filling the HTML templates. Every value is escaped, unless it is `Markup`."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from automl_ens.base.clock import format_duration
from automl_ens.model.tables import spread
from automl_ens.report import wording

_templates = Environment(
    loader=PackageLoader("automl_ens.report"),
    autoescape=True,
    undefined=StrictUndefined,
    lstrip_blocks=True,
)
_templates.filters |= {
    "number": wording.number,
    "counted": wording.counted,
    "shortened": wording.shortened,
    "setting": wording.setting,
    "spread": spread,
    "duration": format_duration,
    "percent": lambda share, digits=0: f"{share:.{digits}%}",
    "whole": lambda value: f"{value:,.0f}",
}


def render(template: str, **values: object) -> str:
    return _templates.get_template(template).render(values)
