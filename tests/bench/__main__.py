"""Runs workloads on Redwing, Redis and Valkey, one server at a time, and prints the medians side by side."""

import argparse
import json
import statistics
from collections import defaultdict
from pathlib import Path

from tests.bench.chart import bar_chart
from tests.bench.workload import PER_CPU_SECOND, Workload, load_workloads, measure
from tests.harness.peers import VERSIONS, peer_program
from tests.harness.server import RELEASE_SERVER

ROW = "{:<32} {:<15} {:>12} {:>12} {:>12} {:>8}"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m tests.bench", description=__doc__)
    parser.add_argument("prefixes", nargs="*", default=[""], help="run the workloads whose names start so; default all")
    parser.add_argument("--server", type=Path, default=RELEASE_SERVER)
    parser.add_argument("--load", type=Path, default=RELEASE_SERVER.with_name("redwing-load"))
    parser.add_argument("--workloads", type=Path, default=Path(__file__).with_name("workloads.toml"))
    parser.add_argument("--seconds", type=float, default=2, help="of each timed run")
    parser.add_argument("--rounds", type=int, default=3, help="runs on each server")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    parser.add_argument("--chart", type=Path, help="also draw the ratios of the speed rows in this SVG file")
    return parser.parse_args()


def compare(workload: Workload, programs: dict[str, Path], options) -> dict[str, dict[str, float]]:
    """Medians by unit, then by server. The servers take turns, so that a slow minute hurts them alike."""
    samples = defaultdict(lambda: defaultdict(list))
    for _ in range(options.rounds):
        for name, program in programs.items():
            for unit, figure in measure(workload, program, options.load, options.seconds).items():
                samples[unit][name].append(figure)
    return {unit: {name: statistics.median(runs[name]) for name in runs} for unit, runs in samples.items()}


def advantage(unit: str, ours: float, *peers: float) -> float:
    """How many times better than the better peer."""
    return ours / max(peers) if unit == PER_CPU_SECOND else min(peers) / ours


def main() -> None:
    options = parse_options()
    workloads = [row for row in load_workloads(options.workloads) if row.name.startswith(tuple(options.prefixes))]
    if not workloads:
        raise SystemExit(f"No workload in {options.workloads} has such a name")
    programs = {"Redwing": options.server}
    programs |= {f"{peer.title()} {version}": peer_program(peer) for peer, version in VERSIONS.items()}
    print(ROW.format("workload", "unit", *programs, "ratio"))
    results = {}
    for workload in workloads:
        try:
            results[workload.name] = compare(workload, programs, options)
        except RuntimeError as error:
            raise SystemExit(f"{workload.name}: {error}") from None
        for unit, figures in results[workload.name].items():
            cells = [f"{figure:,.0f}" if figure >= 1000 else f"{figure:.3g}" for figure in figures.values()]
            print(ROW.format(workload.name, unit, *cells, f"{advantage(unit, *figures.values()):.2f}x"), flush=True)
    if options.json:
        options.json.write_text(json.dumps(results, indent=2) + "\n")
    if options.chart:
        speeds = {name: units[PER_CPU_SECOND] for name, units in results.items() if PER_CPU_SECOND in units}
        ratios = {name: advantage(PER_CPU_SECOND, *figures.values()) for name, figures in speeds.items()}
        options.chart.write_text(bar_chart(f"Commands per CPU-second, against {' and '.join([*programs][1:])}", ratios))


if __name__ == "__main__":
    main()
