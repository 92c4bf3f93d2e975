"""Small charts as inline SVG. Titles and legends are left to the page, where text can wrap."""

import io
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from automl_ens.base.machine import no_warnings
from automl_ens.report.wording import shortened

# Mid-tones, which show on a light page and on a dark one.
COLOURS = (
    *("#3b74e0", "#e8833a", "#22a884", "#d9536f", "#9268d8", "#c9a227"),
    *("#33a9cf", "#a9744f", "#d670bf", "#7fa83a", "#5f6fa8", "#c2452d"),
)
ACCENT, GREY = COLOURS[0], "#8a94a6"

_HEIGHT_INCHES, _WIDTH_INCHES = 3.0, 4.4
_LONGEST_LABEL = 32
_STYLE = {
    "svg.fonttype": "none",  # text stays text, and the browser finds a font for any script
    "text.parse_math": False,
    "font.size": 11,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.formatter.limits": (-3, 6),
    "grid.color": GREY,
    "grid.alpha": 0.22,
    "xtick.bottom": False,
    "ytick.left": False,
    "lines.linewidth": 1.8,
    "lines.markersize": 6.5,
    "lines.markeredgewidth": 0,
}
_style_lock = threading.Lock()  # matplotlib reads its settings from one place per process


@dataclass
class Chart:
    title: str
    note: str = ""
    legend: list[tuple[str, str]] = field(default_factory=list)  # pairs of a name and a colour
    svg: Markup = field(default_factory=Markup)


@contextmanager
def drawing(chart: Chart, x_label: str, y_label: str) -> Iterator[Axes]:
    """Axes whose picture goes into `chart`. The caller's own matplotlib settings neither apply nor change."""
    style = _STYLE | {"svg.hashsalt": ascii(chart.title)}
    # The warnings are about glyphs that matplotlib's font lacks, and it only measures with that font.
    with _style_lock, matplotlib.style.context(["default", style]), no_warnings():
        figure = Figure(figsize=(_WIDTH_INCHES, _HEIGHT_INCHES))
        # Fixed margins take half the time of a layout engine.
        axes = figure.add_axes((0.2, 0.17, 0.76, 0.77))
        for axis, label in ((axes.xaxis, x_label), (axes.yaxis, y_label)):
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
            axis.set_label_text(shortened(label, _LONGEST_LABEL))
        yield axes
        chart.svg = _as_svg(figure)


def use_log_scale(axes: Axes) -> None:
    """For the x axis, with plain numbers as its labels. Call it after plotting."""
    low, high = axes.dataLim.intervalx
    if low > 0 and high > 8 * low:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if high < 500 * low else (1,), numticks=7))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))


def use_percent(axis: Axis) -> None:
    axis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))


def draw_diagonal(axes: Axes, low: float, high: float) -> None:
    axes.plot([low, high], [low, high], color=GREY, linewidth=1, linestyle="--")


def _as_svg(figure: Figure) -> Markup:
    text = io.StringIO()
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(text, format="svg", transparent=True, metadata=no_metadata)
    svg = text.getvalue()
    # Every chart names its groups alike, and ids must be unique in a page.
    return Markup(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))
