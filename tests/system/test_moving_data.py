"""Files and DUMP payloads move from Redis and Valkey to Redwing, and back."""

import shutil
import subprocess

import pytest

from tests.harness.data_files import FILES, NO_LOG, check_cases, copy_data, increment, refusal, rewrite_log
from tests.harness.peers import peer_program
from tests.harness.resp import ReplyError
from tests.harness.server import NO_PERSISTENCE, free_port

PEER_FILES = FILES / "peers"
SOURCES = ["redis-6.2.rdb", "redis-7.0.rdb", "redis-8.8.rdb", "redis-8.8-basic.rdb", "valkey-9.1.rdb", "redis-8.8-aof"]


def cases_of(source: str):
    return PEER_FILES / (source.removesuffix(".rdb") + ".cases")


@pytest.mark.parametrize("source", SOURCES)
def test_a_peers_file_opens_and_survives_a_save_and_a_rewrite(start_server, tmp_path, source):
    server = start_server(directory=copy_data(PEER_FILES / source, tmp_path))
    check_cases(server, cases_of(source))

    with server.client() as client:
        client.call("SAVE")
    server.kill()
    shutil.rmtree(tmp_path / "appendonlydir")
    server.start()
    check_cases(server, cases_of(source))

    with server.client() as client:
        rewrite_log(client)
    server.kill()
    (tmp_path / "dump.rdb").unlink()
    server.start()
    check_cases(server, cases_of(source))


def test_a_type_that_we_lack_is_refused_by_name(program, tmp_path):
    output = refusal(program, copy_data(PEER_FILES / "redis-8.8-extras.rdb", tmp_path))
    assert "lacks the type array" in output
    assert '"arr:' in output


@pytest.mark.parametrize(
    "fixture", sorted(path for path in FILES.glob("redwing-*") if path.is_dir()), ids=lambda path: path.name
)
@pytest.mark.parametrize("removed", ["dump.rdb", "appendonlydir", None])
def test_a_folder_from_each_release_opens(start_server, tmp_path, fixture, removed):
    copy_data(fixture, tmp_path)
    if removed:
        (tmp_path / removed).rename(tmp_path / "unused")
    server = start_server(directory=tmp_path)
    check_cases(server, fixture.with_name(fixture.name + ".cases"))
    check_cases(server, cases_of("redis-8.8.rdb"))


def write_more(client) -> None:
    client.call("SELECT", 9)
    client.pipeline([("MULTI",), ("INCR", "counter"), ("SADD", "set", "a", "b"), ("EXEC",)])
    client.call("SET", "expiring", "value", "EX", 10_000)


@pytest.mark.parametrize(
    ("peer", "source"), [("redis", "redis-7.0.rdb"), ("redis", "valkey-9.1.rdb"), ("valkey", "redis-7.0.rdb")]
)
@pytest.mark.parametrize("appendonly", ["yes", "no"])
def test_a_peer_opens_our_files(start_server, start_peer, tmp_path, peer, source, appendonly):
    server = start_server(directory=copy_data(PEER_FILES / source, tmp_path))
    with server.client() as client:
        write_more(client)
    assert server.stop() == 0

    theirs = start_peer(peer, "--appendonly", appendonly, directory=tmp_path)
    # The peers describe streams differently from each other.
    check_cases(theirs, cases_of(source), without=("stream",))
    with theirs.client() as client:
        assert client.pipeline([("SELECT", 9), ("INCR", "counter"), ("SCARD", "set")]) == ["OK", 2, 2]
        assert client.call("TTL", "expiring") > 9000
    assert theirs.stop() == 0

    (tmp_path / ("dump.rdb" if appendonly == "yes" else "appendonlydir")).rename(tmp_path / "unused")
    with start_server(directory=tmp_path).client() as client:
        assert client.pipeline([("SELECT", 9), ("GET", "counter")]) == ["OK", b"2"]


def test_a_very_sparse_bitmap_is_small_on_disk_and_plain_in_a_payload(start_server, start_peer, tmp_path):
    server = start_server(*NO_LOG, directory=tmp_path)
    with server.client() as client, start_peer("redis", *NO_PERSISTENCE).client() as theirs:
        client.call("SETBIT", "likes", 40_000_000, 1)
        theirs.call("RESTORE", "likes", 0, client.call("DUMP", "likes"))
        assert theirs.call("BITPOS", "likes", 1) == 40_000_000
    server.stop()
    assert (tmp_path / "dump.rdb").stat().st_size < 1000
    with pytest.raises(RuntimeError, match="no matching module type 'RedwingBM'"):
        start_peer("redis", directory=tmp_path)
    server.start()
    with server.client() as client:
        assert client.pipeline([("BITPOS", "likes", 1), ("STRLEN", "likes")]) == [40_000_000, 5_000_001]


