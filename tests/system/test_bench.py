"""The load generator sends what it is told to and counts it, and the runner reports on all three servers."""

import json
import re
import subprocess
import sys

import pytest

from tests.bench.workload import run_load
from tests.harness.server import NO_PERSISTENCE, RELEASE_SERVER, ROOT

LOAD = RELEASE_SERVER.with_name("redwing-load")


@pytest.mark.parametrize("options", [(), ("--protocol", 3), ("--rate", 20_000, "--clients", 3, "--depth", 2)])
def test_every_request_is_sent_and_counted(server, client, options):
    commands = ("INCR counter", "HSET hash {random:5} {bytes:3}", "HGETALL hash", "MGET counter missing")
    result = run_load(LOAD, server.port, "--requests", 2000, "--probe", *options, *commands)
    assert result["requests"] == 2000
    assert client.call("GET", "counter") == b"500"
    assert sorted(client.call("HKEYS", "hash")) == [b"0", b"1", b"2", b"3", b"4"]
    assert 0 < result["p50_ms"] <= result["p99.9_ms"] <= result["max_ms"]
    assert result["pause_ms"] > 0


@pytest.mark.parametrize(
    ("key", "form", "count"),
    [
        ("a:{cycle:7}:z", rb"a:[0-6]:z", 7),
        ("{group:10:padded}", rb"0{11}\d", 10),
        ("{cycle:50:uuid}", rb"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", 50),
        ("{bytes:4}{cycle:50:binary}", rb"(?s)[a-z]{4}.{16}", 50),
    ],
)
def test_placeholders(server, client, key, form, count):
    run_load(LOAD, server.port, "--requests", 100, f"INCR {key}")
    keys = client.call("KEYS", "*")
    assert len(keys) == count
    assert all(re.fullmatch(form, key) for key in keys)


def test_values_larger_than_a_unix_sockets_buffer(start_server, tmp_path):
    server = start_server(*NO_PERSISTENCE, "--unixsocket", tmp_path / "s")
    result = run_load(LOAD, tmp_path / "s", "--requests", 20, "--clients", 2, "SET k {bytes:1000000}", "GET k")
    assert result["requests"] == 20
    with server.client() as client:
        assert client.call("STRLEN", "k") == 1_000_000


def test_an_error_reply_ends_the_run(server):
    with pytest.raises(RuntimeError, match="wrong number of arguments"):
        run_load(LOAD, server.port, "--seconds", 30, "--probe", "GET")


@pytest.mark.peers
def test_runner_compares_three_servers(program, tmp_path):
    rows, output = tmp_path / "rows.toml", tmp_path / "figures.json"
    rows.write_text('[row]\nfill = [[50000, "SET {cycle:50000} {bytes:500}"]]\nitems = 50000\n')
    command = [sys.executable, "-m", "tests.bench", "--server", program, "--workloads", rows, "--json", output]
    subprocess.run([*command, "--rounds", "1"], cwd=ROOT, check=True)
    figures = json.loads(output.read_text())["row"]["bytes/item"]
    assert list(figures) == ["Redwing", "Redis 8.8.0", "Valkey 9.1.0"]
    assert all(450 < figure < 1500 for figure in figures.values())
