"""Real client libraries against Redwing, or with --redis against Redis, which shows that a test itself is right."""

import os

import pytest

from tests.harness.peers import peer_program
from tests.harness.programs import run
from tests.harness.server import NO_PERSISTENCE, ROOT, wait_until


def pytest_addoption(parser):
    parser.addoption("--redis", action="store_true", help="test real Redis instead of Redwing")


@pytest.fixture(scope="session")
def program(request):
    return peer_program("redis") if request.config.getoption("--redis") else request.config.getoption("--server")


@pytest.fixture
def cluster_server(start_server, request):
    server = start_server(*NO_PERSISTENCE, "--cluster-enabled", "yes")
    if request.config.getoption("--redis"):
        with server.client() as client:
            client.call("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
            wait_until(lambda: b"cluster_state:ok" in client.call("CLUSTER", "INFO"))
    return server


@pytest.fixture
def run_suite():
    """run_suite(server, folder, *command) runs another language's tests, which find the server by $REDIS_PORT."""

    def run_against(server, folder, *command):
        environment = os.environ | {"REDIS_PORT": str(server.port)}
        return run(*command, cwd=ROOT / "tests/clients" / folder, env=environment)

    return run_against
