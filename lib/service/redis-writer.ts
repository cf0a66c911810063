// Writes that outlast a failover: each resolves only once the primary's replicas have it.
import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import type { RedisLink } from "./redis.ts";
import { formatAddress, parseAddress, parseInfo } from "./redis-primary.ts";

// These three are the worker's too, so that a change is as safe as a receipted message.
const WAIT_MS = 500;
const MOST_WAITS = 12;
/** A replica that has been silent for longer is taken to be gone, or one stopped process would stop all changes. */
const REPLICA_LAG_SECONDS = 3;

/** While a slot moves, a command whose keys are on both nodes is refused. */
const MOVING_SLOT = { attempts: 100, pauseMs: 50 };

/** The primary took the write, and a failover may yet undo it. */
export class UnconfirmedWrite extends Error {}

/** It must send exactly one command, and at once. */
export type Write<Result> = (redis: Redis) => Promise<Result>;

async function liveReplicas(redis: Redis): Promise<number> {
  const info = parseInfo(await redis.info("replication"));
  if (info.role !== "master") throw new Error("the primary has become a replica");
  const isLive = ([field, value = ""]: [string, string | undefined]): boolean =>
    /^slave\d+$/.test(field) &&
    value.includes("state=online") &&
    Number(/lag=(\d+)/.exec(value)?.[1]) <= REPLICA_LAG_SECONDS;
  return Object.entries(info).filter(isLive).length;
}

/** WAIT covers only its own connection's writes, and blocks that connection. So writes have one to themselves. */
class Channel {
  #current: Promise<unknown> = Promise.resolve();
  #next: Promise<void> | undefined;

  constructor(readonly redis: Redis) {}

  /** All the writes that end during one wait share the next. */
  replicated(): Promise<void> {
    this.#next ??= this.#current.then(() => {
      this.#next = undefined;
      const waiting = this.#wait();
      this.#current = waiting.catch(() => {});
      return waiting;
    });
    return this.#next;
  }

  async #wait(): Promise<void> {
    for (let waits = 0; waits < MOST_WAITS; waits++) {
      const replicas = await liveReplicas(this.redis);
      if (replicas === 0 || (await this.redis.wait(replicas, WAIT_MS)) >= replicas) return;
    }
    throw new Error("they do not keep up");
  }
}

export class RedisWriter {
  readonly #channels = new Map<string, Promise<Channel>>();

  constructor(private readonly link: RedisLink) {}

  /** Runs `write` on the primary that holds `key`. */
  async write<Result>(key: string, write: Write<Result>): Promise<Result> {
    const { channel, result } = await this.#send(key, write);
    await channel.replicated().catch(({ message }: Error) => {
      throw new UnconfirmedWrite(`Redis's replicas have not confirmed the change (${message})`);
    });
    return result;
  }

  /** Follows a cluster's redirections. A command that is redirected has not run, so it is safe to send again. */
  async #send<Result>(key: string, write: Write<Result>): Promise<{ channel: Channel; result: Result }> {
    let importing: string | undefined;
    for (let attempt = 1; ; attempt++) {
      const node = importing ?? this.link.nodeOf(key);
      const channel = await this.#channelTo(node);
      try {
        if (importing) channel.redis.asking().catch(() => {});
        return { channel, result: await write(channel.redis) };
      } catch (error) {
        const [kind = "", , target = ""] = (error as Error).message.split(" ");
        if (!["ASK", "MOVED", "TRYAGAIN"].includes(kind) || attempt === MOVING_SLOT.attempts) throw error;
        importing = kind === "ASK" ? redirected(node, target) : undefined;
        if (importing) continue;
        if (attempt > 1) await sleep(MOVING_SLOT.pauseMs);
        await this.link.refresh();
      }
    }
  }

  #channelTo(node: string): Promise<Channel> {
    let channel = this.#channels.get(node);
    if (!channel) {
      const forget = (): boolean => this.#channels.delete(node);
      channel = this.link.openNode(node).then(
        (redis) => new Channel(redis.once("end", forget)),
        (error) => {
          forget();
          // The next write then goes to this node's successor, if it has one.
          void this.link.refresh();
          throw error;
        },
      );
      this.#channels.set(node, channel);
    }
    return channel;
  }
}

/** A redirection without a host means the host that gave it. */
function redirected(from: string, to: string): string {
  const { host, port } = parseAddress(to);
  return formatAddress({ host: host || parseAddress(from).host, port });
}
