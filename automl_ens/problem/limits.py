"""The sizes that a table may have, checked before any work is done."""

from automl_ens.base.machine import format_bytes, free_memory

MIN_ROWS = 4
MAX_ROWS = 100_000_000
MAX_COLUMNS = 100_000
MAX_CLASSES = 1_000
MAX_TEXT_LENGTH = 1_000_000
# One float32 copy that all share, then a fold's view and a learner's own copy of it.
_BYTES_PER_CELL = 16


def check_size(rows: int, columns: int, outputs: int = 1) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise ValueError(
            f"X has {rows:,} rows and {columns:,} columns; the limits are {MAX_ROWS:,} and {MAX_COLUMNS:,}. "
            "Pass a sample of the rows, or fewer columns."
        )
    check_memory(rows * (columns + 2 * outputs) * _BYTES_PER_CELL, f"A table of {rows:,} x {columns:,}")


def check_memory(needed: int, what: str) -> None:
    if needed > 10**7 and needed > (free := free_memory()):
        raise ValueError(
            f"{what} needs about {format_bytes(needed)} of memory, and {format_bytes(free)} is free. "
            "Pass fewer rows or columns, or use a larger machine."
        )
