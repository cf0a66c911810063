// The commands that ask the archive.
import { afterAll, beforeAll, expect, test } from "vitest";
import { addFreezers, atHour } from "../support/freezers.ts";
import { System, until } from "../support/system.ts";

const system = new System();
beforeAll(async () => addFreezers(await system.start()));
afterAll(() => system.close());

const run = (line: string) => system.cli(line.split(" "));
const night = `--since ${atHour(2)} --until ${atHour(3)}`;

test("series prints rows as JSON, CSV or a table, and its notes apart from them", async () => {
  const asked = `series sensors/+/air --from leeds-1 --field celsius --every 1h ${night}`;
  const row = {
    topic: "sensors/leeds-1/air",
    field: "celsius",
    time: atHour(2),
    count: 2,
    min: -18,
    max: -4,
    mean: -11,
    last: -4,
  };
  expect(await run(`${asked} --json`)).toMatchObject({ stdout: `${JSON.stringify(row)}\n`, stderr: "" });
  expect((await run(`${asked} --csv`)).stdout).toBe(
    `topic,field,time,count,min,max,mean,last\n"sensors/leeds-1/air","celsius",${atHour(2)},2,-18,-4,-11,-4\n`,
  );
  const { stdout, stderr } = await run("series sensors/#");
  expect(stdout).toMatch(/^TOPIC +FIELD +TIME +COUNT +MIN +MAX +MEAN +LAST\nsensors\/leeds-1\/air +celsius /);
  expect(stdout).not.toContain("york-2");
  expect(stderr).toMatch(/^Steps of \d+[mh], from /);
  expect(stderr).toContain(
    "Wrong clock: york-2 dated a reading of sensors/york-2/air 1970-01-01T00:01:00.000Z.",
  );
});

test.each([
  ["--every 5", "Give a length of time with its unit"],
  ["--json --csv", "cannot be used with"],
  ["--since 1y --every 1s", "steps"],
])("series %s is refused with its cause", async (flags, cause) => {
  const { status, stdout, stderr } = await system.tryCli(`series sensors/# ${flags}`.split(" "));
  expect([status, stdout]).toEqual([1, ""]);
  expect(stderr).toContain(cause);
});

test("latest prints each topic's newest with its age, past the API's first page", async () => {
  const lines = (await run("latest sensors/#")).stdout.split("\n");
  expect(lines[0]).toMatch(/Z {2}leeds-1 {2}sensors\/leeds-1\/air {2}\{"celsius":-18\} {2}\([23] d ago\)$/);
  expect(lines[2]).toMatch(/york-2 .* ago; wrong clock: 1970-01-01T00:01:00.000Z\)$/);
  expect((await run("latest # --from york-2 --json")).lines).toMatchObject([
    { from: "york-2", wrongClock: true },
  ]);

  const topics = Array.from({ length: 1200 }, (_, index) => `many/${1000 + index}`);
  for (const some of [topics.slice(0, 600), topics.slice(600)])
    await system.api.call("POST /messages/batch", {
      body: { messages: some.map((topic) => ({ topic, text: "1" })) },
    });
  expect((await run("latest many/# --json")).lines.map(({ topic }) => topic)).toEqual(topics);
});

test("read --by captured finds a backlog where it was captured, and follows by that time too", async () => {
  expect((await run(`read sensors/leeds-1/# ${night}`)).stdout).toBe("");
  expect((await run(`read sensors/leeds-1/# ${night} --by captured`)).stdout).toBe(
    `${atHour(2)}  leeds-1  sensors/leeds-1/air  {"celsius":-18}\n${atHour(2.5)}  leeds-1  sensors/leeds-1/air  {"celsius":-4}\n`,
  );
  const publish = (text: string, hour: number) =>
    system.api.call("POST /messages", { body: { topic: "late", text, time: atHour(hour) } });
  await publish("first", 5);
  const reader = await system
    .startCli(`read late --by captured --since ${atHour(2)} --follow --json`.split(" "))
    .waitFor("first");
  await publish("too old", 1);
  await publish("second", 4);
  await reader.waitFor("second");
  expect((await reader.stop()).lines.map(({ text }) => text)).toEqual(["first", "second"]);
});

test("status says how far back the archive goes, its size, and what becomes of the disk", async () => {
  await until(async () => (await system.api.call("GET /stats")).archive?.since, "the archive's status");
  const { stdout } = await run("status");
  expect(stdout).toMatch(
    /^history +back to \d{4}-.*\narchive +[\d,]+ messages? in [\d.]+ \w+ \(sqlite\).*\ndisk +[\d.]+ \w+ free; /m,
  );
  expect((await run("status --json")).lines[0].archive).toMatchObject({ kind: "sqlite" });
});
