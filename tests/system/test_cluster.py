"""Cluster mode: one node that owns every slot."""

import pytest

from tests.harness import cases
from tests.harness.data_files import FILES, refusal
from tests.harness.peers import peer_program
from tests.harness.programs import run
from tests.harness.resp import ReplyError
from tests.harness.server import NO_PERSISTENCE

CLUSTER = (*NO_PERSISTENCE, "--cluster-enabled", "yes")
RESHAPING = (
    *("MEET 127.0.0.1 1", "FORGET id", "REPLICATE id", "FAILOVER", "ADDSLOTS 1", "ADDSLOTSRANGE 1 2", "DELSLOTS 1"),
    *("DELSLOTSRANGE 1 2", "FLUSHSLOTS", "SETSLOT 1 STABLE", "SET-CONFIG-EPOCH 1", "BUMPEPOCH", "RESET"),
)


@pytest.fixture
def server(start_server):
    return start_server(*CLUSTER)


@pytest.mark.parametrize("case", cases.load(FILES / "cluster.cases"), ids=lambda case: case.title)
def test_replies_are_those_of_a_real_cluster(server, case):
    assert not (fault := cases.check(case, server.port)), fault


def test_the_node_describes_itself_at_the_address_that_clients_reach(server):
    with server.client(3) as client:
        node = client.call("CLUSTER", "MYID")
        assert len(node) == len(client.call("CLUSTER", "MYSHARDID")) == 40
        assert client.call("HELLO")[b"mode"] == b"cluster" and client.info()["cluster_enabled"] == "1"
        assert client.call("CLUSTER", "INFO").startswith(b"cluster_state:ok\r\ncluster_slots_assigned:16384\r\n")
        assert client.call("CLUSTER", "SLOTS") == [[0, 16383, [b"127.0.0.1", server.port, node, {}]]]
        assert client.call("CLUSTER", "REPLICAS", node) == []
        assert b"KEYSLOT" in str(client.call("CLUSTER", "HELP")).encode()
        with pytest.raises(ReplyError, match="must be an address"):
            client.call("CONFIG", "SET", "cluster-announce-ip", "a b")
        client.call("CONFIG", "SET", "cluster-announce-ip", "red-wing", "cluster-announce-port", 7)
        assert client.call("CLUSTER", "NODES") == node + b" red-wing:7@0 myself,master - 0 0 0 connected 0-16383\n"
        (shard,) = client.call("CLUSTER", "SHARDS")
        assert shard[b"slots"] == [0, 16383]
        assert [shard[b"nodes"][0][name] for name in (b"id", b"endpoint", b"port")] == [node, b"red-wing", 7]


def test_shard_channels_of_several_slots_can_be_left_together_but_not_joined(client):
    with pytest.raises(ReplyError, match="^CROSSSLOT"):
        client.call("SSUBSCRIBE", "a", "b")
    assert client.call("SUNSUBSCRIBE", "a", "b") == [b"sunsubscribe", b"a", 0]


def test_joining_other_nodes_is_refused(client, program, tmp_path):
    for command in RESHAPING:
        with pytest.raises(ReplyError, match=f"^ERR CLUSTER {command.split()[0]} is not supported: .* one server"):
            client.call("CLUSTER", *command.split())
    assert "not allowed in cluster mode" in refusal(program, tmp_path, *CLUSTER, "--replicaof", "127.0.0.1", 1)


@pytest.mark.peers
def test_redis_cli_works_in_cluster_mode(server):
    cli = peer_program("redis", "cli")
    assert run(cli, "-c", "-p", server.port, input="SET a 1\nSET b 2\nGET a\n").split() == ["OK", "OK", "1"]
    assert "All 16384 slots covered" in run(cli, "--cluster", "check", f"127.0.0.1:{server.port}")
