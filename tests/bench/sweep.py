"""Times every data command on Redwing, Redis and Valkey, on small and on large collections."""

import argparse
import re
import statistics
import tomllib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from string import Template

from tests.bench.workload import cpu_seconds, run_load
from tests.harness.peers import VERSIONS, peer_program
from tests.harness.server import NO_PERSISTENCE, RELEASE_SERVER, Server

LOAD = RELEASE_SERVER.with_name("redwing-load")


def words_for(keys: int, members: int) -> dict[str, str]:
    return {
        "members": str(members),
        "each_key": f"c:{{group:{members}}}",
        "each_member": f"member:{{cycle:{members}}}",
        "each_index": f"{{cycle:{members}}}",
        "key": f"c:{{shared:{keys}}}",
        "member": f"member:{{shared:{members}}}",
        "index": f"{{shared:{members}}}",
        "other": f"c:{{random:{keys}}}",
        "any": f"member:{{random:{members}}}",
        "bit": f"{{random:{members * 20}}}",
    }


def fill(server: Server, family: dict, size: str) -> None:
    keys, members = family[size]
    words = words_for(keys, members)
    steps = [(keys * members, Template(command).substitute(words)) for command in family["fill"]]
    steps += [(keys, Template(text).substitute(key=f"c:{{cycle:{keys}}}")) for text in family.get("for_each_key", [])]
    for count, command in steps:
        run_load(LOAD, server.port, "--clients", 1, "--depth", 512, "--requests", count, command)


def rate(server: Server, row: str, family: dict, size: str, seconds: float) -> float:
    commands = Template(row.removeprefix("* ")).substitute(words_for(*family[size])).split(" ; ")
    clients = 1 if row.startswith("* ") and size == "large" else 50
    with server.client() as client:
        # Valkey lacks some of Redis's commands.
        if client.call("COMMAND", "INFO", commands[0].split()[0]) == [None]:
            return 0
    before = cpu_seconds(server)
    result = run_load(LOAD, server.port, "--clients", clients, "--seconds", seconds, *commands)
    return result["requests"] / (cpu_seconds(server) - before)


def sweep(name: str, family: dict, size: str, options) -> Iterator[tuple[float, str]]:
    rows = [row for row in family["rows"].strip().splitlines() if re.search(options.rows, f"{name} {size} {row}")]
    with ExitStack() as stack:
        programs = [options.server, *map(peer_program, VERSIONS)] if rows else []
        servers = [stack.enter_context(Server(program, *NO_PERSISTENCE)) for program in programs]
        for server in servers:
            fill(server, family, size)
        for row in rows:
            runs = [[rate(s, row, family, size, options.seconds) for s in servers] for _ in range(options.rounds)]
            ours, *peers = map(statistics.median, zip(*runs, strict=True))
            title = f"{name} {size}: {row.removeprefix('* ')}"[:66]
            print(f"{title:<66}", *(f"{figure:>11,.0f}" for figure in (ours, *peers)), f"{ours / max(peers):7.2f}x")
            yield ours / max(peers), title


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tests.bench.sweep", description=__doc__)
    parser.add_argument("rows", nargs="?", default="", help="a pattern for 'family size row', such as 'zset large ZR'")
    parser.add_argument("--server", type=Path, default=RELEASE_SERVER)
    parser.add_argument("--seconds", type=float, default=0.2, help="of each timed run")
    parser.add_argument("--rounds", type=int, default=3, help="runs on each server")
    options = parser.parse_args()
    families = tomllib.loads(Path(__file__).with_name("sweep.toml").read_text())
    print(f"{'commands per CPU-second':<66}", *(f"{name.title():>11}" for name in ("redwing", *VERSIONS)), "   ratio")
    ratios = []
    for name, family in families.items():
        for size in filter(family.__contains__, ("small", "large")):
            ratios += sweep(name, family, size, options)
    print(f"{len(ratios)} rows, geometric mean {statistics.geometric_mean(ratio for ratio, _ in ratios):.2f}x; lowest:")
    for ratio, title in sorted(ratios)[:5]:
        print(f"{ratio:7.2f}x {title}")


if __name__ == "__main__":
    main()
