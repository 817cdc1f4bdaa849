import assert from "node:assert/strict";
import { test } from "node:test";
import { FlowProducer, Queue, QueueEvents, Worker } from "bullmq";
import { address } from "./server.js";

const options = { connection: address };
const node = (data, children) => ({ name: "node", queueName: "tree", data, children });

async function openQueue(t, name, work) {
  const queue = new Queue(name, options);
  const events = new QueueEvents(name, { ...options, lastEventId: "0" });
  const worker = new Worker(name, work, { ...options, autorun: false });
  t.after(() => Promise.all([worker.close(), events.close(), queue.close()]));
  await Promise.all([events.waitUntilReady(), worker.waitUntilReady()]);
  return { queue, events, worker };
}

test("a waiting worker is woken and returns its result", async (t) => {
  const { queue, events, worker } = await openQueue(t, "sums", (job) => job.data.a + job.data.b);
  worker.run();
  const job = await queue.add("sum", { a: 2, b: 40.5 });
  assert.equal(await job.waitUntilFinished(events), 42.5);
  assert.equal(await queue.getCompletedCount(), 1);
  assert.equal((await queue.getWorkers()).length, 1);
});

test("a failed job is retried after a delay", async (t) => {
  const { queue, events, worker } = await openQueue(t, "mail", (job) => {
    if (job.attemptsMade < 2) throw new Error("not yet");
    return job.attemptsMade;
  });
  worker.run();
  const job = await queue.add("send", {}, { attempts: 3, backoff: 30, delay: 30 });
  assert.equal(await job.waitUntilFinished(events), 2);
});

test("jobs run by priority, then in order of arrival", async (t) => {
  const order = [];
  const { queue, events, worker } = await openQueue(t, "ranked", (job) => order.push(job.name));
  const last = await queue.add("low", {}, { priority: 2_000_000 });
  for (const name of ["z", "y", "x"]) await queue.add(name, {}, { priority: 1_999_999 });
  worker.run();
  await last.waitUntilFinished(events);
  assert.deepEqual(order, ["z", "y", "x", "low"]);
});

test("a parent job waits for its children", async (t) => {
  const { events, worker } = await openQueue(t, "tree", async (job) =>
    Object.values(await job.getChildrenValues()).reduce((sum, value) => sum + value, job.data),
  );
  const flows = new FlowProducer(options);
  t.after(() => flows.close());
  worker.run();
  const { job } = await flows.add(node(1, [node(10), node(100)]));
  assert.equal(await job.waitUntilFinished(events), 111);
});
