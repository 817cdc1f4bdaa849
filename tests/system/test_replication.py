"""Redwing as both primary and replica."""

import os
import re
import signal
import socket
from contextlib import contextmanager

import pytest

from tests.harness.data_files import contents
from tests.harness.replication import (
    Relay,
    ScriptedPrimary,
    call,
    follow,
    info,
    link_error,
    sync_counts,
    wait_for_replica,
)
from tests.harness.resp import ReplyError, encode
from tests.harness.server import Server, wait_until

LIBRARY = "#!lua name=library\nredis.register_function('f', function() return 7 end)"


@pytest.fixture
def replica(start, server):
    """It follows `server`."""
    replica = start("--replicaof", "127.0.0.1", server.port)
    wait_for_replica(replica, server)
    return replica


@contextmanager
def frozen(server: Server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


def commands(*lines: str) -> bytes:
    return b"".join(encode(line.encode().split()) for line in lines)


def test_a_full_sync_replaces_keys_and_functions_and_survives_a_crash(server, client, start_server):
    client.pipeline([("SET", "a", 1), ("FUNCTION", "LOAD", LIBRARY), ("SELECT", 3), ("SETBIT", "sparse", 2**32 - 1, 1)])
    replica = start_server()
    call(replica, "SET", "old", 1)
    follow(replica, server)
    client.call("SET", "later", 2)
    assert client.call("WAIT", 1, 0) == 1
    assert int(info(replica)["total_net_repl_input_bytes"]) < 10_000
    replica.kill()
    replica.start()
    with replica.client() as reader:
        reads = [("KEYS", "*"), ("FCALL", "f", 0), ("SELECT", 3), ("BITPOS", "sparse", 1), ("GET", "later")]
        assert reader.pipeline(reads) == [[b"a"], 7, "OK", 2**32 - 1, b"2"]
    assert not [*server.directory.iterdir(), *replica.directory.glob("temp-sync-*")]


def test_role_and_info_describe_both_ends(server, client, replica):
    client.call("SET", "a", 1)
    client.call("WAIT", 1, 0)
    offset = int(info(server)["master_repl_offset"])
    assert client.call("ROLE") == [b"master", offset, [[b"127.0.0.1", b"%d" % replica.port, b"%d" % offset]]]
    assert call(replica, "ROLE") == [b"slave", b"127.0.0.1", server.port, b"connected", offset]
    assert info(server)["slave0"].startswith(f"ip=127.0.0.1,port={replica.port},state=online,offset={offset},lag=")
    assert call(replica, "SLAVEOF", "127.0.0.1", server.port) == "OK Already connected to specified master"
    assert call(replica, "CONFIG", "GET", "replicaof") == [b"replicaof", b"127.0.0.1 %d" % server.port]


def test_a_replica_refuses_writes_unless_it_is_told_otherwise(server, client, replica):
    with replica.client() as reader:
        for command in (("SET", "a", 1), ("EVAL", "return redis.call('SET', 'a', 1)", 0), ("BLPOP", "a", 0)):
            with pytest.raises(ReplyError, match="^READONLY You can't write against a read only replica"):
                reader.call(*command)
        for command in (("WAIT", 0, 0), ("WAITAOF", 0, 0, 0)):
            with pytest.raises(ReplyError, match="cannot be used with replica instances"):
                reader.call(*command)
        reader.call("CONFIG", "SET", "replica-read-only", "no")
        assert reader.call("SET", "a", 1) == "OK"


def test_becoming_a_replica_ends_waits_and_queued_writes(server, start):
    demoted = start()
    with demoted.client() as waiter, demoted.client() as queuer:
        waiter.send("BLPOP", "jobs", 0)
        queuer.pipeline([("MULTI",), ("SET", "a", 1)])
        wait_until(lambda: info(demoted)["blocked_clients"] == "1")
        follow(demoted, server)
        with pytest.raises(ReplyError, match="^UNBLOCKED"):
            waiter.read()
        with pytest.raises(ReplyError, match="^EXECABORT .* READONLY"):
            queuer.call("EXEC")


def test_a_replica_hides_expired_keys_until_it_is_promoted(server, start, cleanup):
    replica = start()
    primary = cleanup.enter_context(ScriptedPrimary(replica))
    primary.full_sync()
    primary.socket.sendall(commands("SET due 1 PXAT 1", "SET marker 1"))
    wait_until(lambda: call(replica, "DBSIZE") == 2)
    assert (call(replica, "GET", "due"), call(replica, "DBSIZE")) == (None, 2)
    call(replica, "REPLICAOF", "NO", "ONE")
    wait_until(lambda: call(replica, "DBSIZE") == 1)


def test_a_link_that_is_cut_at_any_byte_resumes_without_a_full_sync(server, client, start, cleanup):
    replica, relay = start(), cleanup.enter_context(Relay(server.port))
    follow(replica, server, relay.port)
    client.call("SELECT", 5)
    allowances = range(1, 100, 14)
    for allowance in allowances:
        relay.allowance = allowance
        client.pipeline([("INCR", "n"), ("MULTI",), ("INCR", "n"), ("INCR", "n"), ("EXEC",), ("INCR", "n")])
        link_error(replica)
        relay.allowance = float("inf")
        wait_for_replica(replica, server)
    with replica.client() as reader:
        assert reader.pipeline([("SELECT", 5), ("GET", "n")])[1] == b"%d" % (4 * len(allowances))
    assert sync_counts(server) == (1, len(allowances))


def test_missing_more_than_the_backlog_takes_a_full_sync(server, client, start, cleanup):
    client.call("CONFIG", "SET", "repl-backlog-size", "64kb")
    replica, relay = start("--replica-serve-stale-data", "no"), cleanup.enter_context(Relay(server.port))
    follow(replica, server, relay.port)
    relay.allowance = 0
    link_error(replica)
    with pytest.raises(ReplyError, match="^MASTERDOWN"):
        call(replica, "GET", "big")
    call(replica, "CONFIG", "SET", "replica-serve-stale-data", "yes")
    with pytest.raises(ReplyError, match="^NOMASTERLINK"):
        call(replica, "PSYNC", "?", -1)
    wait_until(lambda: info(server)["connected_slaves"] == "0")
    client.call("SET", "big", "x" * 200_000)
    relay.allowance = float("inf")
    wait_for_replica(replica, server)
    assert (call(replica, "STRLEN", "big"), sync_counts(server)) == (200_000, (2, 0))


def test_after_a_promotion_the_others_resume(server, client, replica, start):
    sibling = start()
    follow(sibling, server)
    client.pipeline([("SELECT", 2), ("SET", "before", 1), ("WAIT", 2, 0)])
    with replica.client() as promoter:
        promoter.pipeline([("MULTI",), ("REPLICAOF", "NO", "ONE"), ("EXEC",), ("SET", "after", 2)])
    for other in (sibling, server):
        follow(other, replica)
        assert call(other, "KEYS", "*") == [b"after"]
    assert sync_counts(replica) == (0, 2)


@pytest.mark.parametrize("in_transaction", [False, True])
def test_an_old_primary_that_took_more_writes_gets_a_full_sync(server, client, replica, in_transaction):
    call(replica, "REPLICAOF", "NO", "ONE")
    call(replica, "SET", "kept", "x" * 1000)
    steps = [("SET", "lost", 1), ("REPLICAOF", "127.0.0.1", replica.port)]
    client.pipeline([("MULTI",), *steps, ("EXEC",)] if in_transaction else steps)
    wait_for_replica(server, replica)
    assert (client.call("KEYS", "*"), sync_counts(replica)) == ([b"kept"], (1, 0))


def test_a_chain_passes_on_the_stream_and_its_database(server, client, replica, start):
    client.pipeline([("SELECT", 4), ("INCR", "n"), ("WAIT", 1, 0)])
    last = start()
    follow(last, replica)
    client.call("INCR", "n")
    wait_for_replica(last, server)
    with last.client() as reader:
        assert reader.pipeline([("SELECT", 4), ("GET", "n")])[1] == b"2"
    other = start()
    call(other, "SET", "other", 1)
    follow(replica, other)
    wait_for_replica(last, other)
    assert (call(last, "KEYS", "*"), info(last).get("db4")) == ([b"other"], None)


def test_wait_counts_only_replicas_that_have_the_write(server, client, replica):
    assert client.pipeline([("SET", "a", 1), ("WAIT", 1, 0), ("WAIT", 2, 20)]) == ["OK", 1, 1]
    with frozen(replica):
        assert client.call("WAIT", 1, 0) == 1
        assert client.pipeline([("SET", "a", 2), ("WAIT", 1, 50), ("MULTI",), ("WAIT", 1, 0), ("EXEC",)])[1::3] == [
            0,
            [0],
        ]
        client.send("WAIT", 1, 0)
    assert (client.read(), call(replica, "GET", "a")) == (1, b"2")


def test_waitaof_counts_only_replicas_with_a_log(server, client, replica, start_server):
    logged = start_server("--appendonly", "yes")
    follow(logged, server)
    assert client.pipeline([("SET", "a", 1), ("WAITAOF", 0, 1, 0), ("WAITAOF", 0, 2, 50)]) == ["OK", [0, 1], [0, 1]]
    call(logged, "CONFIG", "SET", "appendfsync", "no")
    assert client.pipeline([("SET", "a", 2), ("WAIT", 2, 0), ("WAITAOF", 0, 1, 50)]) == ["OK", 2, [0, 0]]


def test_too_few_replicas_in_touch_stop_writes(start):
    primary, replica = start("--min-replicas-to-write", 1, "--min-replicas-max-lag", 1), start()
    with pytest.raises(ReplyError, match="^NOREPLICAS"):
        call(primary, "SET", "a", 1)
    follow(replica, primary)
    wait_until(lambda: info(primary)["min_slaves_good_slaves"] == "1")
    assert call(primary, "SET", "a", 1) == "OK"
    with frozen(replica), primary.client() as client:
        wait_until(lambda: "NOREPLICAS" in str(client.pipeline([("SET", "a", 2)])))
        assert client.call("EXISTS", "a") == 1


def test_silence_drops_the_link_at_both_ends(start, cleanup):
    primary, replica = start("--repl-timeout", 1), start("--repl-timeout", 1)
    cleanup.enter_context(ScriptedPrimary(replica)).full_sync()
    cleanup.enter_context(primary.client()).send("PSYNC", "?", -1)
    link_error(replica, "repl-timeout")
    wait_until(lambda: "longer than repl-timeout" in primary.log())
    assert info(primary)["connected_slaves"] == "0"


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ("cut", "the connection was closed"),
        ("damaged", "checksum"),
        ("unknown type", "stopped following: .*MBbloomCF.*cuckoo"),
    ],
)
def test_a_failed_full_sync_leaves_the_old_data_in_memory_and_on_disk(start_server, cleanup, fault, error):
    replica = start_server()
    with replica.client() as client:
        client.pipeline([("SET", "old", 1), ("SAVE",), ("SET", "newer", 2), ("WAITAOF", 1, 0, 0)])
    files = contents(replica.directory)
    primary = cleanup.enter_context(ScriptedPrimary(replica))
    start = b"REDIS0011\x00\x03new\x01x"
    if fault == "cut":
        primary.offer(1000)
        primary.socket.sendall(start)
        wait_until(lambda: info(replica).get("master_sync_read_bytes") == str(len(start)))
        primary.socket.close()
    elif fault == "damaged":
        primary.full_sync(start + b"\xff12345678")
    else:
        primary.full_sync(start + b"\x07\x06cuckoo\x81\x30\x16\xe5\xa2\x89\x82\x14\x04\x00\xff" + bytes(8))
    assert re.search(error, link_error(replica))
    assert sorted(call(replica, "KEYS", "*")) == [b"newer", b"old"]
    wait_until(lambda: not any(replica.directory.glob("temp-sync-*")))
    assert contents(replica.directory) == files


