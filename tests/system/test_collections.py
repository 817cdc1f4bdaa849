"""What collections promise beyond single replies: complete scans, no lost elements, and costs that follow the data."""

import socket
import struct

import pytest

from tests.harness.server import wait_until


class Collection:
    """The keyspace, or one key, as a set of names."""

    def __init__(self, client, kind: str) -> None:
        self._client = client
        self._kind = kind.removesuffix(" of integers")
        self._prefix = b"" if kind.endswith("integers") else b"m"

    def names(self, numbers) -> list[bytes]:
        return [b"%b%d" % (self._prefix, number) for number in numbers]

    def add(self, names: list[bytes]) -> None:
        start = {"keys": ["MSET"], "hash": ["HSET", "k"], "set": ["SADD", "k"], "zset": ["ZADD", "k"]}[self._kind]
        rows = [(name,) if self._kind == "set" else (1, name) if self._kind == "zset" else (name, 1) for name in names]
        self._client.call(*start, *(word for row in rows for word in row))

    def remove(self, names: list[bytes]) -> None:
        start = {"keys": ["DEL"], "hash": ["HDEL", "k"], "set": ["SREM", "k"], "zset": ["ZREM", "k"]}[self._kind]
        if names:
            self._client.call(*start, *names)

    def pages(self, count: int):
        start = ["SCAN"] if self._kind == "keys" else [f"{self._kind[0]}SCAN", "k"]
        cursor = None
        while cursor != b"0":
            cursor, items = self._client.call(*start, cursor or 0, "COUNT", count)
            assert int(cursor) < 2**53
            yield items[::2] if self._kind in ("hash", "zset") else items


@pytest.fixture(params=["keys", "hash", "set", "set of integers", "zset"])
def collection(request, client):
    return Collection(client, request.param)


def test_a_scan_finds_what_stays_while_the_rest_grows_and_shrinks(collection):
    staying = collection.names(range(3000))
    collection.add(staying)
    seen = set()
    for step, page in enumerate(collection.pages(50)):
        seen.update(page)
        passing = collection.names(range(10_000 * (1 + step % 4), 10_000 * (2 + step % 4)))
        if step < 16:
            (collection.add if step // 4 % 2 == 0 else collection.remove)(passing)
    assert step >= 16
    assert seen.issuperset(staying)


def test_deleting_each_page_drains_everything(client, collection):
    names = collection.names(range(20_000))
    collection.add(names)
    seen = []
    for page in collection.pages(100):
        seen += page
        collection.remove(page)
    assert sorted(seen) == sorted(names)
    assert client.call("DBSIZE") == 0


WAITS = {
    "BLPOP q 0": ("RPUSH q a", "LLEN q"),
    "BLMOVE q other LEFT LEFT 0": ("RPUSH q a", "LLEN q"),
    "BLMPOP 0 2 other q RIGHT": ("RPUSH q a", "LLEN q"),
    "BZPOPMIN q 0": ("ZADD q 1 a", "ZCARD q"),
    "BZMPOP 0 1 q MAX": ("ZADD q 1 a", "ZCARD q"),
}


def wait_for_waiters(client, count: int) -> None:
    wait_until(lambda: client.info("clients")["blocked_clients"] == str(count))


@pytest.mark.parametrize("resets", [False, True])
@pytest.mark.parametrize("wait", WAITS)
def test_a_waiter_that_has_left_takes_nothing(server, client, wait, resets):
    push, size = WAITS[wait]
    with server.client() as waiter:
        waiter.send(*wait.split())
        wait_for_waiters(client, 1)
        if resets:
            waiter.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    assert client.pipeline([push.split(), size.split()]) == [1, 1]
    wait_for_waiters(client, 0)


def test_waiters_are_served_oldest_first_past_those_that_left(server, client, cleanup):
    waiters = []
    for number in range(9):
        waiters.append(cleanup.enter_context(server.client()))
        waiters[-1].send("BLPOP", "q", 0)
        wait_for_waiters(client, number + 1)
    for waiter in waiters[::2]:
        waiter.close()
    client.call("RPUSH", "q", *"abcde")
    assert [waiter.read()[1] for waiter in waiters[1::2]] == [b"a", b"b", b"c", b"d"]
    assert client.call("LRANGE", "q", 0, -1) == [b"e"]
