"""Error against seconds, for every race that covers the long-race tables."""

import argparse
import statistics

from arena import load
from matplotlib.figure import Figure

TABLES = "adult amazon_access letter airline_tweets melbourne_housing bike_sharing satimage student_dropout"
HEATS = [(table, 0) for table in TABLES.split()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+")
    parser.add_argument("--out", required=True)
    args = parser.parse_args()
    races = load(args.results)
    floor, points = races["lightgbm@60"], {}
    for race in races.values():
        if all("error" in race.get(heat, {}) for heat in HEATS):
            seconds = statistics.median(race[heat]["fit_s"] for heat in HEATS)
            ratio = statistics.geometric_mean(race[heat]["error"] / floor[heat]["error"] for heat in HEATS)
            points.setdefault(race[HEATS[0]]["system"], []).append((seconds, ratio))
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for system, line in points.items():
        axes.plot(*zip(*sorted(line), strict=True), marker="o", label=system)
    axes.set(xscale="log", xlabel="seconds to fit (median)", ylabel="error over LightGBM's (geometric mean)")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(args.out, dpi=110)


if __name__ == "__main__":
    main()
