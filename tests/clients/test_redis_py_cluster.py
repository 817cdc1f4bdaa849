"""redis-py's cluster client."""

import pytest
import redis
from redis.exceptions import ClusterCrossSlotError


@pytest.fixture(params=[2, 3])
def cluster(cluster_server, request):
    with redis.RedisCluster("127.0.0.1", cluster_server.port, protocol=request.param, decode_responses=True) as client:
        yield client


def test_commands_pipelines_transactions_and_scripts(cluster):
    cluster.mset_nonatomic({"a": 1, "b": 2})
    assert cluster.pipeline().incr("a").incr("b").execute() == [2, 3]
    assert cluster.pipeline(transaction=True).sadd("{u}:a", 1).sadd("{u}:b", 2).execute() == [1, 1]
    assert cluster.eval("return redis.call('GET', KEYS[1])", 1, "b") == "3"
    assert sorted(cluster.scan_iter()) == ["a", "b", "{u}:a", "{u}:b"]
    assert cluster.cluster_keyslot("{u}:a") == cluster.keyslot("u")


def test_the_server_refuses_to_cross_slots(cluster):
    with pytest.raises(ClusterCrossSlotError):
        cluster.execute_command("MGET", "a", "b", target_nodes=cluster.get_default_node())


def test_shard_channels(cluster):
    with cluster.pubsub() as subscriber:
        subscriber.ssubscribe("news")
        assert subscriber.get_sharded_message(timeout=20)["type"] == "ssubscribe"
        assert cluster.spublish("news", "hello") == 1
        assert subscriber.get_sharded_message(timeout=20)["data"] == "hello"
