import { existsSync, readFileSync } from "node:fs";
import { runInNewContext } from "node:vm";
import { buildSync } from "esbuild";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fromRoot } from "../../../setup/esbuild.ts";
import { CsvError, readListWithPauses, readReadings, readTable } from "../index.ts";

const values = (file, options?) =>
  readReadings(Buffer.from(file), options).readings.map((reading) => JSON.parse(reading.json));

const CLEAN = "time,°C,room\n2026-01-05 08:00,21.5,Küche\n2026-01-05 08:01,-3,hall\n2026-01-05 08:02,,hall\n";
const EXPECTED = [
  { time: "2026-01-05 08:00", "°C": 21.5, room: "Küche" },
  { time: "2026-01-05 08:01", "°C": -3, room: "hall" },
  { time: "2026-01-05 08:02", "°C": null, room: "hall" },
];

describe("readings", () => {
  test.each(
    Object.entries({
      "as it is": CLEAN,
      "with a byte-order mark and CRLF": `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`,
      "with CR": CLEAN.replaceAll("\n", "\r"),
      "as UTF-16 with tabs": Buffer.from(`\ufeff${CLEAN.replaceAll(",", "\t")}`, "utf16le"),
      "as big-endian UTF-16 with no mark": Buffer.from(CLEAN, "utf16le").swap16(),
      "as little-endian UTF-16 with no mark": Buffer.from(CLEAN, "utf16le"),
      "as Windows-1252": Buffer.from(CLEAN, "latin1"),
      "with semicolons and decimal commas": CLEAN.replaceAll(",", ";").replace("21.5", "21,5"),
      "with quoted decimal commas": CLEAN.replace("21.5", '"21,5"'),
      "with Excel's sep line": `sep=;\n${CLEAN.replaceAll(",", ";")}`,
      "with blank and empty rows": `\n${CLEAN.replaceAll("\n", "\n\n,,\n")}`,
      "under a title": `Climate log\nExported 2026-01-06\n\n${CLEAN}`,
      "under a padded title with a comma": `"Climate, ground floor",,\n,,\n${CLEAN}`,
      "under a title as wide as the table": `Climate, ground floor, east\n\n${CLEAN}`,
      "with a row of units": CLEAN.replace("room\n", "room\nyyyy-mm-dd,degrees,-\n"),
      "with full-width digits": CLEAN.replace("21.5", "２１．５"),
      "with comments": `# logger 7\n${CLEAN}# end\n`,
      "with spaces and trailing separators": CLEAN.replaceAll(",", " , ").replaceAll("\n", ",\n"),
      "with a repeated header": CLEAN.replace("Küche\n", "Küche\ntime,°C,room\n"),
      "with N/A and a typographic minus": CLEAN.replace(",,", ",N/A,").replace("-3", "−3"),
    }),
  )("a file saved %s gives the same values", (_how, file) => {
    expect(values(file)).toEqual(EXPECTED);
  });

  test("row numbers that the header does not name get a column of their own", () => {
    const expected = [
      { row: 7, date: "2015-02-02", lux: 585.2 },
      { row: 8, date: "2015-02-03", lux: 578 },
    ];
    expect(values('"date","lux"\n"7","2015-02-02",585.2\n"8","2015-02-03",578\n')).toEqual(expected);
    expect(values("date;lux\n7;2015-02-02;585,2\n8;2015-02-03;578\n")).toEqual(expected);
    expect(values("date,lux\n7,2015-02-02,\n")).toEqual([{ row: 7, date: "2015-02-02", lux: null }]);
    expect(values(",date,lux\n7,2015-02-02,585.2\n8,2015-02-03,578\n")).toEqual(expected);
  });

  test("identifiers, remarks in a cell and odd column names stay text", () => {
    expect(
      JSON.stringify(values("id,__proto__,on\n007,1,TRUE\n12,ERR,false\n13,2,false\n").slice(0, 2)),
    ).toBe('[{"id":"007","__proto__":1,"on":true},{"id":"12","__proto__":"ERR","on":false}]');
  });

  test("numbers keep the file's digits, in JSON's syntax", () => {
    const file =
      "a;b;c;d;e;f;g\n1,0;0,12345678901234567890;+9.007.199.254.740.993;−,50;00,5E+3;0;9007199254740993\n";
    expect(readReadings(Buffer.from(file)).readings[0].json).toBe(
      '{"a":1.0,"b":0.12345678901234567890,"c":9007199254740993,"d":-0.50,"e":0.5E+3,"f":0,"g":"9007199254740993"}',
    );
  });

  test("a cell that is no number among numbers is pointed out", () => {
    expect(readReadings(Buffer.from("t,v\n1,2\n2,(3)\n3,4\n")).notes).toEqual([
      { text: expect.stringMatching(/^line 3: "\(3\)" under "v"/) },
    ]);
  });

  test("1,234 is read as the rest of the file or the caller says", () => {
    expect(values("a;b\n1,234;0,5\n")).toEqual([{ a: 1.234, b: 0.5 }]);
    expect(values("a;b\n1,234;0.5\n")).toEqual([{ a: 1234, b: 0.5 }]);
    expect(values("a;b\n1,234;5\n", { decimal: "comma" })).toEqual([{ a: 1.234, b: 5 }]);
  });

  test.each([
    ["a;b\n1,234;5\n", /^line 2: "1,234" under "a" may be 1234 or 1.234/],
    ["t,celsius\n1,21,5\n2,21,7\n", /^line 2: there are 3 cells, but the header on line 1 names 2/],
    ["celsius\n21,5\n22,7\n", /^line 2: there are 2 cells/],
    ["a,b,c\n1,2,3\n\n4,5,6\n7,8", /^line 5: "7,8" has 2 of the cells/],
    ['a,b\n1,"two\nlines"\n2,"open\n3,x\n', /^line 4: a quotation mark/],
    ["1,2\n3,4\n", /^line 1: there is no header/],
    ["a,a\n1,2\n", /^line 1: two columns are called "a"/],
    ["room,v\nname,V\nhall,2\nattic,3\n", /^line 2: .* looks like units/],
    ["room,v\nhall,2\nattic,3\nExported by the logger,\n", /^line 4: .* a remark/],
    ["t,v\n1,2\n2,3\nTotal,5\n", /^line 4: .* a total/],
    ["a,b\n", /no rows/],
    [" \n", /empty/],
    ["PK\x03\x04", /workbook/],
    [Buffer.from("a,b\n1,\xcc\xee\xf1\xea\xe2\xe0\n", "latin1"), /^line 2: the text is not UTF-8/],
  ])("%j is refused with the line and the cause", (file, message) => {
    expect(() => values(file)).toThrow(message);
  });

  test.each(["2026-02-02 14:19", "2 Feb 2026 14:19", "02-Feb-2026", '"Feb 2, 2026"'])(
    "a date such as %s shows that a first column with no name holds row numbers",
    (date) => {
      expect(values(`date,lux\n140,${date},585\n141,${date},578\n`)[1]).toEqual({
        row: 141,
        date: date.replaceAll('"', ""),
        lux: 578,
      });
    },
  );

  const occupancy = fromRoot("../shared/sensor-data/office-occupancy.csv");
  test.runIf(existsSync(occupancy))(
    "a real log with one name too few keeps each value under its name",
    () => {
      const { readings } = readReadings(readFileSync(occupancy));
      expect(readings.map(({ text }) => text)).toEqual(
        readFileSync(occupancy, "utf8").trim().split(/\r?\n/).slice(1),
      );
      expect(JSON.parse(readings[0].json)).toMatchObject({
        row: 140,
        date: "2015-02-02 14:19:00",
        Temperature: 23.7,
        Occupancy: 1,
      });
    },
  );
});

