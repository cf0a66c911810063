import constants from "../../proto/constants.json" with { type: "json" };
import { pb } from "../../proto/ts/server.ts";
import { covers } from "../../proto/ts/topics.ts";
import type { Restriction } from "../log/selection.ts";
import type { SealedStore } from "../store/sealed-store.ts";
import type { Name } from "./catalog.ts";

/** Whose readings a question is about. */
export class Scope {
  constructor(
    readonly filter: string,
    private readonly from?: string,
    readonly restriction?: Restriction,
  ) {}

  partitions(store: SealedStore): number[] {
    return this.from && this.from !== constants.workerClient
      ? [store.partitionOf(this.from)]
      : store.partitions;
  }

  has(name: Omit<Name, "id">): boolean {
    return (!this.from || name.sender === this.from) && covers(this.filter, name.topic) && this.admits(name);
  }

  /** What came before a client was created may be from another site's client of the same name. */
  admits({ sender, topic }: Omit<Name, "id">, receivedAtMs = Number.MAX_SAFE_INTEGER): boolean {
    return this.restriction?.admits(new pb.Record({ sender, receivedAtMs, content: { topic } })) ?? true;
  }
}
