import constants from "../../proto/constants.json" with { type: "json" };
import type { pb } from "../../proto/ts/server.ts";
import { covers } from "../../proto/ts/topics.ts";
import type { SealedStore } from "../store/sealed-store.ts";
import type { Records } from "./entry-records.ts";

/** Which messages a reader may have, by facts that can change while it reads. */
export interface Restriction {
  /** Brings those facts up to date. */
  refresh(): Promise<void>;
  admits(record: pb.Record): boolean;
}

interface Wanted {
  filter: string;
  from?: string;
  /** Which of a message's times the next two are about: `received` unless set. */
  by?: "received" | "captured";
  sinceMs?: number;
  untilMs?: number;
  restriction?: Restriction;
}

/** The client that all of a filter's topics are about. The worker logs such messages in that client's partition. */
function subjectOf(filter: string): string | undefined {
  const [first, second, third] = filter.split("/", 3);
  const isClientAudit = first === constants.auditTopic && second === "client";
  const name = first === constants.eventsTopic ? second : isClientAudit ? third : undefined;
  return name === "#" || name === "+" ? undefined : name;
}

/** Which messages a reader wants. */
export class Selection {
  /** The range of the times at which they were received. */
  readonly sinceMs: number = 0;
  readonly untilMs: number = Number.POSITIVE_INFINITY;
  readonly captured: { sinceMs: number; untilMs: number } | undefined;
  readonly restriction: Restriction | undefined;
  readonly filter: string;
  readonly from: string | undefined;
  /** Bytes that every wanted record holds. Looking for them is far cheaper than decoding. */
  readonly #needle: Buffer;

  constructor(wanted: Wanted) {
    this.restriction = wanted.restriction;
    this.filter = wanted.filter;
    this.from = wanted.from || undefined;
    const { by, sinceMs = Number.NEGATIVE_INFINITY, untilMs = Number.POSITIVE_INFINITY } = wanted;
    if (by !== "captured") [this.sinceMs, this.untilMs] = [Math.max(0, sinceMs), untilMs];
    else if (Number.isFinite(sinceMs) || Number.isFinite(untilMs)) this.captured = { sinceMs, untilMs };
    const literals = [...wanted.filter.split(/\/?[+#]\/?/), wanted.from ?? ""];
    this.#needle = Buffer.from(
      literals.reduce((longest, text) => (text.length > longest.length ? text : longest)),
    );
  }

  /** Its filter, and the one range of time that it has. */
  get wanted(): { filter: string; by: "received" | "captured"; sinceMs: number; untilMs: number } {
    const { sinceMs, untilMs } = this.captured ?? this;
    return { filter: this.filter, by: this.captured ? "captured" : "received", sinceMs, untilMs };
  }

  /** A message is in its sender's partition. A topic does not tell that, as an app may publish to any. */
  partitions(store: SealedStore): number[] {
    const subject = subjectOf(this.filter);
    if (subject !== undefined) return [store.partitionOf(subject)];
    return this.from && this.from !== constants.workerClient
      ? [store.partitionOf(this.from)]
      : store.partitions;
  }

  /** False if no record of this entry can be wanted. */
  mayWant({ batch }: Records): boolean {
    return this.#needle.length === 0 || batch.includes(this.#needle);
  }

  pick(entry: Records, index: number): pb.Record | undefined {
    if (this.#needle.length > 0 && !entry.encoded[index]?.includes(this.#needle)) return undefined;
    const record = entry.record(index);
    const capturedAtMs = record.content?.capturedAtMs ?? 0;
    const wanted =
      (!this.captured || (capturedAtMs >= this.captured.sinceMs && capturedAtMs < this.captured.untilMs)) &&
      (!this.from || record.sender === this.from) &&
      record.receivedAtMs >= this.sinceMs &&
      record.receivedAtMs < this.untilMs &&
      covers(this.filter, record.content?.topic ?? "") &&
      (this.restriction?.admits(record) ?? true);
    return wanted ? record : undefined;
  }
}