describe("lists", () => {
  const list = (file) => readTable(Buffer.from(file), { key: "name" });

  test("the header is found in any case under a title, and rows keep their lines", () => {
    const { columns, rows } = list("Tablets, spring order\n\nSite;NAME;Role\nleeds;t-1;picker\n\nyork;t-2\n");
    expect(columns).toEqual(["site", "name", "role"]);
    expect(rows).toMatchObject([
      { line: 4, cells: ["leeds", "t-1", "picker"] },
      { line: 6, cells: ["york", "t-2", ""] },
    ]);
  });

  test("one column is enough, and it must be there", () => {
    expect(list("name\n001\n002\n").rows.map(({ cells }) => cells)).toEqual([["001"], ["002"]]);
    expect(() => list("device,role\nt-1,app\n")).toThrow('line 1: no column is called "name"');
  });
});

describe("large files", () => {
  const limits = { lines: 50_000, rows: 1000, rowCharacters: 32_768, columns: 8 };
  const list = (file) => readListWithPauses(Buffer.from(file), { key: "name", limits }, () => undefined);

  test("rows, their lines and their text are the same wherever the reader's pieces end", async () => {
    const part = fc.tuple(
      fc.constantFrom("a", "é温", "😀", "x\n", '""', ","),
      fc.constantFrom(1, 7, 450, 3000),
    );
    const cell = fc
      .array(part, { maxLength: 2 })
      .map((parts) => `<${parts.map(([text, times]) => text.repeat(times)).join("")}>`);
    const lineEnd = fc.constantFrom("\n", "\r\n", "\r", "\r\r\n");
    const encoding = fc.constantFrom("utf8", "utf16le");
    const property = fc.asyncProperty(
      fc.array(cell, { minLength: 1 }),
      lineEnd,
      encoding,
      async (cells, end, encoding) => {
        let line = 2;
        const expected = cells.map((cell, index) => {
          const row = { line, cells: [`n${index}`, cell.replaceAll('""', '"')], text: `n${index},"${cell}"` };
          line += cell.split("\n").length;
          return row;
        });
        const text = `\ufeffname,note\n${expected.map((row) => row.text).join("\n")}`.replaceAll("\n", end);
        expect((await list(Buffer.from(text, encoding))).rows).toEqual(expected);
      },
    );
    await fc.assert(property, { seed: 4, numRuns: 60 });
  });

  test.each([
    ["50,000 lines", `name\na${"\r".repeat(4_000_000)}`],
    ["1,000 rows", `name\n${"a\n".repeat(1001)}`],
    ["1,000 rows", `name\n${"a\n".repeat(40_000)}`],
    ["32,768 characters in a row", `name\n${"a".repeat(40_000)}\nb\n`],
    ["32,768 characters in a row", `name\n"${"a\n".repeat(40_000)}`],
    ["8 columns", "name,b,c,d,e,f,g,h,i\na\n"],
  ])("a file past the limit of %s is refused", async (limit, file) => {
    await expect(list(file)).rejects.toThrow(`the limit is ${limit};`);
  });

  test("a fault far into a file is given with its line", async () => {
    const start = `name\r\n${"\r\n".repeat(30_000)}`;
    await expect(list(`${start}a\0`)).rejects.toThrow(/^line 30002: this is not text/);
    await expect(list(`${start}"a`)).rejects.toThrow(/^line 30002: a quotation mark/);
  });
});

