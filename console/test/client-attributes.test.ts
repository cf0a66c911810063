import { afterAll, beforeAll, expect, test } from "vitest";
import { clientNameProblem, suggestClientName } from "../../proto/ts/names.ts";
import type { NewClient } from "../api/index.ts";
import { problemOf, startConsole, type TestConsole } from "./fixture.ts";

let it: TestConsole;
beforeAll(async () => {
  it = await startConsole();
  await putRole("picker", "scans/{site}/{client}");
});
afterAll(() => it.close());

const add = (body: NewClient) => it.api.call("POST /clients", { body });
const importCsv = (text: string) =>
  it.api.call("POST /clients/import", { query: {}, body: Buffer.from(text) });
const putRole = (name: string, filter: string) =>
  it.api.call("PUT /roles/:name", { name, body: { publish: [filter], subscribe: [] } });
const namesWhere = async (where: string | string[]) =>
  (await it.api.call("GET /clients", { query: { where } })).items.map(({ name }) => name);

test("a list's cells are kept as typed, under its headers in lower case", async () => {
  const { items } = await importCsv(
    'Name,Site,MAC,Serial #\nt-1,"Leeds, unit 4",02:00:00:AB:CD:EF,A/17\nt-2,O\'Brien / cold room,,=1+1\n',
  );
  expect(items.map(({ client }) => client.attributes)).toEqual([
    { site: "Leeds, unit 4", mac: "02:00:00:AB:CD:EF", "serial_#": "A/17" },
    { site: "O'Brien / cold room", "serial_#": "=1+1" },
  ]);
  expect(await namesWhere(["site=Leeds, unit 4", "serial_#=A/17"])).toEqual(["t-1"]);
  expect(await namesWhere("serial_#==1+1")).toEqual(["t-2"]);
  expect(await namesWhere("site=Leeds")).toEqual([]);
  expect((await problemOf(namesWhere("site"))).detail).toContain("NAME=VALUE");
});

test("accents match however they were encoded, in values, names and placeholders", async () => {
  const { items } = await importCsv("name,Gebäude\nmac-1,São Paulo\n".normalize("NFD"));
  expect(items[0]?.client.attributes).toEqual({ gebäude: "São Paulo" });
  for (const form of ["NFC", "NFD"]) {
    expect(await namesWhere("gebäude=São Paulo".normalize(form))).toEqual(["mac-1"]);
    expect((await it.api.call("GET /clients", { query: { search: "SÃO".normalize(form) } })).total).toBe(1);
  }
  expect((await putRole("porter", "doors/{gebäude}".normalize("NFD"))).publish).toEqual(["doors/{gebäude}"]);
});

test.each([
  [{ note: "a\nb" }, "line break"],
  [{ note: "\u001b[2J" }, "control character"],
  [{ note: "\ud800" }, "broken Unicode"],
  [{ note: "x".repeat(257) }, "256 characters"],
  [{ ["n".repeat(65)]: "x" }, "64 characters"],
  [{ "a=b": "x" }, "= stands between"],
  [{ "": "x" }, "empty"],
  [{ client: "x" }, "{client}"],
  [{ ["__proto__"]: "x" }, "__proto__"],
  [{ é: "x", ["é".normalize("NFD")]: "y" }, "same name"],
])("the attributes %j are refused", async (attributes, cause) => {
  const problem = await problemOf(add({ name: "refused", attributes }));
  expect(problem).toMatchObject({ status: 400, detail: expect.stringContaining(cause) });
});

test.each(["", "all", "$events", "a/b", "+", "unit #4"])(
  "%j is a value, but never a level of a topic",
  async (site) => {
    const name = `free-${Buffer.from(site).toString("hex")}`;
    const attributes = { site };
    const refusal = { status: 400, detail: expect.stringContaining('the role "picker" puts into a topic') };
    expect(await problemOf(add({ name, role: "picker", attributes }))).toMatchObject(refusal);
    expect((await add({ name, attributes })).client.attributes).toEqual(attributes);
    const patch = (body: object) => it.api.call("PATCH /clients/:name", { name, body });
    expect(await problemOf(patch({ role: "picker" }))).toMatchObject(refusal);
    await patch({ role: "picker", attributes: { site: "São Paulo, 2", note: site } });
    expect(await problemOf(patch({ attributes }))).toMatchObject(refusal);
  },
);

test("a role cannot put its clients' unfit values into a topic, nor take back a revoked client that has one", async () => {
  await putRole("cook", "meals/{client}");
  await importCsv("name,role,room\nc-1,cook,fine\nc-2,cook,a/b\nc-3,cook,#\n");
  expect((await problemOf(putRole("cook", "meals/{room}"))).detail).toMatch(/"c-2", the first of 2 .*"a\/b"/);
  expect((await it.api.call("GET /roles")).items).toContainEqual(
    expect.objectContaining({ publish: ["meals/{client}"] }),
  );
  for (const name of ["c-2", "c-3"]) await it.api.call("POST /clients/:name/revoke", { name });
  await putRole("cook", "meals/{room}");
  const invite = it.api.call("POST /clients/:name/invite", { name: "c-2", body: {} });
  expect((await problemOf(invite)).detail).toContain("into a topic");
  expect((await problemOf(importCsv("name,role,room\nc-4,cook,+\n"))).errors).toMatchObject([{ line: 2 }]);
});

test("a MAC address is a name for a client, and for nothing else", async () => {
  const name = "AA:BB:CC:00:11:22";
  await add({ name });
  expect((await it.api.call("GET /clients/:name", { name })).name).toBe(name);
  expect((await problemOf(putRole(name, "a"))).detail).toContain("cannot be a role's name");
});

test.each([
  ["A/17", "A-17"],
  ["SN 0042", "SN-0042"],
  ["Zürich 1", "Zurich-1"],
  ["Łódź – Straße #4 ", "Lodz-Strasse-4"],
  ["O'Brien", "OBrien"],
  ["$console", "console"],
  ["all", "all-1"],
  ["x".repeat(70), "x".repeat(64)],
])("the name %j is refused with the offer of %j", async (name, offer) => {
  expect(suggestClientName(name)).toBe(offer);
  expect(clientNameProblem(offer)).toBeUndefined();
  expect((await problemOf(add({ name }))).detail).toContain(`"${offer}" would do`);
});

test("no name is offered where nothing of it can be kept", () => {
  expect(["", "東京", "//"].map(suggestClientName)).toEqual([undefined, undefined, undefined]);
});
