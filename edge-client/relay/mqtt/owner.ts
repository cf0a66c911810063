import type { wire } from "../../../proto/ts/wire.ts";
import type { Clock } from "../../src/outbox/clock.ts";
import type { Backlog, Room } from "../backlog.ts";
import type { Taps } from "../taps.ts";

/** An account, as its MQTT sessions use it. */
export interface Owner {
  readonly name: string;
  readonly clock: Clock;
  readonly backlog: Backlog;
  readonly taps: Taps;
  readonly limits: wire.Limits.$Properties | undefined;
  readonly isCutOff: boolean;
  readonly room: Room;
  save(): Promise<void> | undefined;
  saveSurely(): Promise<void> | undefined;
  settle(): void;
  warn(message: string, fields?: Record<string, string | number>): void;
  noteRefusal(verb: "publish" | "subscribe", topic: string, reason: wire.Reason): void;
}
