// The payloads: an office's climate log as JSON, or made-up readings like it.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";

export interface Reading {
  celsius: number;
  payload: Buffer;
}

/** As many as the office's log has. That is more than a chunk holds, so no chunk has a reading twice. */
const MADE_UP = 2665;
const MINUTES_PER_DAY = 1440;

function readingOf([celsius = 0, humidity, lux, co2, occupancy]: number[]): Reading {
  return { celsius, payload: Buffer.from(JSON.stringify({ celsius, humidity, lux, co2, occupancy })) };
}

/** `datatest.txt` of UCI's Occupancy Detection data. A row has its number and its time, and then the readings. */
export function readOfficeLog(path: string): Reading[] {
  const lines = readFileSync(path, "utf8").trim().split("\n").slice(1);
  const rows = lines.map((line) => [2, 3, 4, 5, 7].map((column) => Number(line.split(",")[column])));
  if (rows.length === 0 || !rows.every((row) => row.every(Number.isFinite)))
    throw new Error(`${path} is not the office log: each row must have a number, a time and six readings`);
  return rows.map(readingOf);
}

/** The same on every run. As in the office's log, each is the mean of a few samples, and it is dark at night. */
export function makeUpReadings(): Reading[] {
  let draws = 0;
  const random = (): number => createHash("sha256").update(`${draws++}`).digest().readUInt32BE() / 2 ** 32;
  const sensor = (first: number, resolution: number, drift: number, changes: number) => {
    let [level, shown] = [first, first];
    return (samples: number): number => {
      if (random() > changes) return shown;
      level += drift * (random() - 0.5);
      shown = Number(((Math.round((level * samples) / resolution) * resolution) / samples).toPrecision(15));
      return shown;
    };
  };
  const celsius = sensor(21.5, 0.01, 0.1, 0.6);
  const humidity = sensor(25, 0.01, 0.15, 0.7);
  const light = sensor(450, 1, 20, 0.7);
  const co2 = sensor(700, 1, 15, 1);
  return Array.from({ length: MADE_UP }, (_, minute) => {
    const samples = random() < 0.12 ? 3 : random() < 0.3 ? 4 : 5;
    const isDay = minute % MINUTES_PER_DAY < 600;
    return readingOf([
      celsius(samples),
      humidity(samples),
      isDay ? light(samples) : 0,
      co2(samples),
      Number(isDay),
    ]);
  });
}
