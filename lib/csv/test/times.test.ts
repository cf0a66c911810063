import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { CsvError, readReadings } from "../index.ts";

const BERLIN = { timeZone: "Europe/Berlin" };

const read = (file, options?) => readReadings(Buffer.from(file), { timeColumn: "t", ...options });
const fileOf = (cells) => `t,v\n${cells.map((cell) => `"${cell}",1\n`).join("")}`;
const timesOf = (file, options?) => read(file, options).readings.map(({ timeMs }) => timeMs);
const times = (cells, options?) => timesOf(fileOf(cells), { timeZone: "UTC", ...options });
const instants = (...texts) => texts.map((text) => Date.parse(`${text}Z`));
const settledBy = (option, line?) => expect.objectContaining({ option, line });

describe("forms", () => {
  test.each([
    "2025-03-14T20:05:00Z",
    "2025-03-14t20:05z",
    "2025-03-14 20:05",
    "2025-03-14T21:05:00+01:00",
    "2025-03-14 15:05:00.000-05",
    "2025-03-15 01:35:00 +0530",
    "2025-03-14 21:05:00 +0100 CET",
    "2025-03-14T21:05+01:00[Europe/Berlin]",
    "2025-03-14 21:05 Europe/Berlin",
    "2025-03-14 21:05 CET",
    "2025-03-14 21:05 (UTC+1)",
    "2025-03-14 4:05 PM EDT",
    "2025-03-14_20-05-00",
    "2025/3/14 20:05",
    "2025.03.14 20:05:00",
    "2025年3月14日 20:05",
    "20250314T200500Z",
    "20250314T210500+0100",
    "20250314200500",
    "202503142005",
    "14/03/2025 20:05",
    "14.3.2025, 20:05",
    "14.3.2025 20.05.00",
    "14-03-25 20:05",
    "3/14/25 8:05:00 PM",
    "3/14/2025 8:05pm",
    "14/03/2025 8:05 p. m.",
    "20:05 14/03/2025",
    "20:05 14-Mar-2025",
    "14-MAR-25 20:05",
    "14 März 2025 20:05",
    "14 mars 2025 20:05",
    "March 14th, 2025 at 8:05 PM",
    "2025-Mar-14 20:05",
    "Fri, 14 Mar 2025 20:05:00 GMT",
    "Fri Mar 14 21:05:00 CET 2025",
    "Fri Mar 14 2025 21:05:00 GMT+0100 (Central European Standard Time)",
    "14/Mar/2025:13:05:00 -0700",
    "1741982700",
    "1741982700000",
    "1741982700000000",
    "1741982700000000000",
  ])("%s", (cell) => {
    expect(times([cell])).toEqual(instants("2025-03-14T20:05"));
  });

  test.each([
    ["2025-12-31 24:00", "2026-01-01T00:00"],
    ["2025-12-31 12:10 AM", "2025-12-31T00:10"],
    ["2025-12-31 12:10 PM", "2025-12-31T12:10"],
    ["2025-12-31 8 PM", "2025-12-31T20:00"],
    ["2025-12-31 01:02:03,5", "2025-12-31T01:02:03.500"],
    ["2025-12-31 01:02:03.123999", "2025-12-31T01:02:03.123"],
    ["2025-12-31 01:02:03:045", "2025-12-31T01:02:03.045"],
    ["1741982700.25", "2025-03-14T20:05:00.250"],
    ["2025031420", "2025-03-14T20:00"],
    ["20250314", "2025-03-14T00:00"],
    ["12/31/99", "1999-12-31T00:00"],
    ["20:05 Oct 14 2025", "2025-10-14T20:05"],
    ["Oct 14 20:05:00 2025", "2025-10-14T20:05"],
  ])("%s is %s", (cell, expected) => {
    expect(times([cell])).toEqual(instants(expected));
  });

  test.each([
    "",
    "2025-02-30",
    "2025-03-14 24:01",
    "2025-03-14 13:00 PM",
    "2025-03-14 10:61",
    "2025-03-14 10:00 XYT",
    "2025-03-14 10:00+25:00",
    "14 Foo 2025",
    "03/2025",
    "2025-03-14 20.5",
    "45730.5",
    "1.74198E+12",
    "10:00",
    "1741982700",
  ])("%j among dates is refused with its line", (cell) => {
    expect(() => timesOf(`v,t\n1,2025-03-14\n1,2025-03-15\n1,${cell}\n`, BERLIN)).toThrow(/^line 4: /);
  });

  test("any cell gives a time or a CsvError", () => {
    const piece = fc.constantFrom(
      ..."-/.:+, TZ".split(""),
      "1",
      "02",
      "31",
      "2025",
      "20250314",
      "Mar",
      "PM",
      "CST",
    );
    const cell = fc.array(piece, { maxLength: 12 }).map((pieces) => pieces.join(""));
    const property = fc.property(fc.constantFrom("", "2025-03-14 ", "1/2/25 2:30"), cell, (start, rest) => {
      try {
        return times([start + rest], BERLIN).every(Number.isSafeInteger);
      } catch (error) {
        return error instanceof CsvError;
      }
    });
    fc.assert(property, { seed: 4, numRuns: 2000 });
  });
});

