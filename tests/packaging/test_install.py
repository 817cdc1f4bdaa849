"""Follows docs/install.md in new Debian systems, from a clone of the last commit."""

import shlex
import shutil

import pytest

from tests.harness.programs import run
from tests.harness.resp import Client
from tests.harness.server import ROOT, free_port
from tests.packaging import roots
from tests.packaging.manual import UNIT, code_blocks, failed_use_cases

PACKAGE, _, FROM_SOURCE, SET_UP_THE_UNIT = code_blocks("install.md")
MAKE_PACKAGE, INSTALL_PACKAGE = PACKAGE.splitlines()


class Debian:
    def __init__(self, root):
        self.root = root
        run("tar", "--extract", "--file", roots.debian_archive(), "--directory", root)
        for name in ("hosts", "resolv.conf"):
            shutil.copy(f"/etc/{name}", root / "etc")
        self.shell("apt-get update -qq; mkdir /src")

    def shell(self, script, folder="/"):
        entry = roots.inside(self.root, {ROOT: "/origin"} | roots.compiler_cache(), folder)
        script = script.replace("sudo ", "")
        return run(*entry, "sh", "-ec", script, env=roots.ENVIRONMENT, timeout=roots.BUILD_SECONDS)

    def check_the_service(self):
        """Does what systemd would, apart from the hardening."""
        self.shell(f"install -d -o {UNIT['User']} /var/lib/{UNIT['StateDirectory']}")
        port = free_port()
        command = [*roots.inside(self.root, {}, UNIT["WorkingDirectory"]), *roots.as_user(UNIT["User"])]
        command += [*shlex.split(UNIT["ExecStart"]), "--port", str(port)]
        with roots.Container(command, roots.ENVIRONMENT) as service:
            service.await_ready()
            assert failed_use_cases(port) == []
            with Client(port) as client:
                client.call("CONFIG", "SET", "maxclients", 1234)
                assert client.call("CONFIG", "REWRITE") == "OK"
            assert service.stop() == 0


@pytest.fixture(scope="module")
def new_debian(tmp_path_factory):
    folders = []

    def create():
        folders.append(tmp_path_factory.mktemp("debian"))
        folders[-1].chmod(0o755)
        return Debian(folders[-1])

    yield create
    for folder in folders:
        shutil.rmtree(folder)


@pytest.fixture(scope="module")
def with_clone(new_debian):
    debian = new_debian()
    debian.shell("apt-get install -qq -y --no-install-recommends git make")
    debian.shell("git config --global safe.directory '*'; git clone --quiet file:///origin /src")
    return debian


def test_from_source(with_clone):
    with_clone.shell(FROM_SOURCE + SET_UP_THE_UNIT, "/src")
    with_clone.check_the_service()


def test_from_the_package(with_clone, new_debian):
    with_clone.shell(MAKE_PACKAGE, "/src")
    debian = new_debian()
    (debian.root / "src/build").mkdir()
    shutil.copy(*with_clone.root.glob("src/build/*.deb"), debian.root / "src/build")
    debian.shell(INSTALL_PACKAGE + " --no-install-recommends", "/src")
    debian.check_the_service()

    config = debian.root / "etc/redwing/redwing.conf"
    debian.shell(INSTALL_PACKAGE + " --reinstall", "/src")
    assert "\nmaxclients 1234\n" in config.read_text()
    assert config.stat().st_mode & 0o007 == 0

    debian.shell("apt-get install -qq -y --no-install-recommends systemd man-db")
    assert debian.shell("systemd-analyze verify redwing.service") == ""
    print(debian.shell("systemd-analyze security --offline=yes --threshold=20 redwing.service").splitlines()[-1])

    debian.shell("apt-get purge -y redwing")
    assert not config.parent.exists()
    assert (debian.root / "var/lib/redwing/dump.rdb").exists()
