"""Three million rows of 30 mixed columns: error, time, and the memory of all processes."""

import argparse
import threading
import time
from contextlib import suppress

import psutil
from arena import error
from entrants import automl_ens, lightgbm
from generated import generated

TEST_ROWS = 100_000


def watch_memory(peak: list[int]) -> None:
    """Proportional set sizes, so that the table that workers share counts once."""
    me = psutil.Process()
    while True:
        with suppress(psutil.Error):
            peak[0] = max(
                peak[0], sum(process.memory_full_info().pss for process in [me, *me.children(True)])
            )
        time.sleep(0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--budget", type=int, default=300)
    args = parser.parse_args()
    X, y = generated(args.rows + TEST_ROWS, columns=30, levels=2_000)
    print(f"table: {X.memory_usage(deep=True).sum() / 1e9:.2f} GB")
    peak = [0]
    threading.Thread(target=watch_memory, args=(peak,), daemon=True).start()
    for entrant in (automl_ens, lightgbm):
        peak[0], started = 0, time.perf_counter()
        predict = entrant(X[TEST_ROWS:], y[TEST_ROWS:], "binary", args.budget)
        cost = f"{time.perf_counter() - started:.1f} s, {peak[0] / 1e9:.2f} GB"
        found = error("binary", y[:TEST_ROWS], predict(X[:TEST_ROWS]))
        print(f"{entrant.__name__}: 1 - ROC AUC {found:.5f}, {cost}")


if __name__ == "__main__":
    main()
