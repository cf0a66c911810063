// What Redis holds for the sinks, as both the console and the followers see it.
import { fromStored } from "../../../lib/log/cursor.ts";
import type { Log } from "../../../lib/log/log.ts";
import { GuardedWrite } from "../../../lib/store/guarded-write.ts";
import { SealedHash } from "../../../lib/store/sealed-hash.ts";
import { consoleKeys } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";
import type { Identity } from "../followers/job.ts";
import { ProgressStore } from "../followers/progress.ts";
import { versionOf } from "../versions.ts";
import { DeadLetters } from "./dead-letters.ts";
import { sinkToken } from "./destination.ts";

export function identityOf(name: string, { createdAtMs, revision, cursor }: pb.Sink): Identity {
  return { id: sinkToken(name), createdAtMs, revision, start: fromStored(cursor) };
}

/** The revision stands for the URL, the secret and the key, whose hash would let a reader test guesses at them. */
export function sinkVersion({ createdAtMs, revision, filter, block, inbound }: pb.Sink): string {
  return versionOf([createdAtMs, revision, filter, block, inbound]);
}

/** The names of the sinks among these followers. */
export function sinksAmong(ids: Iterable<string>): string[] {
  const prefix = sinkToken("");
  return [...ids].filter((id) => id.startsWith(prefix)).map((id) => id.slice(prefix.length));
}

export class StoredSinks {
  readonly settings: SealedHash<pb.Sink, pb.Sink.$Properties>;
  readonly progress: ProgressStore;
  readonly letters: DeadLetters;

  constructor(private readonly log: Log) {
    this.settings = new SealedHash(log.store, consoleKeys.sinks, pb.Sink);
    this.progress = new ProgressStore(log.store);
    this.letters = new DeadLetters(log.store);
  }

  /** Removes the progress and the dead letters of a sink, unless it exists. */
  async purge(name: string): Promise<void> {
    const write = new GuardedWrite().ifEquals(consoleKeys.sinks, name, undefined);
    this.progress.delete(write, sinkToken(name));
    for (const { sink, field } of await this.letters.fields())
      if (sink === name) write.delete(consoleKeys.deadLetters, field);
    await write.commit(this.log.store);
  }

  async releaseLog(name: string, partitions: number[]): Promise<void> {
    await Promise.all(partitions.map((partition) => this.log.hold(sinkToken(name), partition, undefined)));
  }
}
