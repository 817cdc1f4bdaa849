package clients;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.springframework.session.FindByIndexNameSessionRepository.PRINCIPAL_NAME_INDEX_NAME;

import java.io.Serializable;
import java.net.CookieManager;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.data.redis.connection.BitFieldSubCommands;
import org.springframework.data.redis.connection.BitFieldSubCommands.BitFieldType;
import org.springframework.data.redis.connection.RedisStringCommands.BitOperation;
import org.springframework.data.redis.core.RedisCallback;
import org.springframework.data.redis.core.RedisTemplate;
import org.springframework.data.redis.core.ScanOptions;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.data.redis.core.ZSetOperations.TypedTuple;
import org.springframework.data.redis.serializer.RedisSerializer;
import org.springframework.session.data.redis.RedisIndexedSessionRepository;
import org.springframework.session.events.SessionDeletedEvent;
import org.springframework.session.events.SessionExpiredEvent;

@SpringBootTest(webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SpringTest {
  record User(long id, String name) implements Serializable {}

  @Autowired private RedisTemplate<Object, Object> objects;
  @Autowired private StringRedisTemplate strings;
  @Autowired private RedisIndexedSessionRepository sessions;
  @Autowired private Shop shop;
  @LocalServerPort private int webPort;

  Stream<RedisTemplate<?, ?>> templates() {
    return Stream.of(objects, strings);
  }

  @Test
  void objectsSurviveJavaSerialisation() {
    objects.opsForValue().set("user:7", new User(7, "Zoë"), Duration.ofHours(1));
    assertThat(objects.opsForValue().get("user:7")).isEqualTo(new User(7, "Zoë"));
    assertThat(objects.getExpire("user:7")).isBetween(3000L, 3600L);
    assertThat(strings.hasKey("user:7")).as("the serialised key is other bytes").isFalse();
  }

  @ParameterizedTest
  @MethodSource("templates")
  void bitmapsCountActiveUsers(RedisTemplate<String, String> redis) {
    var values = redis.opsForValue();
    assertThat(values.setBit("monday", 1, true)).isFalse();
    assertThat(values.setBit("monday", 1, true)).isTrue();
    values.setBit("monday", 9_000_000, true);
    values.setBit("tuesday", 9_000_000, true);
    var firstByte = BitFieldSubCommands.create().get(BitFieldType.UINT_8).valueAt(0);
    assertThat(values.bitField("monday", firstByte)).containsExactly(64L);

    RedisCallback<List<Long>> count = connection -> {
      var commands = connection.stringCommands();
      commands.bitOp(BitOperation.AND, key(redis, "both"), key(redis, "monday"), key(redis, "tuesday"));
      return List.of(commands.bitCount(key(redis, "monday")), commands.bitCount(key(redis, "both")));
    };
    assertThat(redis.execute(count)).containsExactly(2L, 1L);
  }

  @ParameterizedTest
  @MethodSource("templates")
  void aHashScanFindsEveryFieldWhileTheyAreDeleted(RedisTemplate<String, String> redis) {
    var likes = new HashMap<String, String>();
    for (int user = 0; user < 1000; user++) {
      likes.put(user + "::post", user % 3 == 0 ? "0" : "1");
    }
    var hashes = redis.<String, String>opsForHash();
    hashes.putAll("likes", likes);

    Map<String, String> drained = new HashMap<>();
    try (var cursor = hashes.scan("likes", ScanOptions.NONE)) {
      cursor.forEachRemaining(like -> {
        drained.put(like.getKey(), like.getValue());
        hashes.delete("likes", like.getKey());
      });
    }
    assertThat(drained).isEqualTo(likes);
    assertThat(redis.hasKey("likes")).isFalse();
  }

  @ParameterizedTest
  @MethodSource("templates")
  void sortedSetsRankPlayers(RedisTemplate<String, String> redis) {
    var boards = redis.opsForZSet();
    boards.add("day:1", "ann", 10);
    boards.add("day:1", "bob", 12);
    assertThat(boards.incrementScore("day:2", "ann", 2.5)).isEqualTo(2.5);
    assertThat(boards.unionAndStore("day:1", "day:2", "week")).isEqualTo(2);
    assertThat(boards.reverseRangeWithScores("week", 0, -1))
        .containsExactly(TypedTuple.of("ann", 12.5), TypedTuple.of("bob", 12.0));
    assertThat(boards.reverseRank("week", "bob")).isEqualTo(1);
  }

  @Test
  void cacheableResultsAreStoredAndEvicted() {
    assertThat(shop.price("tea")).isEqualTo("tea at lookup 1");
    await().until(() -> strings.getExpire("prices::tea") > 0);
    assertThat(shop.price("tea")).isEqualTo("tea at lookup 1");
    shop.forgetPrices();
    assertThat(shop.price("tea")).isEqualTo("tea at lookup 2");
  }

  @Test
  void aBrowserKeepsItsSession() throws Exception {
    var browser = HttpClient.newBuilder().cookieHandler(new CookieManager()).build();
    assertThat(get(browser, "/visit")).isEqualTo("visit 1");
    assertThat(get(browser, "/visit")).isEqualTo("visit 2");
    assertThat(get(HttpClient.newHttpClient(), "/visit")).isEqualTo("visit 1");
    assertThat(strings.keys("spring:session:sessions:expires:*")).hasSizeGreaterThanOrEqualTo(2);
  }

  @Test
  void theEndOfASessionIsAnnounced() throws Exception {
    String loggedOut = logIn("ann", Duration.ofHours(1));
    assertThat(sessions.findByPrincipalName("ann")).containsOnlyKeys(loggedOut);
    sessions.deleteById(loggedOut);
    assertThat(shop.endedSessions().poll(30, SECONDS)).isInstanceOf(SessionDeletedEvent.class);

    String idle = logIn("bob", Duration.ofSeconds(1));
    assertThat(shop.endedSessions().poll(30, SECONDS))
        .isInstanceOfSatisfying(SessionExpiredEvent.class, event -> assertThat(event.getSessionId()).isEqualTo(idle));
  }

  @Test
  void theHealthIndicatorIsUp() throws Exception {
    assertThat(get(HttpClient.newHttpClient(), "/actuator/health/redis"))
        .contains("\"status\":\"UP\"", "\"version\":\"8.8.0\"");
  }

  private String logIn(String user, Duration idleLimit) {
    var session = sessions.createSession();
    session.setAttribute(PRINCIPAL_NAME_INDEX_NAME, user);
    session.setMaxInactiveInterval(idleLimit);
    sessions.save(session);
    return session.getId();
  }

  private String get(HttpClient browser, String path) throws Exception {
    var request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + webPort + path)).build();
    return browser.send(request, BodyHandlers.ofString()).body();
  }

  @SuppressWarnings("unchecked")
  private static byte[] key(RedisTemplate<String, String> redis, String name) {
    return ((RedisSerializer<String>) redis.getKeySerializer()).serialize(name);
  }
}
