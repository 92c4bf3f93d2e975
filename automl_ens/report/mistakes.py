"""Where the out-of-fold predictions go wrong: by class, or by size."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import auc, roc_curve

from automl_ens.report.charts import ACCENT, COLOURS, GREY, Chart, draw_diagonal, drawing, use_percent
from automl_ens.report.held_out import HeldOut

_CLASSES_IN_THE_MATRIX, _CLASSES_WITH_A_CURVE = 30, 6
_ROWS_FOR_CURVES, _POINTS_OF_A_CURVE, _POINTS_OF_A_SCATTER = 200_000, 300, 1_000
_MOST_BINS, _ROWS_PER_BIN = 10, 30


@dataclass(frozen=True)
class ClassScore:
    label: str
    rows: float
    precision: float | None  # None if it was never predicted
    recall: float | None  # None if it was never validated


@dataclass(frozen=True)
class Confusion:
    """A row per true class and a column per predicted one."""

    labels: list[str]
    counts: np.ndarray
    merged: int  # how many rare classes share the last row and column

    @property
    def shares(self) -> np.ndarray:
        return self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1e-300)


def class_scores(held_out: HeldOut, labels: list[str]) -> list[ClassScore]:
    """In the classes' order if they are few, and otherwise the commonest first."""
    true, said = (np.bincount(x, held_out.weights, len(labels)) for x in (held_out.truth, held_out.labels))
    hits = np.bincount(held_out.truth, held_out.weights * (held_out.truth == held_out.labels), len(labels))
    scores = [
        ClassScore(label, rows, hit / predicted if predicted else None, hit / rows if rows else None)
        for label, rows, predicted, hit in zip(labels, true, said, hits, strict=True)
    ]
    return scores if len(scores) <= _CLASSES_IN_THE_MATRIX else sorted(scores, key=lambda s: -s.rows)


def confusion(held_out: HeldOut, labels: list[str]) -> Confusion:
    fits = len(labels) <= _CLASSES_IN_THE_MATRIX
    shown = np.arange(len(labels)) if fits else _commonest(held_out, _CLASSES_IN_THE_MATRIX - 1)
    names = [labels[at] for at in shown] + ([] if fits else ["the rest"])
    place = np.full(len(labels), len(shown))
    place[shown] = np.arange(len(shown))
    cells = np.bincount(
        place[held_out.truth] * len(names) + place[held_out.labels], held_out.weights, len(names) ** 2
    )
    return Confusion(names, cells.reshape(len(names), -1), len(labels) - len(shown))


def _commonest(held_out: HeldOut, count: int) -> np.ndarray:
    sizes = np.bincount(held_out.truth, held_out.weights, held_out.prediction.shape[1])
    return np.sort(np.argsort(-sizes, kind="stable")[:count])


def class_charts(held_out: HeldOut, labels: list[str]) -> list[Chart]:
    sample = held_out.sample(_ROWS_FOR_CURVES)
    return [_roc(sample, labels), _calibration(sample, labels)]


def _roc(held_out: HeldOut, labels: list[str]) -> Chart:
    classes = [1] if len(labels) == 2 else _commonest(held_out, _CLASSES_WITH_A_CURVE)
    chart = Chart("ROC curve")
    if len(labels) > 2:
        which = (
            "Each class" if len(classes) == len(labels) else f"Each of the {len(classes)} commonest classes"
        )
        chart.note = f"{which} against all others."
    with drawing(chart, "false positive rate", "true positive rate") as axes:
        draw_diagonal(axes, 0, 1)
        for at, colour in zip(classes, COLOURS, strict=False):
            if not 0 < (positive := held_out.truth == at).mean() < 1:
                continue
            false, true, _ = roc_curve(positive, held_out.prediction[:, at], sample_weight=held_out.weights)
            shown = np.unique(np.linspace(0, len(true) - 1, _POINTS_OF_A_CURVE).astype(int))
            axes.plot(false[shown], true[shown], color=colour)
            chart.legend.append((f"{labels[at]} (AUC {auc(false, true):.3f})", colour))
    return chart


def calibration_points(stated: np.ndarray, happened: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Per bin of about equally many rows: the mean probability stated, and how often it came true."""
    count = np.clip(len(stated) // _ROWS_PER_BIN, 2, _MOST_BINS)
    _, bins = np.unique(
        np.searchsorted(np.quantile(stated, np.arange(1, count) / count), stated), return_inverse=True
    )
    return np.array([np.bincount(bins, weights * x) / np.bincount(bins, weights) for x in (stated, happened)])


def _calibration(held_out: HeldOut, labels: list[str]) -> Chart:
    binary = len(labels) == 2
    classes = np.ones(len(held_out), int) if binary else held_out.prediction.argmax(axis=1)
    stated = held_out.prediction[np.arange(len(held_out)), classes]
    points = calibration_points(stated, held_out.truth == classes, held_out.weights)
    subject = f"class {labels[1]}" if binary else "each row's likeliest class"
    chart = Chart("Calibration", f"For {subject}. On the diagonal, a probability means what it says.")
    with drawing(chart, "predicted probability", "observed share") as axes:
        draw_diagonal(axes, 0, min(1, 1.1 * points.max()))
        axes.plot(*points, "o-", color=ACCENT, markersize=6)
        use_percent(axes.xaxis)
        use_percent(axes.yaxis)
    return chart


def residual_charts(held_out: HeldOut) -> list[Chart]:
    sample = held_out.sample(_POINTS_OF_A_SCATTER)
    note = f"A sample of {len(sample):,} rows." if len(sample) < len(held_out) else ""
    against_truth, against_error = Chart("Actual against predicted", note), Chart("Residuals", note)
    with drawing(against_truth, "predicted", "actual") as axes:
        axes.plot(sample.prediction, sample.truth, "o", color=ACCENT, alpha=0.4, markersize=4)
        draw_diagonal(axes, sample.prediction.min(), sample.prediction.max())
    with drawing(against_error, "predicted", "actual minus predicted") as axes:
        axes.plot(
            sample.prediction, sample.truth - sample.prediction, "o", color=ACCENT, alpha=0.4, markersize=4
        )
        axes.axhline(0, color=GREY, linewidth=1, linestyle="--")
    return [against_truth, against_error, _residual_histogram(held_out)]


def _residual_histogram(held_out: HeldOut) -> Chart:
    residuals = held_out.truth - held_out.prediction
    low, high = np.quantile(residuals, [0.005, 0.995])
    reach = max(-low, high) or 1.0
    shares, edges = np.histogram(residuals.clip(-reach, reach), 41, (-reach, reach), weights=held_out.weights)
    chart = Chart("Spread of the residuals", "The outermost bars include everything beyond them.")
    with drawing(chart, "actual minus predicted", "share of rows") as axes:
        axes.stairs(shares / shares.sum(), edges, fill=True, color=ACCENT, alpha=0.8)
        use_percent(axes.yaxis)
    return chart
