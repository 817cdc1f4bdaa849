"""Times saving and loading, and measures what a snapshot costs a server under full write load."""

import argparse
import statistics
import threading
import time
from collections import defaultdict
from pathlib import Path

from tests.bench.workload import peak_bytes, run_load
from tests.harness.data_files import is_snapshotting, wait_for_snapshots
from tests.harness.peers import VERSIONS, peer_program
from tests.harness.server import NO_PERSISTENCE, RELEASE_SERVER, Server

ROW = "{:<8} {:<22} {:>8} {:>8} {:>10} {:>12} {:>14}"
COLUMNS = ("save s", "load s", "growth %", "worst PING ms", "worst write ms")
# The number of items, the command that fills, and the command that writes during a snapshot.
SHAPES = {
    "keys": (10_000_000, "SET user:{cycle:%d:padded} {bytes:32}", "SET user:{random:%d:padded} {bytes:32}"),
    "hash": (5_000_000, "HSET votes user:{cycle:%d} 1000", "HINCRBY votes user:{random:%d} 1"),
    "zset": (5_000_000, "ZADD scores {random:1000000} user:{cycle:%d}", "ZINCRBY scores {random:100} user:{random:%d}"),
}
# A rewrite that began by itself would be taken for the snapshot under test.
WITH_LOG = ("--save", "", "--appendonly", "yes", "--auto-aof-rewrite-percentage", 0)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m tests.bench.snapshots", description=__doc__)
    parser.add_argument("--shape", action="append", choices=SHAPES, help="repeatable; default all")
    parser.add_argument("--only", action="append", choices=["redwing", "log", *VERSIONS], help="repeatable")
    parser.add_argument("--server", type=Path, default=RELEASE_SERVER)
    parser.add_argument("--load", type=Path, default=RELEASE_SERVER.with_name("redwing-load"))
    parser.add_argument("--rounds", type=int, default=3, help="times are medians, and costs the worst, of this many")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of items")
    return parser.parse_args()


def seconds_of(action) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def snapshot_under_load(server: Server, load: Path, write: str, snapshot: str) -> dict[str, float]:
    """Growth is that of the peak resident memory, plus the pages that a forked child has had to copy."""
    run_load(load, server.port, "--seconds", 0.3, write)
    Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")
    before = peak_bytes(server)
    with server.client() as client:
        trigger = threading.Timer(0.1, client.call, [snapshot])
        trigger.start()
        runs = []
        while not runs or is_snapshotting(client.info("persistence")):
            runs.append(run_load(load, server.port, "--seconds", 1, "--probe", write))
            trigger.join()
        copied = int(client.info("persistence")["rdb_last_cow_size"])
    return {
        "growth %": (peak_bytes(server) + copied - before) * 100 / before,
        "worst PING ms": max(run["pause_ms"] for run in runs),
        "worst write ms": max(run["max_ms"] for run in runs),
    }


def measure(server: Server, shape: str, options: argparse.Namespace) -> list[float]:
    """With the log on, the snapshot is a rewrite, and the load is from that log."""
    items, fill, write = SHAPES[shape]
    items = int(items * options.scale)
    has_log = server.flags == WITH_LOG
    run_load(options.load, server.port, "--clients", 1, "--depth", 512, "--requests", items, fill % items)
    samples = defaultdict(list)
    for _ in range(options.rounds):
        with server.client() as client:
            save = ("BGREWRITEAOF",) if has_log else ("SAVE",)
            samples["save s"].append(seconds_of(lambda: (client.call(*save), wait_for_snapshots(client))))  # noqa: B023
        server.kill()
        samples["load s"].append(seconds_of(server.start))
        costs = snapshot_under_load(server, options.load, write % items, "BGREWRITEAOF" if has_log else "BGSAVE")
        for column, figure in costs.items():
            samples[column].append(figure)
    return [(statistics.median if column.endswith(" s") else max)(samples[column]) for column in COLUMNS]


def main() -> None:
    options = parse_options()
    print(ROW.format("data", "server", *COLUMNS))
    for shape in options.shape or SHAPES:
        for name in options.only or ["redwing", "log", *VERSIONS]:
            title = f"{name.title()} {VERSIONS[name]}" if name in VERSIONS else "Redwing"
            program = peer_program(name) if name in VERSIONS else options.server
            with Server(program, *(WITH_LOG if name == "log" else NO_PERSISTENCE)) as server:
                cells = [f"{figure:.2f}" for figure in measure(server, shape, options)]
            print(ROW.format(shape, title + (", log on" if name == "log" else ""), *cells), flush=True)


if __name__ == "__main__":
    main()