describe("the order of a date", () => {
  test("one value settles the whole column", () => {
    expect(times(["01/02/2025", "13/02/2025"])).toEqual(instants("2025-02-01T00:00", "2025-02-13T00:00"));
    expect(times(["01/02/2025", "01/13/2025"])).toEqual(instants("2025-01-02T00:00", "2025-01-13T00:00"));
    expect(times(["02/02/2025"])).toEqual(instants("2025-02-02T00:00"));
  });

  test("where none does, it is asked for", () => {
    expect(() => times(["01/01/2025", "01/02/2025"])).toThrow(settledBy("dateOrder", 3));
    expect(times(["01/02/2025"], { dateOrder: "mdy" })).toEqual(instants("2025-01-02T00:00"));
    expect(() => times(["25/01/13", "25/01/14"])).toThrow("25 January 2013 (dmy) or 13 January 2025 (ymd)");
    expect(times(["25/01/13"], { dateOrder: "ymd" })).toEqual(instants("2025-01-13T00:00"));
  });

  test("a value that contradicts it is refused", () => {
    expect(() => times(["13/01/2025"], { dateOrder: "mdy" })).toThrow(settledBy("dateOrder", 2));
    expect(() => times(["13/01/2025", "01/14/2025"])).toThrow(/^line 3: .* on line 2 has the day first/);
  });
});

describe("columns", () => {
  const apart = "Date;Time;v\n14.03.2025;20:05;1\n14.03.2025;24:00;2\n";

  test.each(["Date,Time", "time, date", "date", "Time"])(
    "%j joins a date and a time of day",
    (timeColumn) => {
      expect(timesOf(apart, { timeColumn, timeZone: "UTC" })).toEqual(
        instants("2025-03-14T20:05", "2025-03-15T00:00"),
      );
    },
  );

  test("a date may have a column for each part, and a sunrise is not its time", () => {
    const [timeColumn, timeZone] = ["y,m,d,h", "UTC"];
    expect(timesOf("y,m,d,h\n2025,3,14,20\n", { timeColumn, timeZone })).toEqual(
      instants("2025-03-14T20:00"),
    );
    expect(timesOf("t,sunrise\n2025-03-14,06:20\n", { timeZone })).toEqual(instants("2025-03-14T00:00"));
  });

  test("an unknown name is refused with the choices, and with no name no row has a time", () => {
    expect(() => read(apart)).toThrow('choose among "Date", "Time", "v"');
    expect(timesOf(apart, { timeColumn: undefined })).toEqual([undefined, undefined]);
  });
});

describe("zones", () => {
  afterEach(() => vi.unstubAllEnvs());

  test("a time without one is local, with a note, unless the header or the caller names one", () => {
    vi.stubEnv("TZ", "Asia/Tokyo");
    const { readings, notes } = read(fileOf(["2025-07-01 12:00"]));
    expect([readings[0].timeMs]).toEqual(instants("2025-07-01T03:00"));
    expect(notes[0]).toEqual({ text: expect.stringContaining("Asia/Tokyo"), option: "timeZone" });
    const hobo = '"Date Time, GMT+01:00",v\n2025-07-01 12:00,1\n';
    const timeColumn = "Date Time, GMT+01:00";
    expect(timesOf(hobo, { timeColumn })).toEqual(instants("2025-07-01T11:00"));
    expect(timesOf(hobo, { timeColumn, ...BERLIN })).toEqual(instants("2025-07-01T10:00"));
  });

  test("a time's own zone comes first, and one that is missing or unclear is asked for", () => {
    const mixed = ["2025-07-01 12:00Z", "2025-07-01 12:00"];
    expect(times(mixed, BERLIN)).toEqual(instants("2025-07-01T12:00", "2025-07-01T10:00"));
    expect(() => timesOf(fileOf(mixed))).toThrow(settledBy("timeZone", 3));
    expect(() => times(["2025-01-01 12:00 CST"])).toThrow(settledBy("timeZone", 2));
    expect(times(["2025-01-01 12:00 CST"], { timeZone: "Asia/Shanghai" })).toEqual(
      instants("2025-01-01T04:00"),
    );
    expect(() => times(["2025-01-01"], { timeZone: "Berlin" })).toThrow(settledBy("timeZone"));
  });

  test("an hour that the clocks skipped is refused, and a day without a midnight begins when it began", () => {
    expect(() => times(["2025-03-30 02:30"], BERLIN)).toThrow(/^line 2: .* does not exist .* UTC\+1/);
    expect(times(["2025-03-30 02:30"], { timeZone: "UTC+1" })).toEqual(instants("2025-03-30T01:30"));
    expect(times(["2025-09-07"], { timeZone: "America/Santiago" })).toEqual(instants("2025-09-07T04:00"));
  });

  test.each([
    ["Europe/Berlin", "2025-10-26T01:00"],
    ["America/New_York", "2025-11-02T06:00"],
    ["Australia/Sydney", "2025-04-05T16:00"],
  ])("an ordered log comes through the repeated hour in %s", (timeZone, change) => {
    const format = new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "medium" });
    const [changeMs] = instants(change);
    const spans = [
      [-180, 180],
      [-180, -30],
      [-180, 30],
      [-30, 180],
      [30, 180],
    ];
    for (const everyMinutes of [7, 15, 60]) {
      for (const [from, until] of everyMinutes === 60 ? [[-180, 180]] : spans) {
        for (const sensors of [1, 3]) {
          const expected = [];
          for (let minute = from; minute <= until; minute += everyMinutes)
            expected.push(...Array(sensors).fill(changeMs + minute * 60_000));
          for (const log of [expected, expected.toReversed()])
            expect(
              times(
                log.map((timeMs) => format.format(timeMs)),
                { timeZone },
              ),
            ).toEqual(log);
        }
      }
    }
  });

  test.each([
    [["01:00", "02:30", "05:00"]],
    [["01:30", "02:00", "02:30", "03:00"]],
    [["01:30", "02:30", "02:20", "02:10", "03:00"]],
  ])("%j does not tell which of the two hours it means", (clocks) => {
    expect(() =>
      times(
        clocks.map((clock) => `2025-10-26 ${clock}`),
        BERLIN,
      ),
    ).toThrow(/^line 3: .* came twice .* \+02:00 or \+01:00/);
  });
});
