"""Sends the same seeded commands to Redwing and to real Redis, and compares every reply and the final data."""

import argparse
import random
import sys
from pathlib import Path

from tests.differential.family import Family, family_names
from tests.differential.pair import Difference
from tests.differential.restarts import RESTART, run_restart_round
from tests.differential.rounds import MODES, Comparison
from tests.differential.table import table_differences, unreached_commands
from tests.harness.peers import peer_program
from tests.harness.server import NO_PERSISTENCE, RELEASE_SERVER, Server

ROUND_COMMANDS = 1000
MIXED = "mixed"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m tests.differential", description=__doc__)
    parser.add_argument("--server", type=Path, default=RELEASE_SERVER)
    parser.add_argument("--family", action="append", choices=[*family_names(), MIXED], help="repeatable; default all")
    parser.add_argument("--mode", action="append", choices=[*MODES, RESTART], help="repeatable; default all")
    parser.add_argument("--seed", type=int, default=random.randrange(10**9), help="of the first round; default random")
    parser.add_argument("--count", type=int, default=10_000, help="commands for each family in each mode")
    parser.add_argument("--table", action="store_true", help="only compare COMMAND INFO")
    parser.add_argument("--coverage", action="store_true", help="fail on a command that no test has reached")
    return parser.parse_args()


def run_family(comparison: Comparison, name: str, modes: list[str], options: argparse.Namespace) -> bool:
    members = [Family(member) for member in (family_names() if name == MIXED else [name])]
    passed = []
    for mode in modes:
        families = [family for family in members if mode == RESTART or mode in (family.modes or MODES)]
        if not families or not comparison.has(MODES.get(mode, b"save")):
            continue
        for seed, done in enumerate(range(0, options.count, ROUND_COMMANDS), options.seed):
            count, protocol = min(ROUND_COMMANDS, options.count - done), 2 + seed % 2
            try:
                if mode == RESTART:
                    run_restart_round(comparison, families, protocol, seed, count)
                else:
                    comparison.run_round(families, mode, protocol, f"{name} {mode} {seed}", count)
            except Difference as difference:
                print(f"FAIL {name} in RESP{protocol}: {difference}")
                print(f"  to repeat: --family {name} --mode {mode} --seed {seed} --count {count}", flush=True)
                return False
        passed.append(mode)
    print(f"ok   {name}: {options.count} commands in each of {', '.join(passed)}", flush=True)
    return True


def listed(names: set[bytes]) -> str:
    return b" ".join(sorted(names)).decode()


def main() -> int:
    options = parse_options()
    with Server(options.server, *NO_PERSISTENCE) as ours, Server(peer_program("redis"), *NO_PERSISTENCE) as theirs:
        comparison, passed, faults = Comparison(ours, theirs), True, []
        if not options.table:
            print(f"seed {options.seed}")
            for name in options.family or [*family_names(), MIXED]:
                modes = options.mode or [*MODES, *([RESTART] if name == MIXED else [])]
                passed &= run_family(comparison, name, modes, options)
                if ours.process.poll() is not None:
                    print(f"FAIL our server exited with {ours.process.returncode}:\n{ours.log()[-6000:]}")
                    return 1
        if options.table or not options.family:
            faults += table_differences(ours, theirs)
        if comparison.lacking and options.family:
            print(f"left out, as our server lacks them: {listed(comparison.lacking)}")
        elif comparison.lacking:
            faults.append(f"our server lacks: {listed(comparison.lacking)}")
        if options.coverage and (unreached := unreached_commands(ours)):
            faults.append(f"reached neither here nor by the last `make test`: {listed(unreached)}")
    for fault in faults:
        print("FAIL", fault)
    return 0 if passed and not faults else 1


if __name__ == "__main__":
    sys.exit(main())
