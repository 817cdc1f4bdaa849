package likes;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.springframework.data.redis.core.RedisCallback;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.data.redis.core.script.RedisScript;
import org.springframework.stereotype.Repository;

/** The likes in Redwing: a bitmap of users for each post, and the changes that the database does not have yet. */
@Repository
class LikeStore {
  record Batch(String id, List<Change> changes) {}

  static final long LAST_USER = (1L << 32) - 1;

  private static final String PENDING = "likes:pending";
  private static final String BATCH = "likes:batch";
  private static final String BATCH_ID = "likes:batch-id";

  private static final RedisScript<Long> APPLY = RedisScript.of("""
      local likers, pending = unpack(KEYS)
      local post, user, liked = unpack(ARGV)
      if redis.call('SETBIT', likers, user, liked) ~= tonumber(liked) then
        redis.call('HSET', pending, post .. ':' .. user, liked)
      end
      return redis.call('BITCOUNT', likers)
      """, Long.class);

  @SuppressWarnings("rawtypes")
  private static final RedisScript<List> CLAIM = RedisScript.of("""
      local pending, batch, id = unpack(KEYS)
      if redis.call('EXISTS', batch) == 0 then
        if redis.call('EXISTS', pending) == 0 then return {} end
        redis.call('RENAME', pending, batch)
        redis.call('SET', id, ARGV[1])
      end
      local reply = redis.call('HGETALL', batch)
      table.insert(reply, 1, redis.call('GET', id))
      return reply
      """, List.class);

  private static final RedisScript<Void> FINISH = RedisScript.of("""
      local batch, id = unpack(KEYS)
      if redis.call('GET', id) == ARGV[1] then redis.call('DEL', batch, id) end
      """);

  private final StringRedisTemplate redwing;

  LikeStore(StringRedisTemplate redwing) {
    this.redwing = redwing;
  }

  /** Returns the post's new count. */
  long apply(Change change) {
    return redwing.execute(APPLY, List.of(likers(change.post()), PENDING),
        Long.toString(change.post()), Long.toString(change.user()), change.liked() ? "1" : "0");
  }

  long count(long post) {
    byte[] key = likers(post).getBytes(StandardCharsets.UTF_8);
    return redwing.execute((RedisCallback<Long>) connection -> connection.stringCommands().bitCount(key));
  }

  /** Returns the unfinished batch if there is one. Otherwise the pending changes become the batch. */
  Optional<Batch> claimBatch() {
    List<?> reply = redwing.execute(CLAIM, List.of(PENDING, BATCH, BATCH_ID), UUID.randomUUID().toString());
    if (reply.isEmpty()) {
      return Optional.empty();
    }
    var changes = new ArrayList<Change>();
    for (int i = 1; i < reply.size(); i += 2) {
      String[] ids = reply.get(i).toString().split(":");
      changes.add(new Change(Long.parseLong(ids[0]), Long.parseLong(ids[1]), reply.get(i + 1).equals("1")));
    }
    return Optional.of(new Batch(reply.get(0).toString(), changes));
  }

  /** Does nothing if another instance of the service has finished this batch already. */
  void finish(Batch batch) {
    redwing.execute(FINISH, List.of(BATCH, BATCH_ID), batch.id());
  }

  private static String likers(long post) {
    return "likes:post:" + post;
  }
}