def test_a_crash_during_a_full_sync_leaves_the_old_data_and_no_litter(start_server, cleanup):
    replica = start_server()
    call(replica, "SET", "old", 1)
    cleanup.enter_context(ScriptedPrimary(replica)).offer(1000)
    wait_until(lambda: any(replica.directory.glob("temp-sync-*")))
    replica.kill()
    replica.start()
    assert (call(replica, "KEYS", "*"), list(replica.directory.glob("temp-sync-*"))) == ([b"old"], [])


def test_a_snapshot_may_end_with_a_mark_that_comes_in_pieces(server, cleanup):
    primary, mark = cleanup.enter_context(ScriptedPrimary(server)), b"m" * 39 + b"!"
    primary.accept()
    primary.socket.sendall(
        b"+FULLRESYNC %b 9\r\n$EOF:%b\r\n%b%b" % (primary.ID, mark, primary.EMPTY_SNAPSHOT, mark[:30])
    )
    wait_until(lambda: int(info(server).get("master_sync_read_bytes", 0)) > 0)
    primary.socket.sendall(mark[30:] + (stream := commands("SET a 1")))
    wait_until(lambda: call(server, "GET", "a"))
    assert primary.accept() == [primary.ID, b"%d" % (9 + len(stream) + 1)]


@pytest.mark.parametrize(
    ("stream", "error"),
    [
        (commands("JSON.SET doc $ 1"), 'lacks the command "JSON.SET" on "doc"'),
        (commands("MULTI", "SET half 1", "JSON.SET doc $ 1", "EXEC"), 'lacks the command "JSON.SET" on "doc"'),
        (commands("SET a 1 NEWOPTION"), '"SET" on "a" failed: ERR syntax error'),
        (commands("SELECT 16"), '"SELECT" on "16" failed: ERR DB index is out of range'),
        (commands("SHUTDOWN"), 'may not send "SHUTDOWN"'),
        (b"*1\r\n:1\r\n", "malformed"),
    ],
)
def test_a_replica_stops_at_what_it_cannot_apply_and_says_which(server, cleanup, stream, error):
    primary = cleanup.enter_context(ScriptedPrimary(server))
    primary.full_sync()
    primary.socket.sendall(commands("SET before 1") + stream + commands("SET after 1"))
    assert error in link_error(server, "stopped following") and error in server.log()
    assert (info(server)["master_link_status"], info(server)["slave_priority"]) == ("down", "0")
    assert call(server, "KEYS", "*") == [b"before"]
    assert call(server, "REPLICAOF", "127.0.0.1", primary.port) == "OK"
    assert primary.accept() == [b"?", b"-1"]


