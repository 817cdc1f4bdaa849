"""Runs the fuzzers, one at a time, each on the corpus that its earlier runs left. Exits with 1 if one finds a fault."""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
from pathlib import Path

from tests.fuzz import seeds
from tests.harness.server import ROOT

# With the longest input of each, in bytes.
TARGETS = {
    "resp": 256,
    "config": 512,
    "rdb": 2048,
    "restore": 2048,
    "log": 1024,
    "hyperloglog": 512,
    "bloom": 512,
    "cjson": 2048,
    "cmsgpack": 2048,
    "struct": 128,
    "commands": 512,
}


def prepare(target: str, folder: Path) -> None:
    inputs, words = seeds.seeds(target), seeds.dictionary(target)
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(inputs):
        (folder / f"corpus/seed-{number}").write_bytes(seed)
    (folder / "words").write_text("".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in words))


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(program: Path, target: str, folder: Path, seconds: int) -> bool:
    """Adds the run to the folder's totals. False if it found a fault."""
    if not (folder / "words").exists():
        prepare(target, folder)
    flags = [f"-max_total_time={seconds}", f"-max_len={TARGETS[target]}", "-dict=words", "-timeout=30"]
    # Leaks are looked for at the exit. After each input, Lua's garbage would set off a search every time.
    flags += ["-detect_leaks=0", "-print_final_stats=1"]
    cpu_before = children_cpu_seconds()
    result = subprocess.run(
        [program, *flags, "corpus"],
        cwd=folder,
        env=os.environ | {"FUZZ_TARGET": target, "UBSAN_OPTIONS": "print_stacktrace=1"},
        capture_output=True,
        check=False,
    )
    output = result.stderr.decode(errors="replace")
    totals_path = folder / "totals.json"
    totals = json.loads(totals_path.read_text()) if totals_path.exists() else {"cpu_seconds": 0, "executions": 0}
    totals["cpu_seconds"] += round(children_cpu_seconds() - cpu_before)
    totals["executions"] += sum(map(int, re.findall(r"number_of_executed_units: (\d+)", output)))
    totals_path.write_text(json.dumps(totals))
    print(f"{target}: {totals['cpu_seconds']} CPU-seconds and {totals['executions']} executions so far")
    if result.returncode != 0:
        report = [line for line in output.splitlines() if not re.match(r"#\d+\t|\tNEW_FUNC", line)]
        print(*report[-80:], f"{target} has found a fault. The input is in {folder}", sep="\n")
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--program", type=Path, default=ROOT / "build/fuzz/redwing-fuzz")
    parser.add_argument("--folder", type=Path, default=ROOT / "build/fuzz/runs", help="for corpora, totals and faults")
    parser.add_argument("targets", nargs="*", metavar="target", help=f"default all: {' '.join(TARGETS)}")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"no such target: {' '.join(unknown)}")
    program, folder = options.program.resolve(), options.folder.resolve()
    passed = [fuzz(program, target, folder / target, options.seconds) for target in options.targets or TARGETS]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
