"""Helpers for tests of the files that a server keeps."""

import shutil
import subprocess
from pathlib import Path

from tests.harness import cases
from tests.harness.resp import Client
from tests.harness.server import ROOT, Server, free_port, wait_until

FILES = ROOT / "tests/files"
NO_LOG = ("--appendonly", "no")


def copy_data(source: Path, directory: Path) -> Path:
    """Fills `directory` from a data folder, or from a single dump."""
    if source.is_dir():
        shutil.copytree(source, directory, dirs_exist_ok=True)
    else:
        directory.mkdir(exist_ok=True)
        shutil.copy(source, directory / "dump.rdb")
    return directory


def contents(directory: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def increment(directory: Path) -> Path:
    """The incremental file of a log that has only one."""
    (path,) = directory.glob("appendonlydir/*.incr.aof")
    return path


def check_cases(server: Server, path: Path, without: tuple[str, ...] = ()) -> None:
    """The server holds what a .cases file describes, apart from cases with one of `without` in their title."""
    chosen = [case for case in cases.load(path) if not any(word in case.lines[0] for word in without)]
    faults = [fault for case in chosen if (fault := cases.check(case, server.port, keep=True))]
    assert chosen
    assert not faults, "\n".join(faults)


def is_snapshotting(info: dict[str, str]) -> bool:
    return any(
        info[name] != "0" for name in ("rdb_bgsave_in_progress", "aof_rewrite_in_progress", "aof_rewrite_scheduled")
    )


def wait_for_snapshots(client: Client) -> dict[str, str]:
    """Returns INFO persistence once no snapshot is running or waiting."""

    def info_if_idle():
        info = client.info("persistence")
        return not is_snapshotting(info) and info

    return wait_until(info_if_idle)


def rewrite_log(client: Client) -> None:
    wait_for_snapshots(client)
    client.call("BGREWRITEAOF")
    assert wait_for_snapshots(client)["aof_last_bgrewrite_status"] == "ok"


def run_to_exit(program: Path, *flags: object) -> subprocess.CompletedProcess:
    """Runs a server that is expected to end by itself. Its whole output is in `stdout`."""
    arguments = [str(word) for word in (program, *flags)]
    return subprocess.run(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=60)


def refusal(program: Path, directory: Path, *flags: object) -> str:
    """What a server says when it refuses to start. It must have changed no file."""
    before = contents(directory)
    result = run_to_exit(program, "--port", free_port(), "--bind", "127.0.0.1", "--dir", directory, *flags)
    assert result.returncode == 1, result.stdout
    assert contents(directory) == before
    return result.stdout
