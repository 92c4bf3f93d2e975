"""The table as learners get it: numbers and codes in one array, and the words of its texts."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse


@dataclass(frozen=True)
class Table:
    values: np.ndarray  # float32, a column per feature, NaN for a gap
    levels: np.ndarray  # per feature: how many categories, or 0 for a number
    sources: np.ndarray  # per feature: the position of the user's column that it came from
    words: dict[int, sparse.csr_array]  # by the position of the user's column
    raw: pd.DataFrame | None = None  # only for a user's own pipeline

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray | slice) -> "Table":
        return replace(
            self,
            values=self.values[rows],
            words={source: matrix[rows] for source, matrix in self.words.items()},
            raw=None if self.raw is None else self.raw.iloc[rows],
        )
