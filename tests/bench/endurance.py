"""Measures Redwing at its limits: memory, hit rates, idle connections, expiry, and a soak with bad clients."""

import argparse
import contextlib
import itertools
import random
import resource
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.bench.workload import cpu_seconds, peak_bytes, resident_bytes, run_load
from tests.harness.peers import peer_program
from tests.harness.resp import encode
from tests.harness.server import NO_PERSISTENCE, RELEASE_SERVER, Server, wait_until

MB = 1 << 20
LOAD = RELEASE_SERVER.with_name("redwing-load")


def fill(server: Server, count: int, *commands: str):
    return run_load(LOAD, server.port, "--clients", 4, "--depth", 128, "--requests", count, *commands)


def idle(program: Path, _options) -> None:
    """Launch time, and the memory and CPU of an idle server and of its idle connections."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    launched = time.monotonic()
    with Server(program, "--maxclients", 10_100) as server:
        print(f"first answer after {(time.monotonic() - launched) * 1000:.0f} ms")
        cpu_before = cpu_seconds(server)
        time.sleep(3)
        empty = resident_bytes(server)
        print(f"idle: {empty / MB:.1f} MB resident, {(cpu_seconds(server) - cpu_before) / 3:.2%} CPU")
        clients = [server.client() for _ in range(10_000)]
        for client in clients:
            client.call("SET", "key", "x" * 1000)
        print(f"{(resident_bytes(server) - empty) / len(clients):.0f} bytes for each of 10,000 idle connections")


def shifting_sizes(program: Path, _options) -> None:
    """Ten times the limit is written. Without eviction, half of the keys are deleted whenever it is reached."""
    limit = 256 * MB
    for policy in ("allkeys-lru", "noeviction"):
        with Server(program, *NO_PERSISTENCE, "--maxmemory", limit, "--maxmemory-policy", policy) as server:
            empty, written, client = resident_bytes(server), 0, server.client()
            for step, size in enumerate(itertools.cycle((100, 3000, 250, 40_000, 700, 12_000, 60, 1500))):
                if written > 10 * limit:
                    break
                if policy == "noeviction":
                    written += replace_half(server, client, step, size)
                else:
                    fill(server, limit // (size + 20), f"SET {step}:{{cycle:999999999}} {{bytes:{size}}}")
                    written += limit
            print(f"{policy}: peak resident memory is {(peak_bytes(server) - empty) / limit:.3f} times the limit")


def replace_half(server: Server, client, step: int, size: int) -> int:
    drop_half = """local page = redis.call('scan', ARGV[1], 'count', 5000)
        for i = 1, #page[2], 2 do redis.call('del', page[2][i]) end return page[1]"""
    cursor = None
    while cursor != b"0":
        cursor = client.call("EVAL", drop_half, 0, cursor or 0)
    before = int(client.info()["used_memory"])
    try:
        fill(server, 10**9, f"SET {step}:{{cycle:999999999}} {{bytes:{size}}}")
    except RuntimeError as error:
        if "OOM" not in str(error):
            raise
    return int(client.info()["used_memory"]) - before


def hit_rates(program: Path, _options) -> None:
    """A cache in front of 300,000 items of 200 bytes, asked for by Zipf's law."""
    weights = list(itertools.accumulate(1 / rank for rank in range(1, 300_001)))
    keys = [b"item:%d" % n for n in random.Random(1).choices(range(len(weights)), cum_weights=weights, k=600_000)]
    for policy, path in itertools.product(("allkeys-lru", "allkeys-lfu"), (program, peer_program("redis"))):
        with Server(path, *NO_PERSISTENCE, "--maxmemory", "10mb", "--maxmemory-policy", policy) as server:
            client, hits = server.client(), []
            for start in range(0, len(keys), 100):
                batch = keys[start : start + 100]
                client.socket.sendall(b"".join(encode([b"SET", key, b"x" * 200, b"NX", b"GET"]) for key in batch))
                hits += [client.read() is not None for _ in batch]
            print(f"{policy} on {path.name}: {sum(hits[len(hits) // 2 :]) / (len(hits) // 2):.2%} hits")


