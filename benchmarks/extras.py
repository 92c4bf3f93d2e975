"""Figures that only we have, taken in the arena from the model that has just raced."""

import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any


def extras(model: Any, X: Any, y: Any, X_test: Any, error_of: Callable[[Any], float]) -> dict[str, float]:
    import joblib

    def predict(some: Any) -> Any:
        return (some.predict if model.task_ == "regression" else some.predict_proba)(X_test)

    def seconds(some: Any) -> float:
        return min(timeit.repeat(lambda: predict(some), number=1, repeat=2))

    def size(some: Any) -> int:
        with tempfile.TemporaryDirectory() as folder:
            some.save(path := Path(folder, "model.aens"))
            return path.stat().st_size

    compact = model.compact(X, y)
    return {
        "cv_error": 1 - model.cv_score_ if model.task_ == "binary" else model.cv_score_,
        "training_s_per_core": round(model.leaderboard_.seconds.sum() / joblib.cpu_count(), 2),
        "bytes": size(model),
        "compact_bytes": size(compact),
        "compact_error": error_of(predict(compact)),
        "compact_speedup": round(seconds(model) / seconds(compact), 2),
    }
