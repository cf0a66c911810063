// Erases all that one client has published. Every step can be repeated, so an erasure that was cut short can be finished.
import { setTimeout as sleep } from "node:timers/promises";
import type { Archive } from "../../../lib/archive/archive.ts";
import { eraseSender } from "../../../lib/archive/erase.ts";
import { spanLimits } from "../../../lib/archive/merge-plan.ts";
import type { Retention } from "../../../lib/archive/settings.ts";
import type { Log } from "../../../lib/log/log.ts";
import { clientNameProblem } from "../../../proto/ts/names.ts";
import { keyOf, keys } from "../../../proto/ts/redis.ts";
import { isAdmin, isConfined } from "../auth/rights.ts";
import { noArchive } from "../history/questions.ts";
import { forbidden, notFound, Refusal } from "../problem.ts";
import type { RetainedClearer } from "../retained/clearer.ts";
import { DeadLetters } from "../sinks/dead-letters.ts";
import type { Store } from "../store/store.ts";
import type { Clients } from "./clients.ts";
import type { Records } from "./records.ts";
import type { Target } from "./target.ts";

const WORKER_MS = 15_000;
const POLL_MS = 50;

interface Parts {
  store: Store;
  records: Records;
  clients: Clients;
  retained: RetainedClearer;
  log: Log;
  archive: Archive | undefined;
}

export class Eraser {
  constructor(
    private readonly parts: Parts,
    private readonly retention: Retention,
  ) {}

  /** The client is removed last, so that it stays in the list for as long as its erasure is unfinished. */
  async erase(target: Target, signal: AbortSignal): Promise<void> {
    const { store, clients, retained, log, archive } = this.parts;
    const { token, name } = target;
    // History goes by name, and the name may once have been that of a client of another site or role.
    if (!isAdmin(token) || isConfined(token))
      throw forbidden("erasing a client's history needs a token with the scope admin");
    if (!archive) throw noArchive();
    if (clientNameProblem(name)) throw notFound("client", name);

    const isListed = await this.#announce(target);
    await this.#untilWorkerKnows(store.partitionOf(name), signal);
    await retained.clearFrom(token.name, name);
    await eraseSender(archive, log, name, spanLimits(this.retention), signal);
    await new DeadLetters(store).dropFrom(token.name, name);
    if (isListed) await clients.forget(target);
  }

  /** Records the erasure, and has the worker read the client's record again. Gives whether there is one. */
  async #announce(target: Target): Promise<boolean> {
    const { store, records, clients } = this.parts;
    const { token, name } = target;
    const entry = { actor: token.name, action: "client.erase", target: name } as const;
    for (;;) {
      const stored = await records.inspect(name);
      const { sealed } = stored;
      if (sealed) clients.requireRemovable(target, stored);
      const changed = await records.swap(
        store.partitionOf(name),
        [{ name, from: sealed, to: sealed }],
        [entry],
      );
      if (!changed) return sealed !== undefined;
    }
  }

  /** A worker admits no message between reading a change and applying it, and trims the change in a later commit. */
  async #untilWorkerKnows(partition: number, signal: AbortSignal): Promise<void> {
    const { redis } = this.parts.store;
    const changes = keyOf(keys.changes, partition);
    const [[last] = []] = await redis.xrevrange(changes, "+", "-", "COUNT", 1);
    const deadlineMs = performance.now() + WORKER_MS;
    while (last && (await redis.xrange(changes, "-", last, "COUNT", 1)).length > 0) {
      if (performance.now() > deadlineMs)
        throw new Refusal(
          503,
          "unavailable",
          "no worker answered, so nothing was erased; try again once one runs",
        );
      await sleep(POLL_MS, undefined, { signal });
    }
  }
}
