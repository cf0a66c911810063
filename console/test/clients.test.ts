import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { consoleKeys, keyOf, keys, partitionOf } from "../../proto/ts/redis.ts";
import { suites } from "../../proto/ts/suites.ts";
import type { ClientQuery } from "../api/index.ts";
import { Importer } from "../src/clients/importer.ts";
import { ACTIVE, Records } from "../src/clients/records.ts";
import { PARTITIONS, problemOf, startConsole, type TestConsole } from "./fixture.ts";

let it: TestConsole;
beforeEach(async () => {
  it = await startConsole();
});
afterEach(() => {
  vi.restoreAllMocks();
  return it.close();
});

const importCsv = (text: string | Buffer) =>
  it.api.call("POST /clients/import", { query: {}, body: Buffer.from(text) });
const fleet = (size: number) =>
  `name,site\n${Array.from({ length: size }, (_, n) => `t${1000 + n},${n % 2 ? "North" : "south"}\n`).join("")}`;

async function names(query: ClientQuery = {}): Promise<string[]> {
  const page = await it.api.call("GET /clients", { query });
  return [
    ...page.items.map(({ name }) => name),
    ...(page.cursor ? await names({ ...query, cursor: page.cursor }) : []),
  ];
}

test("search and paging find each client once, in order, and never the console's own", async () => {
  await importCsv(fleet(250));
  expect(await names({ limit: 50 })).toEqual(Array.from({ length: 250 }, (_, n) => `t${1000 + n}`));
  expect(await names({ search: "NORTH t100", limit: 2 })).toEqual([
    "t1001",
    "t1003",
    "t1005",
    "t1007",
    "t1009",
  ]);
  expect((await it.api.call("GET /clients", { query: { search: "south", limit: 1 } })).total).toBe(125);
  expect((await problemOf(it.api.call("POST /clients/:name/revoke", { name: "$console" }))).status).toBe(404);
});

test("the list follows the worker's changes, even when their hints are trimmed away", async () => {
  await importCsv(fleet(100));
  const records = new Records(it.parts.store);
  expect(await names({ state: "active" })).toEqual([]);
  await records.update("t1001", () => ({ state: ACTIVE }));
  expect(await names({ state: "active" })).toEqual(["t1001"]);
  await records.update("t1002", () => ({ state: ACTIVE }));
  await it.store.redis.xtrim(keyOf(keys.changes, partitionOf("t1002", PARTITIONS)), "MAXLEN", 0);
  expect(await names({ state: "active" })).toEqual(["t1001", "t1002"]);

  const partition = partitionOf("t1001", PARTITIONS);
  await records.swap(partition, [
    { name: "t1001", from: (await records.read("t1001")).sealed, to: undefined },
  ]);
  await it.store.redis.xtrim(keyOf(keys.changes, partition), "MAXLEN", 0);
  expect((await it.api.call("GET /clients", { query: {} })).total).toBe(99);
});

test("a revoked name can be used again, and inherits nothing", async () => {
  const name = "a";
  const id = async () => (await new Records(it.parts.store).read(name)).record?.id;
  await it.api.call("POST /clients", { body: { name, attributes: { site: "north" } } });
  const first = await id();
  expect((await problemOf(it.api.call("POST /clients", { body: { name } }))).code).toBe("exists");
  expect((await problemOf(it.api.call("DELETE /clients/:name", { name }))).code).toBe("not_revoked");
  await it.api.call("POST /clients/:name/invite", { name, body: {} });
  expect(await id()).toEqual(first);
  await it.api.call("POST /clients/:name/revoke", { name });
  expect((await it.api.call("POST /clients", { body: { name } })).client.attributes).toEqual({});
  expect(await id()).not.toEqual(first);
  await it.api.call("POST /clients/:name/revoke", { name });
  await it.api.call("DELETE /clients/:name", { name });
  expect(await names()).toEqual([]);
});

test("a list as Excel saves it gives the same clients as a clean one", async () => {
  const text =
    "Tablets, spring\r\n\r\nName\tRole\tSuite\tLoading Bay\r\n a \tapp\tESTATE-TweGIFT\t7\r\n\r\nb\t\t\t\r\n";
  const { items } = await importCsv(Buffer.from(`\ufeff${text}`, "utf16le"));
  expect(
    items.map(({ client: { name, role, suite, attributes } }) => [name, role, suite, attributes]),
  ).toEqual([
    ["a", "app", "estate-twegift", { loading_bay: "7" }],
    ["b", "device", "estate-tweaes", {}],
  ]);
});

test("a list keeps its attributes as typed, in the encoding that is named", async () => {
  const typed = await importCsv("Name,Site,MAC,Serial #\ntablet-2,Zürich,02:00:00:AB:CD:F0,A/18\n");
  expect(typed.items[0]?.client.attributes).toEqual({
    site: "Zürich",
    mac: "02:00:00:AB:CD:F0",
    "serial_#": "A/18",
  });
  const body = Buffer.from("name,site\nm,\xcc\xee\xf1\xea\xe2\xe0\n", "latin1");
  expect((await problemOf(importCsv(body))).detail).toMatch(/line 2: .*--encoding/);
  const { items } = await it.api.call("POST /clients/import", { query: { encoding: "windows-1251" }, body });
  expect(items[0]?.client.attributes).toEqual({ site: "Москва" });
});

