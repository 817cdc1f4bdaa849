package clients;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RateType;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

class RedissonTest {
  private static final long OTHER_THREAD = -1;
  private final RedissonClient redisson = connect();

  @AfterEach
  void disconnect() {
    redisson.shutdown(0, 10, SECONDS);
  }

  @Test
  void aLockIsReentrantAndWakesItsWaiter() throws Exception {
    var lock = redisson.getLock("redisson:lock");
    lock.lock(600, SECONDS);
    lock.lock(600, SECONDS);
    assertThat(lock.getHoldCount()).isEqualTo(2);

    var waiter = lock.lockAsync(OTHER_THREAD).toCompletableFuture();
    await().until(() -> redisson.getTopic("redisson_lock__channel:{redisson:lock}").countSubscribers() == 1);
    lock.unlock();
    assertThat(waiter).isNotDone();
    lock.unlock();
    waiter.get(30, SECONDS);
    assertThat(lock.isHeldByThread(OTHER_THREAD)).isTrue();
  }

  @Test
  void aRateLimiterRunsOutOfPermits() {
    var limiter = redisson.getRateLimiter("redisson:limiter");
    limiter.trySetRate(RateType.OVERALL, 3, Duration.ofHours(1));
    assertThat(limiter.tryAcquire(2)).isTrue();
    assertThat(limiter.tryAcquire(2)).isFalse();
    assertThat(limiter.availablePermits()).isEqualTo(1);
  }

  private static RedissonClient connect() {
    var config = new Config();
    config.useSingleServer().setAddress("redis://127.0.0.1:" + System.getenv("REDIS_PORT"));
    return Redisson.create(config);
  }
}