test("any input gives rows of the header's width, or a CsvError", () => {
  const piece = fc.constantFrom(
    ...'a,;\t"\n\r1. #é'.split(""),
    "name",
    "1,5",
    "08:00",
    '="1"',
    "\ufeff",
    "sep=",
  );
  const files = fc.oneof(
    fc.uint8Array(),
    fc.array(piece, { maxLength: 40 }).map((pieces) => Buffer.from(pieces.join(""))),
  );
  fc.assert(
    fc.property(files, (file) => {
      try {
        values(file);
        const { columns, rows } = readTable(file);
        return rows.every(({ cells }) => cells.length === columns.length);
      } catch (error) {
        return error instanceof CsvError;
      }
    }),
    { seed: 4, numRuns: 3000 },
  );
});

test("a bundle for browsers needs nothing of Node", () => {
  const options = {
    entryPoints: [fromRoot("lib/csv/index.ts")],
    bundle: true,
    write: false,
    globalName: "csv",
  };
  const [{ text }] = buildSync({ ...options, platform: "browser" }).outputFiles;
  const { readings } = runInNewContext(`${text}; csv`, { TextDecoder }).readReadings(
    new TextEncoder().encode(CLEAN),
  );
  expect(readings.map((reading) => JSON.parse(reading.json))).toEqual(EXPECTED);
});
