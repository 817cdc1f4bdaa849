package likes;

import java.util.Optional;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;
import org.springframework.transaction.support.TransactionTemplate;

/** Copies the changes to the database. A batch leaves Redwing only after the database has committed it. */
@Component
class DatabaseWriter {
  private final LikeStore store;
  private final JdbcTemplate database;
  private final TransactionTemplate transaction;

  DatabaseWriter(LikeStore store, JdbcTemplate database, TransactionTemplate transaction) {
    this.store = store;
    this.database = database;
    this.transaction = transaction;
  }

  @Scheduled(fixedDelayString = "${likes.write-every}")
  void writeBehind() {
    transaction.execute(status -> writeBatch()).ifPresent(store::finish);
  }

  private Optional<LikeStore.Batch> writeBatch() {
    // Instances of the service take turns, so that none can write an old batch over a newer one.
    database.queryForObject("SELECT id FROM writer_turn FOR UPDATE", Integer.class);
    var batch = store.claimBatch();
    batch.ifPresent(claimed -> claimed.changes().forEach(this::write));
    return batch;
  }

  // A total moves only when a row really came or went, so a batch that is written twice counts once.
  private void write(Change change) {
    int difference = change.liked()
        ? database.update("INSERT IGNORE INTO likes (post, user) VALUES (?, ?)", change.post(), change.user())
        : -database.update("DELETE FROM likes WHERE post = ? AND user = ?", change.post(), change.user());
    if (difference != 0) {
      database.update("INSERT INTO totals (post, likes) VALUES (?, ?) ON DUPLICATE KEY UPDATE likes = likes + ?",
          change.post(), difference, difference);
    }
  }
}
