"""Thousands of cheap trials in one run: memory, disk, the coordinator's time per trial, and a resume."""

import argparse
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
from generated import generated

from automl_ens import AutoEnsemble

READINGS = 10


def search(run: Path, trials: int) -> None:
    X, y = generated(400, columns=8, classes=0)
    families = ["decision_tree", "knn", "linear"]
    AutoEnsemble(families=families, time_budget="8h", max_trials=trials, cv=2, run_dir=run, verbose=0).fit(
        X, y
    )


def megabytes(files: list[Path]) -> float:
    total = 0
    for file in files:
        with suppress(FileNotFoundError):  # evicted just now
            total += file.stat().st_size
    return total / 1e6


def watch(run: Path, step: int, over: threading.Event) -> None:
    """The search's CPU time is that of the whole process, less this thread's."""
    print(
        "trials  coordinator MB  largest worker MB  trial files  their MB  journal MB  coordinator ms/trial"
    )
    me, done, reported, cpu = psutil.Process(), 0, 0, time.process_time()
    while not (run / "journal.log").exists():
        time.sleep(0.01)
    with (run / "journal.log").open("rb") as journal:
        while not over.wait(0.02):
            done += journal.read().count(b'"record"')
            if done // step > reported // step:
                files, now = list(run.glob("trials/*")), time.process_time() - time.thread_time()
                worker = max(child.memory_info().rss for child in me.children())
                print(
                    f"{done:6}  {me.memory_info().rss / 1e6:14.0f}  {worker / 1e6:17.0f}  {len(files):11}"
                    f"  {megabytes(files):8.2f}  {journal.tell() / 1e6:10.2f}"
                    f"  {1000 * (now - cpu) / (done - reported):20.1f}"
                )
                reported, cpu = done, now


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2_000)
    parser.add_argument("--search-in", type=Path, help="only run the search, as the resume does")
    args = parser.parse_args()
    if args.search_in:
        search(args.search_in, args.trials)
        return
    with tempfile.TemporaryDirectory() as folder:
        run, over, total = (
            Path(folder),
            threading.Event(),
            args.trials + 20,
        )  # the last reading finds it running
        threading.Thread(target=watch, args=(run, args.trials // READINGS, over), daemon=True).start()
        search(run, total)
        over.set()
        started, before = time.perf_counter(), psutil.Process().cpu_times()
        subprocess.run([sys.executable, __file__, "--trials", str(total + 1), "--search-in", run], check=True)
        cpu = sum(psutil.Process().cpu_times()[2:4]) - sum(before[2:4])
        print(f"A new process resumes, runs a trial and stacks: {time.perf_counter() - started:.1f} s")
        print(f"  of CPU time, its workers' included: {cpu:.1f} s")
        print(f"  trials in its model: {len(AutoEnsemble.load(run).leaderboard_)}")


if __name__ == "__main__":
    main()
