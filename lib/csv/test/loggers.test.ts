// Kinds of file that loggers and their software write.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readReadings, readTable } from "../index.ts";

const file = (name) => readFileSync(new URL(`files/${name}.csv`, import.meta.url));
const read = (bytes, options?) => readReadings(Buffer.from(bytes), options);
const values = (bytes, options?) => read(bytes, options).readings.map(({ json }) => JSON.parse(json));
const column = (name, bytes, options?) => values(bytes, options).map((row) => row[name]);
const settledBy = (option, line?) => expect.objectContaining({ option, line });

test("rows of units are passed over, with a note for each", () => {
  expect(column("AirT_Avg", file("toa5"))).toEqual([1.5, null, 1.7]);
  expect(
    read(file("toa5"))
      .notes.map(({ text }) => text)
      .join(),
  ).toMatch(/line 3: .* units.*line 4: .* units/);
  expect(values(file("dash-units"))).toEqual([
    { time: "2026-03-14 08:00:00", room: "Kitchen", celsius: 21.5 },
  ]);
  expect(values("t,v\ns,m/s2\n1,2\n2,3\n")).toEqual([
    { t: 1, v: 2 },
    { t: 2, v: 3 },
  ]);
  expect(values("TOA5,Hill,CR300\nTIMESTAMP,RECORD,T\nTS,RN,C\n,,Smp\n2025-01-01,0,1\n")).toEqual([
    { TIMESTAMP: "2025-01-01", RECORD: 0, T: 1 },
  ]);
});

test("a reading without a number is still a reading", () => {
  expect(column("temp", file("first-row-without-number"))).toEqual([null, 21, 22]);
  expect(column("temp", "room,temp\nhall,21\nattic,22\ncold room,\n")).toEqual([21, 22, null]);
  expect(column("temp", "temp\nERR\n21\n22\n")).toEqual(["ERR", 21, 22]);
  expect(column("room", "room\nhall\nattic\n101\n")).toEqual(["hall", "attic", "101"]);
  expect(() => values("time,room,v\n,hall,\n08:00,hall,1\n09:00,hall,2\n")).toThrow(/^line 2: /);
  expect(column("a", "a,b\nNaN,NaN\n1,2\n")).toEqual([null, 1]);
});

test("columns may be named by times or dates, where numbers stand below them", () => {
  expect(column("00:00-00:15", file("time-headers"))).toEqual([0.12, 0.1]);
  expect(column("2025-01-02", "Usage\n\nsite,2025-01-01,2025-01-02\nleeds,1,2\n")).toEqual([2]);
  expect(() => values("hall,08:00,08:30\nattic,09:00,09:30\n")).toThrow("there is no header");
});

test("the caller can name the columns, the header's line, or both", () => {
  expect(() => values(file("no-header"))).toThrow(settledBy("columns", 1));
  expect(values(file("no-header"), { columns: ["t", "a", "b", "c"] })).toEqual([
    { t: 1700000000, a: null, b: 14.5, c: 0 },
    { t: 1700000060, a: null, b: 12.3, c: 0 },
  ]);
  expect(() => values(file("no-header"), { columns: ["t"] })).toThrow("the list of columns names 1");
  expect(() => values("site,2024\nleeds,7\n")).toThrow(settledBy("headerLine", 1));
  const titled = '"5 inch probe;a;b\n1,2\n# site,2024\nleeds,7\n';
  expect(read(titled, { headerLine: 3 }).readings).toMatchObject([
    { line: 4, json: '{"site":"leeds","2024":7}' },
  ]);
  expect(values(titled, { headerLine: 3, columns: ["a", "b"] })).toEqual([{ a: "leeds", b: 7 }]);
  for (const headerLine of [9, 0, Number.NaN])
    expect(() => values(titled, { headerLine })).toThrow(settledBy("headerLine"));
});

test("an encoding can be named, and is asked for where the text would be garbled", () => {
  expect(() => values(file("shift-jis"))).toThrow(settledBy("encoding", 1));
  expect(column("気温", file("shift-jis"), { encoding: "shift_jis" })).toEqual([3.5, 4.1]);
  for (const encoding of ["utf-8", "klingon", "iso-2022-kr"])
    expect(() => values(file("shift-jis"), { encoding })).toThrow(settledBy("encoding"));
  expect(values("\ufeff°C\n1\n", { encoding: "shift_jis" })).toEqual([{ "°C": 1 }]);
  expect(values(Buffer.from("\x80,\x93a\x94\n1,2\n", "latin1"))).toEqual([{ "€": 1, "“a”": 2 }]);
  expect(() => values("a,bc\n\x001,2\n")).toThrow("line 2: this is not text");
});

test("a column of states keeps its numbers as numbers, and a column of names does not", () => {
  expect(column("state", file("ha-mixed"))).toEqual([21.5, 21.7, "on", "off", "on"]);
  expect(column("state", "id,state\na,1.5\nb,heat\nc,home\n")).toEqual([1.5, "heat", "home"]);
  expect(column("x", "id,x\na,1.5\nb,unavailable\nc,unavailable\n")).toEqual([
    1.5,
    "unavailable",
    "unavailable",
  ]);
  expect(column("room", "room,v\nhall,1\n101,2\nattic,3\n")).toEqual(["hall", "101", "attic"]);
});

test("a spreadsheet's formula for text gives that text", () => {
  expect(column("meter", file("excel-text"))).toEqual(["000123456789012345", "000123456789012345"]);
  expect(values('id,v\n"=""12""",1\n')).toEqual([{ id: "12", v: 1 }]);
  expect(readTable(Buffer.from('name\n="007"\n'), { key: "name" }).rows[0].cells).toEqual(["007"]);
});
