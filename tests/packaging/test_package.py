"""The Debian package's files, unpacked but not installed, and the variables that the container relies on."""

import re
import shlex
import socket
import subprocess

import pytest

from tests.harness.programs import run
from tests.harness.resp import ReplyError
from tests.harness.server import NO_PERSISTENCE, ROOT, Server, free_port
from tests.packaging.manual import UNIT, failed_use_cases


@pytest.fixture(scope="module")
def package():
    return max(ROOT.glob("build/redwing_*.deb"), key=lambda path: path.stat().st_mtime)


@pytest.fixture(scope="module")
def usr(package, tmp_path_factory):
    root = tmp_path_factory.mktemp("package")
    run("dpkg-deb", "--extract", package, root)
    return root / "usr"


@pytest.fixture
def program(usr):
    return usr / "bin/redwing-server"


def test_it_depends_on_every_library_that_the_server_names(package, program):
    depends = run("dpkg-deb", "--field", package, "Depends")
    libraries = re.findall(r"NEEDED +(lib\S+)", run("objdump", "--private-headers", program))
    assert len(libraries) > 5
    for library in libraries:
        owners = re.findall(r"^[^:]+", run("dpkg-query", "--search", f"*/{library}"), re.M)
        assert any(owner in depends for owner in owners), library


def test_the_man_page_is_well_formed(usr):
    assert run("mandoc", "-T", "lint", "-W", "warning", usr / "share/man/man1/redwing-server.1.gz") == ""


def test_the_unit_reports_readiness_and_serves_the_use_cases(usr, program, tmp_path, cleanup):
    systemd = cleanup.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    systemd.bind(str(tmp_path / "notify"))
    systemd.settimeout(60)
    port = free_port()
    command = shlex.split(UNIT["ExecStart"].replace("/etc/redwing", f"{usr}/share/redwing")) + ["--port", str(port)]
    environment = {"PATH": str(program.parent), "NOTIFY_SOCKET": systemd.getsockname()}
    service = cleanup.enter_context(subprocess.Popen(command, cwd=tmp_path, env=environment))
    cleanup.callback(service.terminate)
    while b"READY=1" not in systemd.recv(4096):
        pass
    assert failed_use_cases(port) == []


def test_each_example_in_the_config_file_shows_the_default(usr, program):
    defaults = dict(re.findall(r'^  --(\S+) "(.*)"$', run(program, "--help"), re.M))
    paragraphs = (usr / "share/redwing/redwing.conf").read_text().split("\n\n")
    examples = [(text, *example) for text in paragraphs for example in re.findall(r"^#([a-z-]+) (.*)", text, re.M)]
    assert len(examples) > 10
    for paragraph, name, value in examples:
        assert (defaults[name] == value.strip('"')) != ("By default" in paragraph), name


def test_a_password_from_a_file_overrides_the_flags(program, tmp_path, monkeypatch):
    (tmp_path / "secret").write_text("open sesame\r\n")
    monkeypatch.setenv("REDWING_PASSWORD_FILE", str(tmp_path / "secret"))
    with Server(program, *NO_PERSISTENCE, "--requirepass", "old") as server, server.client() as client:
        with pytest.raises(ReplyError, match="WRONGPASS"):
            client.call("AUTH", "old")
        assert client.call("AUTH", "open sesame") == "OK"


@pytest.mark.parametrize(("value", "protected"), [("yes", b"no"), ("no", b"yes"), ("", b"yes")])
def test_allowing_an_empty_password(start_server, monkeypatch, value, protected):
    monkeypatch.setenv("REDWING_ALLOW_EMPTY_PASSWORD", value)
    with start_server(*NO_PERSISTENCE).client() as client:
        assert client.call("CONFIG", "GET", "protected-mode")[1] == protected


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"REDWING_PASSWORD_FILE": "/dev/null"}, "is missing or empty"),
        ({"REDWING_PASSWORD_FILE": "/nowhere"}, "is missing or empty"),
        ({"REDWING_PASSWORD_FILE": "/nowhere", "REDWING_PASSWORD": "x"}, "not both"),
        ({"REDWING_ALLOW_EMPTY_PASSWORD": "true"}, 'must be yes or no, not "true"'),
    ],
)
def test_a_variable_that_cannot_be_followed_stops_the_start(start_server, monkeypatch, variables, complaint):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(RuntimeError, match=complaint):
        start_server(*NO_PERSISTENCE)
