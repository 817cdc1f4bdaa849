package clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.csc.CacheConfig;
import redis.clients.jedis.params.SetParams;

class JedisTest {
  private final HostAndPort server = new HostAndPort("127.0.0.1", Integer.parseInt(System.getenv("REDIS_PORT")));

  @Test
  void commandsTransactionsAndScripts() {
    try (var jedis = RedisClient.create(server)) {
      assertThat(jedis.set("jedis:lock", "a", SetParams.setParams().nx().ex(60))).isEqualTo("OK");
      assertThat(jedis.set("jedis:lock", "b", SetParams.setParams().nx())).isNull();
      try (var transaction = jedis.multi()) {
        transaction.hset("jedis:cart", "tea", "1");
        transaction.hincrBy("jedis:cart", "tea", 2);
        assertThat(transaction.exec()).containsExactly(1L, 3L);
      }
      assertThat(jedis.hgetAll("jedis:cart")).isEqualTo(Map.of("tea", "3"));
      assertThat(jedis.eval("return redis.call('GET', KEYS[1])", List.of("jedis:lock"), List.of())).isEqualTo("a");
    }
  }

  @Test
  void theClientSideCacheIsInvalidated() {
    var cachingClient = RedisClient.builder()
        .hostAndPort(server)
        .clientConfig(DefaultJedisClientConfig.builder().resp3().build())
        .cacheConfig(CacheConfig.builder().build());
    try (var reader = cachingClient.build(); var writer = RedisClient.create(server)) {
      writer.set("jedis:price", "1");
      assertThat(reader.get("jedis:price")).isEqualTo("1");
      assertThat(reader.getCache().getSize()).isEqualTo(1);
      writer.set("jedis:price", "2");
      await().until(() -> reader.get("jedis:price").equals("2"));
    }
  }
}
