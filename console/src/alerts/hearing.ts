// A clock that runs only while the system could have heard a device, going by the workers' and gateways' reports.
import type { pb } from "../../../proto/ts/server.ts";
import { latestOf, Services } from "../stats/services.ts";

/** Each service reports every second. */
const LATE_REPORT_MS = 2500;

/** The longest that an SDK waits between two attempts to connect, after an outage of this length. */
export function reconnectMs(outageMs: number): number {
  return Math.min(30_000, Math.max(3000, outageMs / 10));
}

/** Readings of that clock. */
export interface Listening {
  /** The present, supposing that all is still well. */
  nowMs: number;
  /** Up to here, every service has since reported that all was well. */
  confirmedMs: number;
  /** By when devices will have connected again after the last outage. Infinite during one. */
  resumedMs: number;
}

/** Every `steadyMs` is from one clock that never steps. */
export class Hearing {
  readonly #services = { worker: new Services(), gateway: new Services() };
  #confirmedMs = 0;
  /** The stretch without an outage that is under way. A service that comes or goes ends it. */
  #stretch: { ids: string; confirmedAtMs: number; resumedMs: number } | undefined;
  #lostAtMs: number | undefined;

  constructor(private readonly store: { partitions: readonly number[] }) {}

  hear(kind: "worker" | "gateway", status: pb.ServiceStatus, steadyMs: number): void {
    // Before as well, or the report would hide how late it is.
    this.#update(steadyMs);
    this.#services[kind].hear(status, steadyMs);
    this.#update(steadyMs);
  }

  /** For when nobody has been listening, which says nothing of whether the system was down. */
  startOver(): void {
    [this.#stretch, this.#lostAtMs] = [undefined, undefined];
  }

  read(steadyMs: number): Listening {
    this.#update(steadyMs);
    const { confirmedAtMs = steadyMs, resumedMs = Number.POSITIVE_INFINITY } = this.#stretch ?? {};
    return { nowMs: this.#confirmedMs + steadyMs - confirmedAtMs, confirmedMs: this.#confirmedMs, resumedMs };
  }

  #update(steadyMs: number): void {
    const [workers, gateways] = [
      this.#services.worker.alive(steadyMs),
      this.#services.gateway.alive(steadyMs),
    ];
    const all = [...workers, ...gateways];
    const figures = latestOf(workers);
    const reportedAtMs = Math.min(...all.map(({ heardAtMs }) => heardAtMs));
    const ids = all.map(({ id }) => id).join();
    const hears =
      gateways.length > 0 &&
      steadyMs - reportedAtMs <= LATE_REPORT_MS &&
      figures.sum("partitions", { state: "owned" }) >= this.store.partitions.length &&
      figures.sum("partitions", { state: "full" }) === 0 &&
      latestOf(gateways).sum("gateway_partitions", { state: "unreachable" }) === 0;
    if (this.#stretch && (!hears || ids !== this.#stretch.ids)) {
      this.#lostAtMs = this.#stretch.confirmedAtMs;
      this.#stretch = undefined;
    }
    if (!hears) return;
    const resumedMs = this.#confirmedMs + reconnectMs(steadyMs - (this.#lostAtMs ?? steadyMs));
    this.#stretch ??= { ids, confirmedAtMs: steadyMs, resumedMs };
    const passedMs = Math.max(0, reportedAtMs - this.#stretch.confirmedAtMs);
    this.#confirmedMs += passedMs;
    this.#stretch.confirmedAtMs += passedMs;
  }
}
