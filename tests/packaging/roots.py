"""Minimal Debian systems in folders, and programs that run inside them as process 1. All of it needs root."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path

from tests.harness.peers import CACHE
from tests.harness.programs import run
from tests.harness.server import wait_until

BUILD_SECONDS = 3600
# With the host's locale and compiler cache, a build in a root compiles only what the host has not.
ENVIRONMENT = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/root",
    **{name: os.environ[name] for name in ("LANG", "CMAKE_BUILD_PARALLEL_LEVEL") if name in os.environ},
}


def compiler_cache() -> dict[str, str]:
    return {run("ccache", "--get-config", "cache_dir").strip(): "/root/.cache/ccache"}


def debian_archive() -> Path:
    archive = CACHE / "bookworm.tar"
    if not archive.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = archive.with_name("bookworm.partial.tar")
        run("mmdebstrap", "--variant=minbase", "bookworm", partial)
        partial.rename(archive)
    return archive


def inside(root: Path, mounts: dict, folder: str = "/") -> list[str]:
    """The start of a command line that runs a program in `root`. `mounts` maps the host's paths to paths there."""
    words = ["bwrap", "--bind", root, "/", "--dev", "/dev", "--proc", "/proc", "--chdir", folder]
    for source, target in mounts.items():
        words += ["--dir", Path(target).parent, "--bind", source, target]
    return [*map(str, words), "--unshare-pid", "--as-pid-1", "--die-with-parent"]


def as_user(user: object) -> list[str]:
    return ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]


class Container:
    """A running server whose command line starts with `inside`."""

    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        self.environment = environment
        self._log = tempfile.NamedTemporaryFile()
        self._process = subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=self._log, stderr=self._log
        )

    def __enter__(self) -> "Container":
        return self

    def __exit__(self, *_) -> None:
        if self._process.poll() is None:
            self.stop(signal.SIGKILL)
        self._log.close()

    def await_ready(self) -> "Container":
        wait_until(lambda: "* Ready to accept connections" in self.log() or self._process.poll() is not None)
        assert self._process.poll() is None, self.log()
        return self

    @property
    def pid(self) -> int:
        """Process 1, as the host numbers it."""
        return int(run("pgrep", "--parent", self._process.pid))

    def log(self) -> str:
        return Path(self._log.name).read_text()

    def execute(self, *command: object) -> str:
        """What `docker exec` does."""
        entry = ["nsenter", f"--target={self.pid}", "--mount", "--pid", "--net", "--root", "--wd"]
        return run(*entry, *command, env=self.environment).strip()

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        os.kill(self.pid, how)
        return self._process.wait(60)