@pytest.mark.parametrize(
    "stream",
    [
        commands("BF.RESERVE filter 0.0001 1 NONSCALING", "BF.MADD filter a b"),
        commands("SET big " + "x" * 300_000, "GETSET big small"),
    ],
    ids=["a filter that was full on the primary too", "a reply that nobody is sent"],
)
def test_a_replica_goes_on_where_it_does_not_differ(start, cleanup, stream):
    replica = start("--maxmemory-clients", "128kb")
    primary = cleanup.enter_context(ScriptedPrimary(replica))
    primary.full_sync()
    primary.socket.sendall(stream + commands("SET after 1"))
    assert wait_until(lambda: call(replica, "GET", "after") or info(replica).get("master_link_error")) == b"1"


def test_a_client_that_wants_only_a_snapshot_is_not_given_the_stream(server, client, replica):
    fields = info(server)
    with socket.create_connection(("127.0.0.1", server.port), 20) as link, link.makefile("rb") as stream:
        next_byte = int(fields["master_repl_offset"]) + 1
        link.sendall(commands("REPLCONF rdb-only 1", f"PSYNC {fields['master_replid']} {next_byte}"))
        assert stream.readline() == b"+OK\r\n"
        client.pipeline([("SET", "a", "x" * 1_000_000)] * 40)
        assert stream.read(12).lstrip().startswith(b"+FULLRESYNC")
    assert client.call("PING") == "PONG"


