"""redis-py, in both protocols."""

import pytest
import redis
from redis.cache import CacheConfig

from tests.harness.server import NO_PERSISTENCE, wait_until


@pytest.fixture(params=[2, 3], ids=["resp2", "resp3"])
def connect(request, cleanup):
    def connect_to(server, **options):
        options = {"protocol": request.param, "decode_responses": True} | options
        return cleanup.enter_context(redis.Redis("127.0.0.1", server.port, **options))

    return connect_to


@pytest.fixture
def db(server, connect):
    return connect(server, client_name="shop", db=3)


def test_replies_have_their_python_types(db):
    assert db.set("name", "Zoë", ex=100) is True
    assert db.mget("name", "missing") == ["Zoë", None]
    assert db.incrbyfloat("price", 1.25) == 1.25
    db.hset("cart", mapping={"tea": 2})
    assert db.hgetall("cart") == {"tea": "2"}
    db.zadd("board", {"ann": 1.5})
    assert db.zscore("board", "ann") == 1.5
    with pytest.raises(redis.ResponseError, match="WRONGTYPE"):
        db.lpush("name", "x")


def test_a_password_is_checked(start_server, connect):
    server = start_server(*NO_PERSISTENCE, "--requirepass", "sesame")
    assert connect(server, password="sesame").ping()
    for password in (None, "wrong"):
        with pytest.raises(redis.AuthenticationError):
            connect(server, password=password, retry=None).ping()


def test_a_watched_key_that_changes_aborts_the_transaction(db):
    with db.pipeline() as transaction:
        transaction.watch("stock")
        db.set("stock", 5)
        transaction.multi()
        with pytest.raises(redis.WatchError):
            transaction.decr("stock").execute()
    assert db.pipeline().decr("stock").get("stock").execute() == [4, "4"]


def test_a_script_is_loaded_when_the_server_lacks_it(db):
    add = db.register_script("return redis.call('INCRBY', KEYS[1], ARGV[1])")
    assert add(["total"], [2]) == 2
    db.script_flush()
    assert add(["total"], [3], client=db.pipeline()).execute() == [5]


def test_a_lock_has_one_owner(db):
    with db.lock("job", timeout=100) as lock:
        assert not db.lock("job").acquire(blocking=False)
        lock.extend(100)
        assert db.ttl("job") > 100
    assert db.lock("job").acquire(blocking=False)


def test_a_subscriber_gets_messages(db):
    with db.pubsub() as subscriber:
        subscriber.psubscribe("news.*")
        assert subscriber.get_message(timeout=30)["type"] == "psubscribe"
        assert db.publish("news.tea", "brewed") == 1
        message = subscriber.get_message(timeout=30)
    assert (message["channel"], message["data"]) == ("news.tea", "brewed")


def test_a_consumer_group_tracks_what_is_pending(db):
    db.xgroup_create("jobs", "workers", mkstream=True)
    job = db.xadd("jobs", {"send": "mail"})
    db.xreadgroup("workers", "ann", {"jobs": ">"})
    assert db.xpending("jobs", "workers")["consumers"] == [{"name": "ann", "pending": 1}]
    assert db.xautoclaim("jobs", "workers", "bob", 0)[1] == [(job, {"send": "mail"})]
    assert db.xinfo_stream("jobs", full=True)["length"] == 1


def test_introspection_parses(db):
    db.set("name", "x", ex=100)
    assert db.info()["db3"]["expires"] == 1
    assert db.info("commandstats")["cmdstat_set"]["calls"] == 1
    assert db.client_info()["lib-name"].startswith("redis-py")
    assert [(client["name"], client["db"]) for client in db.client_list()][-1] == ("shop", "3")
    assert db.command()["get"]["arity"] == 2
    assert db.memory_stats()["keys.count"] == 1
    db.config_set("slowlog-log-slower-than", 0)
    db.get("name")
    assert db.slowlog_get(1)[0]["command"] in ("GET name", b"GET name")


def test_bloom_filters(db, request):
    if request.config.getoption("--redis"):
        pytest.skip("conda-forge's Redis has no Bloom module")
    bloom = db.bf()
    assert bloom.reserve("seen", 0.001, 1000)
    assert bloom.add("seen", "a") == 1
    assert bloom.madd("seen", "a", "b") == [0, 1]
    assert bloom.mexists("seen", "b", "c") == [1, 0]
    assert bloom.insert("seen", ["c"], noCreate=True) == [1]
    assert bloom.card("seen") == 3
    assert bloom.exists("seen", "c") == 1


@pytest.mark.parametrize(
    "change",
    [("SET", "price", 2), ("EVAL", "redis.call('DEL', 'price')", 0), ("PEXPIRE", "price", 1), ("FLUSHALL",)],
    ids=lambda change: change[0],
)
def test_the_client_side_cache_is_invalidated(server, client, change):
    client.call("SET", "price", 1)
    with redis.Redis("127.0.0.1", server.port, protocol=3, cache_config=CacheConfig()) as cached:
        assert [cached.get("price"), cached.get("price")] == [b"1", b"1"]
        assert client.info("commandstats")["cmdstat_get"].startswith("calls=1,")
        client.call(*change)
        wait_until(lambda: cached.get("price") != b"1", seconds=20)
