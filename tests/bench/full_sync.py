"""Times a replica's full sync, from REPLICAOF until it serves all keys, and watches the primary's memory meanwhile."""

import argparse
import statistics
import time
from pathlib import Path

from tests.bench.workload import peak_bytes, resident_bytes, run_load
from tests.harness.peers import peer_program
from tests.harness.replication import PEER_FLAGS, call, info
from tests.harness.server import NO_PERSISTENCE, RELEASE_SERVER, Server, wait_until

ROW = "{:<32} {:>9} {:>12} {:>9}"
FILL = "SET key:{cycle:%d:padded} {random:1000000000:uuid}"
# The replica's flags for each pair. Redis's replica is also tried at its fastest.
PAIRS = {
    "redwing": {"Redwing": ()},
    "redis": {"Redis": (), "Redis, repl-diskless-load swapdb": ("--repl-diskless-load", "swapdb")},
}


def sync(primary: Server, replica: Server, keys: int) -> tuple[float, float]:
    """The seconds taken, and the share by which the primary's own process grew at most. A fork is not counted."""
    before = resident_bytes(primary)
    Path(f"/proc/{primary.process.pid}/clear_refs").write_text("5")
    began = time.monotonic()
    call(replica, "REPLICAOF", "127.0.0.1", primary.port)
    wait_until(lambda: info(replica)["master_link_status"] == "up", 600)
    seconds = time.monotonic() - began
    assert call(replica, "DBSIZE") == keys
    return seconds, peak_bytes(primary) / before - 1


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tests.bench.full_sync", description=__doc__)
    parser.add_argument("--only", choices=PAIRS)
    parser.add_argument("--keys", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(ROW.format("pair", "seconds", "primary MB", "growth"))
    for kind in [options.only] if options.only else PAIRS:
        program, flags = (RELEASE_SERVER, NO_PERSISTENCE) if kind == "redwing" else (peer_program(kind), PEER_FLAGS)
        with Server(program, *flags) as primary:
            traffic = ("--clients", 1, "--depth", 512, "--requests", options.keys, FILL % options.keys)
            run_load(RELEASE_SERVER.with_name("redwing-load"), primary.port, *traffic)
            megabytes = resident_bytes(primary) >> 20
            for name, replica_flags in PAIRS[kind].items():
                runs = []
                for _ in range(options.rounds):
                    with Server(program, *flags, *replica_flags) as replica:
                        runs.append(sync(primary, replica, options.keys))
                seconds, growths = zip(*runs, strict=True)
                print(
                    ROW.format(name, f"{statistics.median(seconds):.2f}", megabytes, f"{max(growths):.1%}"), flush=True
                )


if __name__ == "__main__":
    main()