test("an import with faults names each line, and adds nothing", async () => {
  await it.api.call("POST /clients", { body: { name: "old" } });
  const { errors } = await problemOf(
    importCsv("name,role,site\nok,,\nbad name,,\nold,,\nok,,\nb,pilot,\nc,,bell\u0007\nall,,\n"),
  );
  expect(errors?.map(({ line, detail }) => `${line} ${detail}`)).toEqual(
    [
      /^3 "bad name" cannot be/,
      /^4 .* exists/,
      /^5 .* line 2 too/,
      /^6 there is no role/,
      /^7 .* the value of site/,
      /^8 .* reserved/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect((await problemOf(importCsv("tablet\nx\n"))).detail).toContain('no column is called "name"');
  expect(await names()).toEqual(["old"]);
});

test("a research suite is given only where it is allowed, one at a time or in an import", async () => {
  const add = (suite: string, allowResearchSuite?: boolean) =>
    it.api.call("POST /clients", { body: { name: suite, suite, allowResearchSuite } });
  const research = suites.filter(({ standing }) => standing === "research").map(({ name }) => name);
  expect(research).toContain("hight-eax");
  for (const suite of research) {
    expect(await problemOf(add(suite))).toMatchObject({ status: 400, code: "research_suite" });
    expect((await problemOf(add(suite, false))).detail).toContain("--allow-research-suite");
  }
  const body = Buffer.from("name,suite\na,ascon-aead128\nb,HIGHT-EAX\n");
  expect((await problemOf(importCsv(body))).errors).toMatchObject([{ line: 3 }]);
  expect(await names()).toEqual([]);

  await add("hight-eax", true);
  await it.api.call("POST /clients/import", { query: { allowResearchSuite: true }, body });
  expect((await it.api.call("GET /clients", { query: {} })).items.map(({ suite }) => suite)).toEqual([
    "ascon-aead128",
    "hight-eax",
    "hight-eax",
  ]);
});

test("an import that fails halfway is undone, at once or else at the next start", async () => {
  await it.api.call("POST /clients", { body: { name: "t1000" } });
  await it.api.call("POST /clients/:name/revoke", { name: "t1000" });
  const { swap } = Records.prototype;
  const failFrom = (first: number, last: number) => {
    let calls = 0;
    return vi.spyOn(Records.prototype, "swap").mockImplementation(function (this: Records, ...call) {
      return ++calls >= first && calls <= last
        ? Promise.reject(new Error("BUSY Redis is busy running a script"))
        : swap.apply(this, call);
    });
  };
  failFrom(PARTITIONS, PARTITIONS);
  expect((await problemOf(importCsv(fleet(200)))).status).toBe(503);
  expect((await it.api.call("GET /clients", { query: {} })).items).toMatchObject([
    { name: "t1000", state: "revoked" },
  ]);

  const outage = failFrom(PARTITIONS, Number.POSITIVE_INFINITY);
  await problemOf(importCsv(fleet(200)));
  // Counted during the outage, since steps of the failed undoing may still be on their way.
  expect((await names()).length).toBeGreaterThan(100);
  outage.mockRestore();
  const { store, roles } = it.parts;
  await new Importer(store, new Records(store), roles, { gateway: "", devicePage: "" }).recover();
  expect([await names(), await it.store.redis.exists(consoleKeys.imports)]).toEqual([["t1000"], 0]);
});

test("an import is left alone by another console's that fails, and fails whole if a console starts", async () => {
  const { store, roles } = it.parts;
  const other = new Importer(store, new Records(store), roles, { gateway: "", devicePage: "" });
  const admin = await it.api.call("GET /session");
  const { swap } = Records.prototype;
  const afterFirstWrite = (meanwhile: () => Promise<unknown>) =>
    vi.spyOn(Records.prototype, "swap").mockImplementationOnce(async function (this: Records, ...call) {
      const changed = await swap.apply(this, call);
      await meanwhile();
      return changed;
    });
  const before = (await names()).length;

  afterFirstWrite(() => other.recover());
  expect((await problemOf(importCsv(fleet(50)))).code).toBe("conflict");
  expect(await names()).toHaveLength(before);

  const hangUp = new AbortController();
  async function* rows() {
    yield [{ line: 2, client: { name: "given-up" } }];
    hangUp.abort();
  }
  afterFirstWrite(() => expect(other.run(admin, rows(), hangUp.signal)).rejects.toThrow("abort"));
  const { items } = await importCsv(fleet(50));
  expect(await names()).toEqual(expect.arrayContaining(items.map(({ client }) => client.name)));
  expect(await names()).not.toContain("given-up");
  vi.restoreAllMocks();
});

test("roles are checked, and one in use stays", async () => {
  const put = (name: string, publish: string[]) =>
    it.api.call("PUT /roles/:name", { name, body: { publish, subscribe: [] } });
  expect((await problemOf(put("device", []))).code).toBe("built_in");
  expect((await problemOf(put("picker", ["a/x{site}"]))).detail).toContain("whole level");
  expect((await problemOf(put("picker", ["$events/#"]))).detail).toContain("the system's");
  await put("picker", ["sites/{site}/{client}"]);
  await it.api.call("POST /clients", { body: { name: "a", role: "picker" } });
  expect((await problemOf(it.api.call("DELETE /roles/:name", { name: "picker" }))).code).toBe("in_use");
  await it.api.call("PATCH /clients/:name", { name: "a", body: { role: "device" } });
  await it.api.call("DELETE /roles/:name", { name: "picker" });
  expect((await it.api.call("GET /roles")).items).toMatchObject([
    { name: "device", clients: 1 },
    { name: "app", clients: 0 },
  ]);
});
