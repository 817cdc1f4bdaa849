"""Fixtures for tests that need real processes. Everything that they start is stopped after the test."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.harness.coverage import command_names, record_sent_commands
from tests.harness.peers import peer_program
from tests.harness.server import NO_PERSISTENCE, RELEASE_SERVER, Server


def pytest_addoption(parser):
    parser.addoption("--server", type=Path, default=RELEASE_SERVER, help="the redwing-server to test")
    parser.addoption("--replication-rounds", type=int, default=4, help="of 1,000 random commands, in each pairing")


def pytest_collection_modifyitems(items):
    for item in items:
        if "start_peer" in item.fixturenames:
            item.add_marker("peers")


@pytest.fixture(scope="session")
def program(request):
    """The path of redwing-server."""
    path = request.config.getoption("--server").resolve()
    yield path
    with Server(path, *NO_PERSISTENCE) as server, server.client() as client:
        record_sent_commands(path, command_names(client))


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start_server(program, cleanup):
    """start_server(*flags, directory=None) starts Redwing with no flags but those, its port and its folder."""
    return lambda *flags, **options: cleanup.enter_context(Server(program, *flags, **options))


@pytest.fixture
def start_peer(cleanup):
    """start_peer("redis" or "valkey", *flags, directory=None). A test that uses it is marked `peers`."""
    return lambda peer, *flags, **options: cleanup.enter_context(Server(peer_program(peer), *flags, **options))


@pytest.fixture
def start(start_server):
    """start(*flags) is a Redwing that keeps nothing on disk."""
    return lambda *flags: start_server(*NO_PERSISTENCE, *flags)


@pytest.fixture
def server(start_server):
    """A new Redwing that keeps nothing on disk."""
    return start_server(*NO_PERSISTENCE)


@pytest.fixture
def client(server, cleanup):
    return cleanup.enter_context(server.client())
