// What the devices have sent. Every message follows from its device and its minute, so any answer can be checked.
import { createHash } from "node:crypto";
import { DAY_MS } from "../../../lib/service/duration.ts";
import type { Reading } from "./readings.ts";

export const MINUTE_MS = 60_000;
/** Each device starts this much further into the readings. */
export const READINGS_APART = 97;
/** Clocks and networks are uneven, and uneven times take more room. postgres.ts has the same sums in SQL. */
export const JITTER = { modulus: 1_000_003, capturedMs: 16, receivedMs: 32 };

export interface Sizes {
  devices: number;
  /** Of the first device, before the others begin. */
  days: number;
  topics: number;
  messages: number;
}

/** In each of these minutes, each of the first `devices` sends one message. */
export interface Period {
  devices: number;
  first: number;
  end: number;
  /** Each message has a topic of its own. */
  newTopics?: true;
}

export const nameOf = (device: number): string => `device-${device}`;
export const streamOf = (device: number): Buffer =>
  createHash("sha256").update(nameOf(device)).digest().subarray(0, 8);
export const messagesIn = (periods: Period[]): number =>
  periods.reduce((sum, { devices, first, end }) => sum + devices * (end - first), 0);

export function topicOf({ newTopics, first }: Period, device: number, minute: number): string {
  return newTopics ? `shelves/${nameOf(device)}/${minute - first}` : `sensors/${nameOf(device)}/climate`;
}

export class History {
  readonly year: Period;
  readonly fleet: Period;
  readonly shelves: Period;
  /** Makes the history ten times as long. */
  readonly growth: Period;
  readonly startMs: number;
  /** The devices take turns through each minute. */
  readonly turnMs: number;

  constructor(
    { devices, days, topics, messages }: Sizes,
    readonly readings: Reading[],
  ) {
    const after = ({ end }: Period, count: number) => ({
      devices,
      first: end,
      end: end + Math.ceil(count / devices),
    });
    this.year = { devices: 1, first: 0, end: (days * DAY_MS) / MINUTE_MS };
    this.fleet = after(this.year, messages - topics - this.year.end);
    this.shelves = { ...after(this.fleet, topics), newTopics: true };
    this.growth = after(this.shelves, 9 * messages);
    this.startMs = Math.floor((Date.now() - this.growth.end * MINUTE_MS) / DAY_MS) * DAY_MS;
    this.turnMs = Math.floor((MINUTE_MS - 100) / devices);
  }

  minuteMs(minute: number): number {
    return this.startMs + minute * MINUTE_MS;
  }

  at(device: number, minute: number): { reading: Reading; capturedMs: number; receivedMs: number } {
    const seed = (minute * 7919 + device * 104_729) % JITTER.modulus;
    const noise = (seed * seed) % JITTER.modulus;
    const capturedMs = this.minuteMs(minute) + device * this.turnMs + (noise % JITTER.capturedMs);
    return {
      reading: this.readings[(minute + device * READINGS_APART) % this.readings.length] as Reading,
      capturedMs,
      receivedMs: capturedMs + (Math.floor(noise / JITTER.capturedMs) % JITTER.receivedMs),
    };
  }
}
