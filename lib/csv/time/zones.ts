// From what a clock showed to the instants that it may mean. A `wallMs` is the clock's time as if it were UTC.
import { FixedOffsetZone, IANAZone, type Zone } from "luxon";

export const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;

/** In hours. Some abbreviations are in use in several parts of the world. */
// biome-ignore format: by region
const ABBREVIATIONS = new Map(Object.entries({
  Z: [0], UTC: [0], GMT: [0],
  WET: [0], WEST: [1], BST: [1, 6], CET: [1], CEST: [2], EET: [2], EEST: [3], MSK: [3], SAST: [2],
  IST: [5.5, 1, 2], SGT: [8], HKT: [8], JST: [9], KST: [9],
  AWST: [8], ACST: [9.5], ACDT: [10.5], AEST: [10], AEDT: [11], NZST: [12], NZDT: [13],
  AST: [-4, 3], ADT: [-3], EST: [-5], EDT: [-4], CST: [-6, 8, -5], CDT: [-5], MST: [-7], MDT: [-6],
  PST: [-8], PDT: [-7], AKST: [-9], AKDT: [-8], HST: [-10],
}));

function fixedZone(name: string): Zone | undefined {
  const [, sign, hours, minutes = "0"] = /^(?:utc|gmt)?\s?([-+])(\d\d?)(?::?([0-5]\d))?$/i.exec(name) ?? [];
  if (!sign || Number(hours) > 14) return undefined;
  return FixedOffsetZone.instance((sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)));
}

/** The zones that an offset, an abbreviation or a name such as Europe/Berlin may stand for. */
export function zonesCalled(name: string): Zone[] {
  const hours = ABBREVIATIONS.get(name.toUpperCase());
  if (hours) return hours.map((offset) => FixedOffsetZone.instance(offset * 60));
  const fixed = fixedZone(name);
  if (fixed) return [fixed];
  return name.includes("/") && IANAZone.isValidZone(name) ? [IANAZone.create(name)] : [];
}

/** As in "Date Time, GMT+01:00" or "timestamp_utc". */
export function zoneInHeading(heading: string): Zone | undefined {
  const [name] =
    /(?<![a-z])(utc|gmt)(\s?[-+][\d:]+|(?![a-z]))/i.exec(heading) ??
    /(?<=[([])[A-Z][\w/]+(?=[)\]])/.exec(heading) ??
    [];
  const zones = name ? zonesCalled(name) : [];
  return zones.length === 1 ? zones[0] : undefined;
}

/** A zone's offsets. Asking for one is slow, so they are kept by day. */
export class Clock {
  readonly #offsetsByDay = new Map<number, number[]>();

  constructor(readonly zone: Zone) {}

  /** In minutes: one, or on a day near a change of the clocks, the one before it and the one after. */
  offsetsAround(wallMs: number): number[] {
    const day = Math.floor(wallMs / DAY_MS);
    let offsets = this.#offsetsByDay.get(day);
    if (!offsets) {
      offsets = [...new Set([day - 1, day + 2].map((near) => this.zone.offset(near * DAY_MS)))];
      this.#offsetsByDay.set(day, offsets);
    }
    return offsets;
  }

  /** Earliest first. There is none in the hour that the clocks skip, and there are two in the one they repeat. */
  instants(wallMs: number): number[] {
    const offsets = this.offsetsAround(wallMs);
    const at = (offset: number): number => Math.round(wallMs - offset * MINUTE_MS);
    return offsets
      .filter((offset) => offsets.length === 1 || this.zone.offset(at(offset)) === offset)
      .map(at);
  }
}
