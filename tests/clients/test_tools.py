"""redis-cli, redis-benchmark and redis_exporter."""

import csv
import re
import subprocess
from urllib.error import URLError
from urllib.request import urlopen

import pytest

from tests.harness.peers import peer_program
from tests.harness.programs import run
from tests.harness.server import free_port, wait_until

KEYS = {*(f"user:{number}" for number in range(300)), "essay", "queue"}


@pytest.fixture
def cli(server, client):
    """The command line of redis-cli, for a server that holds KEYS."""
    client.call("MSET", *(word for key in KEYS - {"queue"} for word in (key, "x")))
    client.call("SET", "essay", "words " * 1000)
    client.call("RPUSH", "queue", *range(50))
    return [peer_program("redis", "cli"), "-p", str(server.port)]


def test_cli_scan(cli):
    assert set(run(*cli, "--scan").split()) == KEYS
    assert run(*cli, "--scan", "--pattern", "q*") == "queue\n"


def test_cli_bigkeys(cli):
    report = run(*cli, "--bigkeys")
    assert re.search(r'Biggest string found "essay" has 6000 bytes', report)
    assert re.search(r'Biggest +list found "queue" has 50 items', report)


def test_cli_memkeys(cli):
    size = re.search(r'Biggest string found "essay" has (\d+) bytes', run(*cli, "--memkeys"))[1]
    assert 6000 <= int(size) < 9000


def test_cli_stat(cli, cleanup):
    stat = cleanup.enter_context(subprocess.Popen(["stdbuf", "-oL", *cli, "--stat"], stdout=subprocess.PIPE, text=True))
    cleanup.callback(stat.kill)
    _, titles, row = (stat.stdout.readline() for _ in range(3))
    assert titles.split()[:4] == ["keys", "mem", "clients", "blocked"]
    assert re.match(rf"{len(KEYS)} +[\d.]+[KM] +2 +0 +\d+ ", row)


def test_cli_eval(cli, tmp_path):
    script = tmp_path / "length.lua"
    script.write_text("return redis.call('LLEN', KEYS[1]) + ARGV[1]\n")
    assert run(*cli, "--eval", script, "queue", ",", 5) == "55\n"


def test_cli_pipe(cli):
    assert "errors: 0, replies: 1000" in run(*cli, "--pipe", input="INCR visits\r\n" * 1000)


def test_the_default_run_of_redis_benchmark(server, client):
    report = run(peer_program("redis", "benchmark"), "-p", server.port, "-n", 1000, "--csv")
    header, *rows = csv.reader(report.splitlines())
    assert header[:2] == ["test", "rps"], report
    assert {"PING_INLINE", "SET", "ZPOPMIN", "XADD"} <= {row[0] for row in rows}
    assert client.call("GET", "counter:__rand_int__") == b"1000"
    assert client.info("errorstats") == {}


def test_redis_exporter(server, cli, cleanup):
    web = f"127.0.0.1:{free_port()}"
    flags = [f"-redis.addr=127.0.0.1:{server.port}", f"-web.listen-address={web}", "-check-single-keys=queue"]
    exporter = cleanup.enter_context(subprocess.Popen(["prometheus-redis-exporter", *flags]))
    cleanup.callback(exporter.kill)

    def scrape():
        try:
            with urlopen(f"http://{web}/metrics") as page:
                return dict(line.rsplit(" ", 1) for line in page.read().decode().splitlines())
        except URLError:
            return None

    metrics = wait_until(scrape)
    expected = {
        "redis_up": "1",
        'redis_exporter_last_scrape_error{err=""}': "0",
        'redis_db_keys{db="db0"}': str(len(KEYS)),
        'redis_key_size{db="db0",key="queue"}': "50",
        'redis_commands_total{cmd="rpush"}': "1",
        "redis_connected_clients": "2",
        "redis_config_maxclients": "10000",
        "redis_connected_slaves": "0",
    }
    assert {name: metrics.get(name) for name in expected} == expected
    assert float(metrics["redis_memory_used_bytes"]) > 6000
    assert any('redis_mode="standalone"' in name and 'role="master"' in name for name in metrics)
