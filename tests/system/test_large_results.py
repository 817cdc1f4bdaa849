"""One command cannot take the data far past maxmemory."""

import random

import pytest

from tests.harness.resp import ReplyError

MB = 1 << 20
NOISE = random.Random(1).randbytes(6 * MB)
MEMBERS = [NOISE[start : start + 1000] for start in range(0, len(NOISE), 1000)]
SOURCES = {
    "string": ("SET", "from", NOISE),
    "set": ("SADD", "from", *MEMBERS),
    "zset": ("ZADD", "from", *(word for member in MEMBERS for word in (1, member))),
    "text": ("SET", "from", "x" * 6 * MB),
    "texts": ("RPUSH", "from", *["x" * 1000] * 6000),
}


def leave_room(client, room):
    client.call("CONFIG", "SET", "maxmemory", int(client.info("memory")["used_memory"]) + room)


def check_needs_room(client, command):
    leave_room(client, MB)
    with pytest.raises(ReplyError, match="^OOM"):
        client.call(*command)
    assert client.call("EXISTS", "to") == 0
    leave_room(client, 8 * MB)
    client.call(*command)
    assert client.call("EXISTS", "to") == 1


@pytest.mark.parametrize(
    ("source", "command"),
    [
        ("string", "COPY from to"),
        ("string", "BITOP NOT to from"),
        ("string", "BITOP OR to from from missing"),
        ("set", "SUNIONSTORE to from from"),
        ("set", "SINTERSTORE to from from"),
        ("set", "SDIFFSTORE to from missing"),
        ("set", "SORT from BY nosort STORE to"),
        ("set", "ZUNIONSTORE to 1 from"),
        ("zset", "ZRANGESTORE to from 0 -1"),
        ("zset", "GEOSEARCHSTORE to from FROMLONLAT 0 0 BYRADIUS 30000 km"),
    ],
)
def test_a_result_must_fit(client, source, command):
    client.call(*SOURCES[source])
    check_needs_room(client, command.split())


@pytest.mark.parametrize("words", ["SET to", "APPEND to", "SETRANGE to 9", "RPUSH to", "HSET to field"])
def test_arguments_must_fit(client, words):
    check_needs_room(client, [*words.split(), NOISE])


@pytest.mark.parametrize("source", ["text", "texts"])
def test_a_compressed_payload_must_fit_once_expanded(client, start_peer, source):
    with start_peer("redis").client() as redis:
        redis.call(*SOURCES[source])
        payload = redis.call("DUMP", "from")
    assert len(payload) < MB
    check_needs_room(client, ["RESTORE", "to", 0, payload])


def test_large_sources_may_give_a_small_result(client):
    client.pipeline([SOURCES["set"], ("SADD", "few", MEMBERS[0], "other"), ("SET", "bits", NOISE), ("SET", "a", "a")])
    leave_room(client, MB)
    commands = [
        "SINTERSTORE to from few",
        "SDIFFSTORE to from from",
        "ZINTERSTORE to 2 from few",
        "BITOP AND to bits a",
    ]
    assert client.pipeline(command.split() for command in commands) == [1, 0, 1, len(NOISE)]


def test_what_has_just_been_deleted_leaves_room(client):
    client.pipeline([SOURCES["set"], ("SET", "string", NOISE)])
    leave_room(client, MB)
    assert client.pipeline([("MULTI",), ("DEL", "from"), ("COPY", "string", "to"), ("EXEC",)])[-1] == [1, 1]
