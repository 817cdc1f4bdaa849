import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { Redis } from "ioredis";
import { address } from "./server.js";

function connect(t) {
  const redis = new Redis(address);
  t.after(() => redis.quit());
  return redis;
}

test("transactions and scripts", async (t) => {
  const redis = connect(t);
  const replies = await redis.multi().hset("cart", "tea", 2).hgetall("cart").exec();
  assert.deepEqual(replies, [[null, 1], [null, { tea: "2" }]]);
  // The first call sends EVAL and the second EVALSHA.
  redis.defineCommand("add", { numberOfKeys: 1, lua: "return redis.call('INCRBY', KEYS[1], ARGV[1])" });
  assert.deepEqual([await redis.add("total", 2), await redis.add("total", 3)], [2, 5]);
});

test("a scan stream finds every key", async (t) => {
  const redis = connect(t);
  const keys = Array.from({ length: 500 }, (_, i) => `item:${i}`);
  await redis.mset(keys.flatMap((key) => [key, 1]));
  const pages = await redis.scanStream({ match: "item:*" }).toArray();
  assert.deepEqual(new Set(pages.flat()), new Set(keys));
});

test("a pattern subscription", async (t) => {
  const listener = connect(t);
  await listener.psubscribe("news.*");
  const message = once(listener, "pmessage");
  assert.equal(await connect(t).publish("news.tea", "brewed"), 1);
  assert.deepEqual(await message, ["news.*", "news.tea", "brewed"]);
});
