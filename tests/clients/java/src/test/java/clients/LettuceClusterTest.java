package clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lettuce.core.KeyValue;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.SlotHash;
import java.util.Map;
import org.junit.jupiter.api.Test;

class LettuceClusterTest {
  @Test
  void findsTheNodeAndKeepsTheRulesOfSlots() {
    try (var client = RedisClusterClient.create("redis://127.0.0.1:" + System.getenv("REDIS_PORT"));
        var connection = client.connect()) {
      assertThat(client.getPartitions()).hasSize(1);
      assertThat(client.getPartitions().getPartition(0).getSlots()).hasSize(SlotHash.SLOT_COUNT);

      var commands = connection.sync();
      commands.mset(Map.of("a", "1", "b", "2"));
      client.refreshPartitions();
      assertThat(commands.mget("a", "b")).containsExactly(KeyValue.just("a", "1"), KeyValue.just("b", "2"));
      assertThat(commands.clusterKeyslot("{user}:cart")).isEqualTo(SlotHash.getSlot("user"));
      assertThat(commands.rename("a", "{a}:old")).isEqualTo("OK");
      assertThatThrownBy(() -> commands.rename("b", "c")).hasMessageStartingWith("CROSSSLOT");
      Long sum = commands.eval("return redis.call('INCR', KEYS[1])", ScriptOutputType.INTEGER, "b");
      assertThat(sum).isEqualTo(3);
    }
  }
}
