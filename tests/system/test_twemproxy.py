"""Sharding over three servers by real twemproxy, configured by conf/twemproxy.yml."""

import re
import socket
import subprocess

import pytest
import redis

from tests.harness import cases
from tests.harness.programs import run
from tests.harness.resp import Client
from tests.harness.server import NO_PERSISTENCE, ROOT, free_port, wait_until

pytestmark = pytest.mark.peers

NUTCRACKER = "/usr/sbin/nutcracker"
# What the use cases send that twemproxy 0.5 does not pass on.
NOT_PASSED = re.compile(r"(KEYS|BLPOP|BRPOP|BITOP|BF\.\w+) ", re.IGNORECASE)


@pytest.fixture
def password():
    return ""


@pytest.fixture
def shards(start_server, password):
    return [start_server(*NO_PERSISTENCE, "--requirepass", password) for _ in range(3)]


@pytest.fixture
def proxy_port(shards, password, tmp_path):
    run(ROOT / "scripts/install-packages", "nutcracker")
    port, config = free_port(), tmp_path / "twemproxy.yml"
    text = (ROOT / "conf/twemproxy.yml").read_text()
    text = text.replace("redis_auth: CHANGE-SERVER-PASSWORD", f"redis_auth: {password}" if password else "")
    for number, shard in enumerate(shards, 1):
        text = text.replace(f"192.0.2.{number}:6379", f"127.0.0.1:{shard.port}")
    assert "192.0.2." not in text
    config.write_text(text.replace(":22121", f":{port}"))
    run(NUTCRACKER, "--test-conf", "--conf-file", config)
    command = [NUTCRACKER, "--conf-file", config, "--stats-addr", "127.0.0.1", "--stats-port", str(free_port())]
    with subprocess.Popen(command) as proxy:
        try:
            wait_until(lambda: is_listening(port))
            yield port
        finally:
            proxy.kill()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def on_single_keys(case: cases.Case, client: Client) -> cases.Case:
    """The case without the steps that a proxy cannot route, and their replies."""
    lines, is_kept = [], True
    for line in case.lines:
        if action := cases.ACTION.fullmatch(line):
            words = action["words"]
            is_passed = words and not NOT_PASSED.match(words)
            is_kept = is_passed and len(client.call("COMMAND", "GETKEYS", *cases.split_words(words))) == 1
        lines += [line] if is_kept else []
    return cases.Case(case.path, case.first_line, lines)


def test_the_use_cases_on_one_key_get_the_replies_of_one_server(proxy_port, server, client):
    compared = 0
    for whole in cases.load(ROOT / "tests/cases/use-cases.cases"):
        case = on_single_keys(whole, client)
        plays = [list(cases.play(case, port, keep=True)) for port in (proxy_port, server.port)]
        for (index, proxied), (_, direct) in zip(*plays, strict=True):
            pattern = case.lines[index][2:] if case.lines[index].startswith("?") else re.escape(direct)
            assert re.fullmatch(pattern, proxied), case.lines[index - 1]
            compared += 1
    assert compared > 80


@pytest.mark.parametrize("password", ["server-secret"])
def test_keys_are_spread_and_tags_keep_them_together(proxy_port, shards, password):
    proxy = redis.Redis("127.0.0.1", proxy_port, password=password, protocol=2, driver_info=None)
    values = {f"user:{number}": b"%d" % number for number in range(300)}
    proxy.mset(values)
    assert proxy.mget(list(values)) == list(values.values())
    sizes = [redis.Redis("127.0.0.1", shard.port, password=password).dbsize() for shard in shards]
    assert sum(sizes) == len(values) and min(sizes) > 50
    for user in range(10):
        steps = proxy.pipeline(transaction=False).sadd(f"{{{user}}}:a", 1, 2).sadd(f"{{{user}}}:b", 2, 3)
        assert steps.sinter(f"{{{user}}}:a", f"{{{user}}}:b").execute()[-1] == {b"2"}
    assert proxy.eval("return redis.call('GET', KEYS[1])", 1, "user:7") == b"7"