def test_a_replica_stops_on_a_signal_that_comes_together_with_writes(client, replica):
    with frozen(replica):
        client.call("SET", "a", 1)
        client.call("PING")
        replica.process.send_signal(signal.SIGTERM)
    assert replica.process.wait(20) == 0


def test_a_primary_that_cannot_write_a_snapshot_says_so_and_goes_on(server, start):
    server.directory.rmdir()
    replica = start("--replicaof", "127.0.0.1", server.port)
    wait_until(lambda: "no snapshot was made" in server.log())
    server.directory.mkdir()
    wait_for_replica(replica, server)


def test_a_replica_s_own_commands_cannot_garble_its_stream(server, client):
    with socket.create_connection(("127.0.0.1", server.port), 20) as link, link.makefile("rb") as stream:
        link.sendall(b"SYNC\r\n")
        while (header := stream.readline()) == b"\n":
            pass
        assert stream.read(int(header[1:])).startswith(b"REDIS")
        link.sendall(commands("PING", "NOSUCH", "PSYNC ? -1", "SET a 1", "SAVE"))
        expected = commands("SELECT 0", "SET a 1")
        assert stream.read(len(expected)) == expected


@pytest.mark.parametrize(
    "command", [("REPLICAOF", "a\nb", 1), ("REPLICAOF", "", 1), ("REPLCONF", "ip-address", "a,port=1")]
)
def test_a_host_that_would_break_info_is_refused(client, command):
    with pytest.raises(ReplyError, match="Invalid master host|not an address"):
        client.call(*command)
    assert client.call("ROLE") == [b"master", 0, []]