@pytest.mark.parametrize("peer", ["redis", "valkey"])
def test_a_sparse_bitmap_of_under_a_megabyte_is_small_in_a_dump_that_peers_open(start_server, start_peer, peer):
    server = start_server(*NO_LOG)
    with server.client() as client:
        offsets = [0, 7, 8, 24, 100, 180, 2300, 65_535, 65_536, *range(100_000, 103_000), 7_999_000]
        client.pipeline([*(("SETBIT", "likes", offset, 1) for offset in offsets), ("SETBIT", "likes", 7_999_999, 0)])
        likes = client.call("GET", "likes")
    server.stop()
    assert (server.directory / "dump.rdb").stat().st_size < 15_000
    with start_peer(peer, *NO_PERSISTENCE, directory=server.directory).client() as theirs:
        assert theirs.call("GET", "likes") == likes


@pytest.mark.parametrize(("source", "target"), [("redis", "valkey"), ("valkey", "redis")])
def test_a_payload_from_one_peer_reaches_the_other_through_our_log(start_server, start_peer, source, target):
    server = start_server()
    with server.client() as client, start_peer(source, *NO_PERSISTENCE).client() as theirs:
        theirs.call("RPUSH", "list", "a", "b")
        client.call("RESTORE", "list", 0, theirs.call("DUMP", "list"))
    server.kill()
    with start_peer(target, "--appendonly", "yes", directory=server.directory).client() as theirs:
        assert theirs.call("LRANGE", "list", 0, -1) == [b"a", b"b"]


def test_redis_check_aof_accepts_our_log(start_server, start_peer, tmp_path):
    with start_server("--aof-timestamp-enabled", "yes", directory=tmp_path).client() as client:
        write_more(client)
    assert b"#TS:" in increment(tmp_path).read_bytes()
    manifest = tmp_path / "appendonlydir/appendonly.aof.manifest"
    subprocess.run([peer_program("redis", "check-aof"), manifest], check=True, capture_output=True)


def migrate_all(source, target) -> None:
    with source.client() as client:
        for database in range(16):
            client.call("SELECT", database)
            if keys := client.call("KEYS", "*"):
                assert client.call("MIGRATE", "127.0.0.1", target.port, "", database, 30_000, "KEYS", *keys) == "OK"
            assert client.call("DBSIZE") == 0


@pytest.mark.parametrize(("peer", "source"), [("redis", "redis-7.0.rdb"), ("valkey", "redis-6.2.rdb")])
def test_keys_migrate_to_a_peer_and_back(start_server, start_peer, tmp_path, peer, source):
    ours = start_server(directory=copy_data(PEER_FILES / source, tmp_path))
    theirs = start_peer(peer, *NO_PERSISTENCE)
    migrate_all(ours, theirs)
    migrate_all(theirs, ours)
    ours.kill()
    ours.start()
    # A deadline travels as a duration, so it moves by the time in flight.
    check_cases(ours, cases_of(source), without=("expir", "== database"))


def test_migrate_removes_only_what_the_target_took(start_server):
    source, target = start_server(), start_server(*NO_PERSISTENCE)
    with source.client() as client, target.client() as theirs:

        def migrate(key, database, *options):
            return client.call("MIGRATE", "127.0.0.1", target.port, key, database, 30_000, *options)

        client.call("MSET", "a", 1, "b", 2, "c", 3, "d", 4)
        client.call("EXPIRE", "a", 10_000)
        theirs.call("SET", "b", "theirs")
        assert migrate("absent", 0) == "NOKEY"
        with pytest.raises(ReplyError, match="replied with error: ERR DB index is out of range"):
            migrate("a", 99)
        with pytest.raises(ReplyError, match="replied with error: WRONGPASS"):
            migrate("a", 0, "AUTH2", "nobody", "wrong")
        with pytest.raises(ReplyError, match="^IOERR error or timeout writing"):
            client.call("MIGRATE", "127.0.0.1", free_port(), "a", 0, 1000)
        assert theirs.call("DBSIZE") == 1
        with pytest.raises(ReplyError, match="replied with error: BUSYKEY"):
            migrate("", 0, "KEYS", "a", "b", "c")
        assert theirs.call("MGET", "a", "b", "c") == [b"1", b"theirs", b"3"]
        assert theirs.call("TTL", "a") > 9000
        assert migrate("b", 0, "COPY", "REPLACE") == "OK"
        assert theirs.call("GET", "b") == b"2"
    source.kill()
    source.start()
    with source.client() as client:
        assert sorted(client.call("KEYS", "*")) == [b"b", b"d"]


def test_restore_asking_restores_like_restore(client):
    client.call("RPUSH", "list", "a", "b")
    assert client.call("RESTORE-ASKING", "copy", 0, client.call("DUMP", "list")) == "OK"
    assert client.call("LRANGE", "copy", 0, -1) == [b"a", b"b"]
