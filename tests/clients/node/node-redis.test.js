import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { BasicClientSideCache, createClient, WatchError } from "redis";
import { address } from "./server.js";

async function connect(t, options) {
  const client = await createClient({ socket: address, ...options }).connect();
  t.after(() => client.close());
  return client;
}

test("typed replies", async (t) => {
  const client = await connect(t);
  await client.zAdd("board", [{ value: "ann", score: 1.5 }]);
  assert.deepEqual(await client.zRangeWithScores("board", 0, -1), [{ value: "ann", score: 1.5 }]);
  await client.xAdd("events", "1-1", { kind: "like" });
  const [{ id, message }] = await client.xRange("events", "-", "+");
  assert.deepEqual([id, message.kind], ["1-1", "like"]);
});

test("a watched key that changes aborts the transaction", async (t) => {
  const [client, other] = [await connect(t), await connect(t)];
  await client.watch("stock");
  await other.set("stock", "5");
  await assert.rejects(client.multi().decr("stock").exec(), WatchError);
  assert.equal(await client.get("stock"), "5");
});

test("the client-side cache is invalidated by the client's own write", async (t) => {
  const cache = new BasicClientSideCache();
  const client = await connect(t, { clientSideCache: cache });
  await client.set("price", "1");
  assert.deepEqual([await client.get("price"), await client.get("price")], ["1", "1"]);
  assert.equal(cache.stats().hitCount, 1);
  await Promise.all([once(cache, "invalidate"), client.set("price", "2")]);
  assert.equal(await client.get("price"), "2");
});
