import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import type { RedisLink } from "../service/redis.ts";
import { isBefore, type Point, START } from "./cursor.ts";
import type { Log } from "./log.ts";
import type { Scan } from "./scan.ts";

const BLOCK_MS = 5000;
/** Under load, readers wake this often and take a batch, rather than once for each entry. */
const LINGER_MS = 20;
const RETRY_MS = 500;

interface Post {
  waiters: Set<{ point: Point; wake: () => void }>;
  head?: Point;
  redis?: Redis;
  running: boolean;
}

/** Wakes readers when a log grows. A blocking read cannot span partitions, so each has a connection, shared by all. */
export class Watch {
  readonly #posts: Post[] = [];

  constructor(
    private readonly log: Log,
    private readonly link: RedisLink,
  ) {}

  /** Resolves when the scan has more to read, when the time is up, or on `signal`. */
  wait(scan: Scan, timeoutMs: number, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const { cursor } = scan;
      const wake = (): void => {
        clearTimeout(timer);
        signal.removeEventListener("abort", wake);
        for (const { post, waiter } of waits) post.waiters.delete(waiter);
        resolve();
      };
      const timer = setTimeout(wake, timeoutMs);
      signal.addEventListener("abort", wake);
      const waits = scan.partitions.map((partition) => {
        this.#posts[partition] ??= { waiters: new Set(), running: false };
        const [post, waiter] = [this.#posts[partition], { point: cursor[partition] ?? START, wake }];
        post.waiters.add(waiter);
        if (!post.running) void this.#run(partition, post);
        return { post, waiter };
      });
      if (waits.some(({ post, waiter }) => post.head && isBefore(waiter.point, post.head)))
        setTimeout(wake, LINGER_MS);
    });
  }

  close(): void {
    for (const post of this.#posts) {
      post?.waiters.clear();
      post?.redis?.disconnect();
    }
  }

  async #run(partition: number, post: Post): Promise<void> {
    post.running = true;
    const log = this.log.of(partition);
    while (post.waiters.size > 0) {
      try {
        const head = await log.head();
        post.head = head;
        for (const { point, wake } of post.waiters) if (isBefore(point, head)) wake();
        post.redis ??= await this.link.open(log.key);
        await log.awaitEntry(post.redis, head, BLOCK_MS);
        await sleep(LINGER_MS);
      } catch {
        // The link logs why. In a cluster, the log may now be on another node.
        post.redis?.disconnect();
        post.redis = undefined;
        await sleep(RETRY_MS);
      }
    }
    post.head = undefined;
    post.running = false;
  }
}
