import { keyOf, keys } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";
import type { Store } from "../store/store.ts";
import { VALUES_PER_READ } from "./search.ts";

/** The topics whose retained message is this sender's, a few at a time. A topic may come twice. */
export async function* retainedTopicsOf(store: Store, sender: string): AsyncGenerator<string> {
  const own = store.partitionOf(sender);
  const open = (partition: number, field: Buffer, sealed: Buffer | null | undefined) => {
    const plaintext = store.open([keyOf(keys.retained, partition), field], sealed);
    return plaintext && pb.Retained.decode(plaintext);
  };
  // A value stays in its partition for a while after another client's has replaced it. This is the worker's order.
  const isReplaced = async (field: Buffer, loggedMs: number): Promise<boolean> => {
    const rivals = store.partitions.map(async (partition) => {
      const rival = open(
        partition,
        field,
        await store.redis.hgetBuffer(keyOf(keys.retained, partition), field),
      );
      const rivalMs = rival?.logged?.timeMs ?? -1;
      return rivalMs > loggedMs || (rivalMs === loggedMs && partition > own);
    });
    return (await Promise.all(rivals)).includes(true);
  };

  let cursor = "0";
  do {
    const [next, flat] = await store.redis.hscanBuffer(
      keyOf(keys.retained, own),
      cursor,
      "COUNT",
      VALUES_PER_READ,
    );
    cursor = next.toString();
    for (let index = 0; index < flat.length; index += 2) {
      const field = flat[index] as Buffer;
      const { record, logged } = open(own, field, flat[index + 1]) ?? {};
      const { topic, payload } = record?.content ?? {};
      if (record?.sender !== sender || !topic || !payload?.length) continue;
      if (!(await isReplaced(field, logged?.timeMs ?? 0))) yield topic;
    }
  } while (cursor !== "0");
}
