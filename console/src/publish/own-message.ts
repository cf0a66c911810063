// Whether a message's deliveries are a site's to count. Ids are easy to guess, and only the log has their topics.
import type { Log } from "../../../lib/log/log.ts";
import { Scan } from "../../../lib/log/scan.ts";
import { Selection } from "../../../lib/log/selection.ts";
import { SealedHash } from "../../../lib/store/sealed-hash.ts";
import constants from "../../../proto/constants.json" with { type: "json" };
import { messageId } from "../../../proto/ts/names.ts";
import { keyOf, keys } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";
import type { Site } from "../auth/sites.ts";
import { Refusal } from "../problem.ts";

const PAGE_RECORDS = 200;
const SEARCH_MS = 5000;

/** When a worker first matched it to a subscription, which is just after it was logged. */
async function matchedAtMs({ store }: Log, id: string): Promise<number | undefined> {
  const reports = await Promise.all(
    store.partitions.map((partition) =>
      new SealedHash(store, keyOf(keys.reports, partition), pb.DeliveryReport).inspect(id),
    ),
  );
  const times = reports.flatMap(({ value }) => value?.createdAtMs ?? []);
  return times.length > 0 ? Math.min(...times) : undefined;
}

/** False too for a message that has no counts, or that has left the log. */
export async function isOwnMessage(log: Log, site: Site, id: string): Promise<boolean> {
  const untilMs = await matchedAtMs(log, id);
  if (untilMs === undefined) return false;
  const selection = new Selection({ filter: "#", from: constants.consoleClient });
  const scan = new Scan(log, selection, await log.end(untilMs), { newestFirst: true });
  for (const deadline = performance.now() + SEARCH_MS; performance.now() < deadline; ) {
    const { records, more } = await scan.next(PAGE_RECORDS);
    const found = records.find(({ sender, stream, number }) => messageId(sender, stream, number) === id);
    if (found) return site.admits(found);
    if (!more) return false;
  }
  throw new Refusal(503, "unavailable", "the message was not found in the log in time; try again shortly");
}