def mass_expiry(program: Path, _options) -> None:
    """5M keys that expire in the same second."""
    with Server(program, *NO_PERSISTENCE) as server, server.client() as client:
        due = int(time.time()) + 6
        fill(server, 5_000_000, f"SET key:{{cycle:5000000}} value PXAT {due}{{random:10}}{{random:10}}{{random:10}}")
        time.sleep(max(0, due - time.time()))
        with ThreadPoolExecutor() as pool:
            probe = pool.submit(run_load, LOAD, server.port, "--seconds", 3, "--rate", 1000, "--clients", 1, "PING")
            wait_until(lambda: client.call("DBSIZE") == 0)
            print(f"all gone after {time.time() - due:.1f} s; worst PING {probe.result()['max_ms']:.1f} ms")


def spread_expiry(program: Path, _options) -> None:
    """10M keys whose deadlines are spread over an hour."""
    with Server(program, *NO_PERSISTENCE) as server, server.client() as client:
        # Keys with a lifetime of up to ten seconds would be gone before the measurement.
        start = int(time.time()) + 12
        script = """for i = ARGV[1], ARGV[1] + 9999 do
            redis.call('set', 'key:' .. i, 'value', 'pxat', ARGV[2] + i * 0.36 - i * 0.36 % 1) end"""
        client.pipeline(("EVAL", script, 0, first, start * 1000) for first in range(0, 10_000_000, 10_000))
        time.sleep(max(0, start + 1 - time.time()))
        cpu_before, lateness = cpu_seconds(server), 0
        for _ in range(100):
            time.sleep(0.1)
            lateness = max(lateness, time.time() - start - (10_000_000 - client.call("DBSIZE")) * 0.00036)
        print(f"{(cpu_seconds(server) - cpu_before) / 10:.1%} CPU; a key stays at most {lateness:.2f} s too long")


def misbehave(server: Server, chance: random.Random) -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", server.port))
    whole = encode([b"SET", b"never", b"x" * chance.randrange(200_000)])
    requests = [whole[: chance.randrange(len(whole) - 2)], b"GET big\r\n" * 500, b"SUBSCRIBE news\r\n", b"*1\r\n!\r\n"]
    requests += [b"BLPOP nothing 0\r\n", b"WATCH big\r\nMULTI\r\n" + whole, b"HELLO 3\r\nCLIENT TRACKING ON BCAST\r\n"]
    connection.sendall(chance.choice(requests))
    if chance.random() < 0.5:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    return connection


def soak(program: Path, options) -> None:
    """Slow readers, half-sent requests and dropped connections, beside a client that counts."""
    chance, crowd, rounds = random.Random(1), [], 0
    with Server(program) as server, server.client() as client:
        client.call("SET", "big", "x" * 100_000)
        for tenth in range(1, 11):
            end = time.monotonic() + options.soak_seconds / 10
            while time.monotonic() < end:
                crowd.append(misbehave(server, chance))
                with contextlib.suppress(BlockingIOError, ConnectionError):
                    chance.choice(crowd).recv(chance.randrange(1, 50_000), socket.MSG_DONTWAIT)
                if len(crowd) > 100:
                    crowd.pop(chance.randrange(len(crowd))).close()
                rounds += 1
                assert client.call("HINCRBY", "counts", rounds % 1000, 1) == (rounds + 999) // 1000
                client.call("PUBLISH", "news", "x" * 2000)
                time.sleep(0.005)
            while crowd:
                crowd.pop().close()
            wait_until(lambda: client.info()["connected_clients"] == "1")
            time.sleep(1)
            print(f"{tenth}0%: {rounds:,} bad clients, {resident_bytes(server) / MB:.1f} MB resident", flush=True)
        assert sorted(client.call("KEYS", "*")) == [b"big", b"counts"]
        assert sum(map(int, client.call("HVALS", "counts"))) == rounds


def main() -> None:
    trials = {trial.__name__: trial for trial in (idle, shifting_sizes, hit_rates, mass_expiry, spread_expiry, soak)}
    parser = argparse.ArgumentParser(prog="python3 -m tests.bench.endurance", description=__doc__)
    parser.add_argument("trials", nargs="*", default=list(trials), help=f"some of {', '.join(trials)}; default all")
    parser.add_argument("--server", type=Path, default=RELEASE_SERVER)
    parser.add_argument("--soak-seconds", type=float, default=600)
    options = parser.parse_args()
    for name in options.trials:
        print(f"== {name}: {trials[name].__doc__}", flush=True)
        trials[name](options.server, options)


if __name__ == "__main__":
    main()
