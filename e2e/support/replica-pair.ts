// A primary and a replica that are not a cluster. Replication runs over a link that a test can hold or cut.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Redis } from "ioredis";
import { onTestFinished } from "vitest";
import { fromRoot } from "../../setup/esbuild.ts";
import { BadLink } from "./bad-link.ts";
import { startRedis } from "./own-servers.ts";
import { until } from "./system.ts";

export interface Server {
  port: number;
  url: string;
  redis: Redis;
}

async function startOne(): Promise<Server> {
  const dir = mkdtempSync(join(tmpdir(), "edgeseal-pair-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const port = await startRedis(dir, [
    fromRoot("deploy/redis/redis.conf"),
    "--repl-diskless-sync-delay",
    "0",
  ]);
  const url = `redis://127.0.0.1:${port}`;
  const redis = new Redis(url).on("error", () => {});
  onTestFinished(() => redis.disconnect());
  return { port, url, redis };
}

async function follow(replica: Server, port: number, primary: Server): Promise<void> {
  await replica.redis.replicaof("127.0.0.1", port);
  // A replica that has just synced is sent nothing more until its first acknowledgement.
  const keepsUp = async () => {
    await primary.redis.incr("probe");
    return (await primary.redis.wait(1, 100)) === 1;
  };
  await until(keepsUp, "the replica to catch up");
}

export class ReplicaPair {
  private constructor(
    readonly first: Server,
    readonly second: Server,
    readonly replication: BadLink,
  ) {}

  /** `first` starts as the primary. Both last until the test ends. */
  static async start(): Promise<ReplicaPair> {
    const [first, second] = [await startOne(), await startOne()];
    const replication = await BadLink.before(first.url);
    onTestFinished(() => replication.close());
    await follow(second, Number(new URL(replication.url).port), first);
    return new ReplicaPair(first, second, replication);
  }

  /** Keeps what the primary sends from reaching the replica, until the returned function is called. */
  holdReplication(): () => void {
    return this.replication.hold("gateway");
  }

  /** `second` takes over with what it has now, and `first` becomes its replica. */
  async failOver(): Promise<void> {
    this.replication.down();
    await this.second.redis.replicaof("NO", "ONE");
    await follow(this.first, this.second.port, this.second);
  }
}
