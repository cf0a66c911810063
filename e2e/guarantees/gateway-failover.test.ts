// The gateway's side of Redis, in this process and with no worker.
import { expect, onTestFinished, test } from "vitest";
import { Metrics } from "../../gateway/src/metrics.ts";
import { Relay } from "../../gateway/src/relay.ts";
import { Switchboard } from "../../gateway/src/switchboard.ts";
import { createLogger } from "../../lib/service/log.ts";
import { keyOf, keys } from "../../proto/ts/redis.ts";
import { pb } from "../../proto/ts/server.ts";
import { ReplicaPair, type Server } from "../support/replica-pair.ts";
import { until } from "../support/system.ts";

class WatchedSwitchboard extends Switchboard {
  readonly lost: number[][] = [];

  override loseSessions(partitions: readonly number[], leastSpreadMs?: number): void {
    this.lost.push([...partitions]);
    super.loseSessions(partitions, leastSpreadMs);
  }
}

async function startRelay({ url, redis }: Server) {
  await redis.hset(keys.format, { version: 1, partitions: 4 });
  await redis.wait(1, 0);
  const switchboard = new WatchedSwitchboard(new Metrics(), 100);
  const relay = new Relay({ redis: url }, switchboard, createLogger("error"));
  const timer = setInterval(() => relay.mend(), 50);
  onTestFinished(async () => {
    clearInterval(timer);
    await relay.close();
  });
  const listensOn = async (server: Server): Promise<void> => {
    // Its reply channel, `announcements`, and each partition's `restarts`.
    const listens = async () => ((await server.redis.pubsub("SHARDCHANNELS")) as string[]).length === 6;
    await until(async () => (await listens()) && !relay.problem, "the gateway to listen");
  };
  return { switchboard, listensOn };
}

test("after a failover, the gateway leaves the old primary and queues on the new one", async () => {
  const pair = await ReplicaPair.start();
  const { switchboard, listensOn } = await startRelay(pair.first);
  await listensOn(pair.first);
  await pair.failOver();
  await listensOn(pair.second);
  expect(switchboard.lost).toEqual([[0, 1, 2, 3]]);
  expect(await pair.first.redis.pubsub("SHARDCHANNELS")).toEqual([]);

  switchboard.ingress?.pushEvent(2, { id: 7, dequeued() {} }, pb.ConnectionEvent.CONNECTION_EVENT_CLOSED);
  const queued = async () =>
    (await pair.second.redis.xrangeBuffer(keyOf(keys.ingressControl, 2), "-", "+"))[0];
  const [, [, entry]] = await until(queued, "the entry");
  const { gateway } = pb.IngressEntry.decode(entry);
  expect(await pair.second.redis.pubsub("SHARDCHANNELS")).toContain(keyOf(keys.replies, gateway));
});

test("a restart is heeded once, whether an older or a newer worker tells of it", async () => {
  const { first } = await ReplicaPair.start();
  const { switchboard, listensOn } = await startRelay(first);
  await listensOn(first);
  const tell = (channel: string, worker: string, partition: number) => {
    const batch = pb.ReplyBatch.encode({ worker, restartedPartitions: [partition] }).finish();
    return first.redis.spublish(channel, Buffer.from(batch));
  };
  await tell(keyOf(keys.restarts, 1), "newer", 1);
  await tell(keys.announcements, "newer", 1);
  await tell(keys.announcements, "", 3);
  await until(
    () => [1, 3].every((partition) => switchboard.lost.flat().includes(partition)),
    "both restarts",
  );
  expect(switchboard.lost.sort()).toEqual([[1], [3]]);
});
