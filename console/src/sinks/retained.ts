// The retained messages that a broker should have, for one that has lost them.
import { isBefore, type Point } from "../../../lib/log/cursor.ts";
import type { SealedStore } from "../../../lib/store/sealed-store.ts";
import { keyOf, keys } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";
import { covers } from "../../../proto/ts/topics.ts";

/** Few, since each value can be nearly 1 MiB, and a reply takes Redis's memory. */
const VALUES_PER_READ = 16;

interface Found {
  field: Buffer;
  retained: pb.Retained;
}

function open(
  store: SealedStore,
  partition: number,
  field: Buffer,
  sealed?: Buffer | null,
): pb.Retained | undefined {
  const plaintext = store.open([keyOf(keys.retained, partition), field], sealed);
  return plaintext && pb.Retained.decode(plaintext);
}

const pointOf = ({ logged }: pb.Retained) => ({
  timeMs: logged?.timeMs ?? 0,
  sequence: logged?.sequence ?? 0,
  records: 0,
});

/** A message stays in its sender's partition for a while after another sender has replaced or cleared it. */
async function stillLatest(store: SealedStore, partition: number, found: Found[]): Promise<Found[]> {
  const replaced = new Set<Found>();
  const check = async (other: number): Promise<void> => {
    const values = await store.redis.hmgetBuffer(
      keyOf(keys.retained, other),
      ...found.map(({ field }) => field),
    );
    for (const [index, each] of found.entries()) {
      const rival = open(store, other, each.field, values[index]);
      if (rival && pointOf(rival).timeMs > pointOf(each.retained).timeMs) replaced.add(each);
    }
  };
  await Promise.all(store.partitions.filter((other) => other !== partition).map(check));
  return found.filter((each) => !replaced.has(each));
}

/** In small batches. Those that lie after `passed` in a partition that it has are left to come through the log. */
export async function* retainedRecords(
  store: SealedStore,
  filter: string,
  passed: (partition: number) => Point | undefined,
): AsyncGenerator<pb.Record[]> {
  for (const partition of store.partitions) {
    const [key, point] = [keyOf(keys.retained, partition), passed(partition)];
    let cursor = "0";
    do {
      const [next, flat] = await store.redis.hscanBuffer(key, cursor, "COUNT", VALUES_PER_READ);
      cursor = next.toString();
      const found: Found[] = [];
      for (let index = 0; index < flat.length; index += 2) {
        const field = flat[index] as Buffer;
        const retained = open(store, partition, field, flat[index + 1]);
        const { topic, payload } = retained?.record?.content ?? {};
        if (!retained || !topic || !payload?.length || !covers(filter, topic)) continue;
        // A cursor within an entry may have passed this record.
        if (!point || !isBefore({ ...point, records: 0 }, pointOf(retained))) found.push({ field, retained });
      }
      const latest = found.length > 0 ? await stillLatest(store, partition, found) : [];
      if (latest.length > 0) yield latest.map(({ retained }) => retained.record as pb.Record);
    } while (cursor !== "0");
  }
}
