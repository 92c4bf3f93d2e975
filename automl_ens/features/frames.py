"""Getting cells out of a frame. pandas is slow to hand out a column, so two ways serve two sizes."""

import numpy as np
import pandas as pd

from automl_ens.features.columns.cells import EXACT_IN_FLOAT64, Cells

_FEW_ROWS = 8
_is_number = np.frompyfunc(lambda cell: type(cell) in (float, int, bool), 1, 1)


class ManyRows:
    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame

    def numbers(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of these columns hold nothing but numbers, and those columns as floats."""
        plain = np.array([dtype.kind in "biuf" for dtype in self._frame.dtypes], bool)[places]
        return plain, self._frame.iloc[:, places[plain]].to_numpy(np.float64, na_value=np.nan)

    def cells(self, place: int, name: str | int) -> Cells:
        return Cells.of(self._frame.iloc[:, place].rename(name))


class FewRows(ManyRows):
    """The whole frame is converted once, to Python's objects."""

    def __init__(self, frame: pd.DataFrame) -> None:
        super().__init__(frame)
        self._objects = frame.to_numpy(object)

    def numbers(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        objects = self._objects[:, places]
        plain = _is_number(objects).astype(bool).all(axis=0)
        return plain, objects[:, plain].astype(np.float64)

    def cells(self, place: int, name: str | int) -> Cells:
        objects = self._objects[:, place]
        # Beside a gap, a pandas category hands its long integers out as floats, which have lost digits.
        if any(type(cell) is float and abs(cell) >= EXACT_IN_FLOAT64 for cell in objects):
            return super().cells(place, name)
        return Cells.of_objects(name, objects)


def opened(frame: pd.DataFrame) -> ManyRows:
    return FewRows(frame) if len(frame) <= _FEW_ROWS else ManyRows(frame)
