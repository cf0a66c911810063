import fc from "fast-check";
import pg from "pg";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { fitsJsonb } from "../../src/sinks/postgres/jsonb.ts";
import { postgres } from "../../src/sinks/postgres.ts";
import { query, startPostgres } from "../destinations.ts";
import { contextOf, messageOf, numbered, numbers, SERIAL, verdictOf } from "./fixture.ts";

let server: Awaited<ReturnType<typeof startPostgres>>;
let databases = 0;

beforeAll(async () => {
  server = await startPostgres();
  await query(server.url, "CREATE ROLE writer LOGIN PASSWORD 'writer'");
});
afterAll(() => server?.close());

async function newDatabase(encoding = "UTF8"): Promise<string> {
  const name = `db${databases++}`;
  await query(server.url, `CREATE DATABASE ${name} TEMPLATE template0 ENCODING '${encoding}'`);
  return Object.assign(new URL(server.url), { pathname: name }).href;
}

/** A sink whose user may only insert, into a table that `change` has been applied to. */
async function start(change = "", encoding?: string) {
  const url = await newDatabase(encoding);
  await postgres.connect(contextOf({ url }));
  await query(url, `GRANT INSERT ON edgeseal_messages TO writer; ${change}`);
  const asWriter = Object.assign(new URL(url), { username: "writer", password: "writer" }).href;
  return { url, sink: await postgres.connect(contextOf({ url: asWriter })) };
}

const nested = (depth: number) => '{"a":['.repeat(depth / 2) + "]}".repeat(depth / 2);
const trigger = (statement: string) => `
  CREATE FUNCTION judge() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN IF NEW.topic = 'bad' THEN ${statement}; END IF; RETURN NEW; END $$;
  CREATE TRIGGER judge BEFORE INSERT ON edgeseal_messages FOR EACH ROW EXECUTE FUNCTION judge()`;

test("several processes may create the table at once", async () => {
  const url = await newDatabase();
  const sinks = await Promise.all(numbers(8).map(() => postgres.connect(contextOf({ url }))));
  await Promise.all(sinks.map((sink) => sink.send(numbered(1))));
  expect(await query(url, "SELECT FROM edgeseal_messages")).toHaveLength(8);
});

test("JSON that is not jsonb has no value and costs no further statement, and a number keeps its digits", async () => {
  const { url, sink } = await start();
  const unfit = [
    '"\\u0000"',
    '{"\\ud800":1}',
    '"\\udc00"',
    "1e999999",
    "[1e-99999]",
    nested(50_000),
    "{",
    "",
  ];
  const fit = [SERIAL, '"\\\\u0000"', '"\\ud83d\\ude00"', '"1e999999"', nested(5000)];
  await sink.send([...unfit, ...fit].map((text, index) => messageOf(text, { id: `${100 + index}` })));
  const rows = await query(url, "SELECT xmin::text, value::text FROM edgeseal_messages ORDER BY id");
  expect(rows.map(({ value }) => value !== null)).toEqual([
    ...unfit.map(() => false),
    ...fit.map(() => true),
  ]);
  expect(rows[unfit.length].value).toBe('{"serial": 9007199254740993}');
  expect(new Set(rows.map(({ xmin }) => xmin)).size).toBe(1);
});

test("what is thought to fit jsonb is exactly what PostgreSQL takes", async () => {
  const client = new pg.Client(server.url);
  await client.connect();
  onTestFinished(() => client.end());
  const joined = (...parts: fc.Arbitrary<unknown>[]) => fc.tuple(...parts).map((texts) => texts.join(""));
  const near = (limit: number) => fc.integer({ min: limit - 4, max: limit + 4 });
  const number = joined(
    fc.constantFrom("0", "-0", "7", "-10", "123", "01"),
    fc.constantFrom("", ".0", ".001", ".500", "."),
    fc.oneof(
      fc.constant(""),
      joined(fc.constantFrom("e", "E+", "e-"), fc.oneof(...[4, 16_383, 131_072, 2 ** 30].map(near))),
    ),
  );
  const piece = fc.constantFrom(
    ...'\\u0000 \\uD83D \\ude00 \\u00e9 \\\\ \\" \\ u0000 [ 1e999999 é \t'.split(" "),
  );
  const string = fc.array(piece, { maxLength: 4 }).map((pieces) => `"${pieces.join("")}"`);
  const value = fc.oneof(number, string, fc.json({ maxDepth: 2 }));
  const text = fc.oneof(value, joined(fc.constant(" {"), string, fc.constant(":"), value, fc.constant("}")));
  const isTaken = (json: string) =>
    client.query("SELECT $1::jsonb IS NULL", [json]).then(
      () => true,
      () => false,
    );
  await fc.assert(
    fc.asyncProperty(text, async (json) => fitsJsonb(json) === (await isTaken(json))),
    { seed: 1, numRuns: 5000 },
  );
});

test.each([
  ["a constraint", "23514", "ALTER TABLE edgeseal_messages ADD CHECK (topic <> 'bad')"],
  [
    "a cast",
    "22P02",
    "ALTER TABLE edgeseal_messages ADD n int GENERATED ALWAYS AS ((value #>> '{}')::int) STORED",
  ],
  ["a trigger", "P0001", trigger("RAISE 'no good: %', NEW.value")],
  ["a trigger with its own code", "U0001", trigger("RAISE 'no good' USING ERRCODE = 'U0001'")],
  [
    "a limit",
    "54000",
    trigger("NEW.topic = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 500) n)"),
  ],
  [
    "row-level security",
    "42501",
    `ALTER TABLE edgeseal_messages ENABLE ROW LEVEL SECURITY;
     CREATE POLICY good ON edgeseal_messages WITH CHECK (topic <> 'bad')`,
  ],
])(
  "a row that %s refuses is rejected without its payload, and the connection goes on",
  async (_, code, change) => {
    const { url, sink } = await start(change);
    const verdict = await verdictOf(sink.send([messageOf(1), messageOf('"confidential"', { topic: "bad" })]));
    expect(verdict).toContain(`never: PostgreSQL refused the row (${code})`);
    expect(verdict).not.toContain("confidential");
    await sink.send([messageOf(2)]);
    expect(await query(url, "SELECT value FROM edgeseal_messages")).toEqual([{ value: 2 }]);
  },
);

test.each([
  ["a missing grant", "REVOKE INSERT ON edgeseal_messages FROM writer"],
  ["a missing column", "ALTER TABLE edgeseal_messages DROP token"],
  ["a full disk", trigger("RAISE disk_full")],
  ["a connection that is ended", trigger("PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(10)")],
])("%s is an outage", async (_, change) => {
  const { sink } = await start(change);
  expect(await verdictOf(sink.send([messageOf(1, { topic: "bad" })]))).toMatch(/^not now/);
});

test("text that the encoding lacks refuses a topic, and costs a payload only its value", async () => {
  const { url, sink } = await start("", "LATIN1");
  expect(await verdictOf(sink.send([messageOf(1, { topic: "€" })]))).toMatch(/^never.*22P05/);
  for (const text of ['"€"', '"\\u20ac"', '"é"']) await sink.send([messageOf(text)]);
  expect(await query(url, "SELECT value FROM edgeseal_messages ORDER BY value")).toEqual(
    ["é", null, null].map((value) => ({ value })),
  );
});

test("a database with no encoding takes a payload whose escapes it cannot convert", async () => {
  const { url, sink } = await start("", "SQL_ASCII");
  await sink.send([messageOf('"\\u20ac"')]);
  expect(await query(url, "SELECT value FROM edgeseal_messages")).toEqual([{ value: null }]);
});