def test_failover_changes_places_without_a_full_sync(server, client, replica):
    with frozen(replica), server.client() as writer:
        assert client.pipeline([("SET", "a", 1), ("FAILOVER", "TO", "127.0.0.1", replica.port)]) == ["OK", "OK"]
        writer.send("SET", "a", 2)
        assert (info(server)["master_failover_state"], client.call("GET", "a")) == ("waiting-for-sync", b"1")
        with pytest.raises(ReplyError, match="not allowed while failing over"):
            client.call("REPLICAOF", "NO", "ONE")
        replica.process.send_signal(signal.SIGCONT)
        with pytest.raises(ReplyError, match="^READONLY"):
            writer.read()
    assert call(replica, "INCR", "a") == 2
    wait_for_replica(server, replica)
    assert (client.call("GET", "a"), sync_counts(replica)) == (b"2", (0, 1))


def test_a_failover_that_times_out_or_is_aborted_lets_writes_go_on(server, client, replica):
    with frozen(replica):
        assert client.pipeline([("INCR", "n"), ("FAILOVER", "TIMEOUT", 10), ("INCR", "n")]) == [1, "OK", 2]
        client.call("FAILOVER", "TO", "127.0.0.1", replica.port, "FORCE", "TIMEOUT", 10)
        wait_until(lambda: info(server)["master_failover_state"] == "failover-in-progress")
        assert client.pipeline([("FAILOVER", "ABORT"), ("INCR", "n")]) == ["OK", 3]
    wait_for_replica(replica, server)
    assert call(replica, "GET", "n") == b"3"


@pytest.mark.parametrize("how", ["signal", "command"])
def test_a_stopping_primary_lets_its_replica_catch_up(server, client, replica, how):
    with frozen(replica):
        client.call("SET", "big", b"x" * 30_000_000)
        server.process.terminate() if how == "signal" else client.send("SHUTDOWN")
    assert (server.process.wait(20), call(replica, "STRLEN", "big")) == (0, 30_000_000)


@pytest.mark.parametrize("stage", ["online", "full sync"])
def test_a_replica_that_reads_nothing_is_dropped_at_its_limit(server, client, replica, stage):
    client.call("CONFIG", "SET", "repl-backlog-size", "64kb", "client-output-buffer-limit", "replica 2mb 0 0")
    if stage == "full sync":
        for number in range(20):
            client.pipeline([("SET", number, os.urandom(1 << 20)), ("WAIT", 1, 0)])
    with server.client() as slow:
        slow.send("PSYNC", "?", -1)
        wait_until(lambda: ("online" if stage == "online" else "send_bulk") in info(server).get("slave1", ""))
        wait_until(
            lambda: client.pipeline([("SET", "a", b"x" * 500_000), ("WAIT", 1, 0)]) and "slave1" not in info(server)
        )
    assert info(server)["client_output_buffer_limit_disconnections"] == "1"
    wait_until(lambda: int(info(server)["mem_total_replication_buffers"]) < 200_000)
    assert info(replica)["master_link_status"] == "up"


def test_a_replica_logs_in_as_a_user_who_may_only_replicate(start):
    primary = start("--requirepass", "admin-secret")
    with primary.client() as admin:
        admin.call("AUTH", "admin-secret")
        admin.pipeline([("ACL", "SETUSER", "copier", "on", ">copy-secret", "+psync", "+replconf"), ("SET", "a", 1)])
    replica = start("--replicaof", "127.0.0.1", primary.port)
    link_error(replica, "NOAUTH")
    call(replica, "CONFIG", "SET", "masterauth", "copy-secret")
    link_error(replica, "WRONGPASS")
    call(replica, "CONFIG", "SET", "masteruser", "copier")
    wait_until(lambda: info(replica)["master_link_status"] == "up")
    assert call(replica, "GET", "a") == b"1" and "secret" not in replica.log()


def test_either_end_can_kill_the_link_and_messages_cross_it(server, client, replica):
    for end, kind in ((replica, "master"), (server, "replica")):
        assert call(end, "CLIENT", "KILL", "TYPE", kind) == 1
        assert client.pipeline([("INCR", "n"), ("WAIT", 1, 0)])[1] == 1
    assert sync_counts(server) == (1, 2)
    with replica.client() as subscriber:
        subscriber.call("SUBSCRIBE", "news")
        client.call("PUBLISH", "news", "hello")
        assert subscriber.read() == [b"message", b"news", b"hello"]
