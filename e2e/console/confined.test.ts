// Walks every route of the OpenAPI document as the manager of Leeds, on a system that has York too. Everything of
// York's has "york" in it. There is no Ghost: what she asks about York must be answered as it is about Ghost.
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { Api, ApiError, type NewToken, type RouteName } from "../../console/api/index.ts";
import { Scope } from "../../console/api/tokens.ts";
import { startPickyWebhook } from "../../console/test/picky-webhook.ts";
import { problemOf } from "../../console/test/problem-of.ts";
import { readAll } from "../../console/test/read-all.ts";
import { type Client, connect } from "../../edge-client/src/node.ts";
import { type Probe, probesFor } from "../support/confined-probes.ts";
import { type System, startSystem, until } from "../support/system.ts";

const SCOPES = (Scope as unknown as { enum: Scope[] }).enum.filter(
  (scope) => scope !== "admin" && scope !== "stats",
);
/** Fields that differ between two answers to the same request. */
const PASSING = /"(cursor|end|lagMs|createdAt|lastSeenAt|ageMs|since|until)":("[^"]*"|\d+)|^id: .*/gm;
/** A cursor or a secret, which may spell any word by chance. No name here is as long. */
const RANDOM = /[\w-]{32,}/g;

let system: System;
let hook: Awaited<ReturnType<typeof startPickyWebhook>>;
let documented: string[];
const clients: Client[] = [];
const managers: Record<string, Api> = {};
const messageIds: Record<string, string> = { ghost: "$console/0000000000000000/1" };

async function apiFor(name: string, where?: NewToken["where"]): Promise<Api> {
  const body = { name, scopes: SCOPES, where, read: ["#", "$events/#", "$alerts/#", "$replies/#"] };
  return new Api(system.consoleUrl, (await system.api.call("POST /tokens", { body })).token);
}

async function addSite(site: string): Promise<Client> {
  const { api } = system;
  const attributes = { site, [`${site}-note`]: `${site} only` };
  const start = async (name: string, role: string) => {
    const { text } = await system.addCredential(name, { role, attributes });
    clients.push(await connect(text, { storage: "memory" }));
    return clients.at(-1) as Client;
  };
  const [device, app] = [await start(`${site}-1`, "device"), await start(`${site}-app`, "app")];
  await system.addCredential(`${site}-2`, { attributes });
  await system.addInvite(`${site}-revoked`, { attributes });
  await api.call("POST /clients/:name/revoke", { name: `${site}-revoked` });
  await device.subscribe(`commands/${site}-1/echo`, (request) => void request.reply(site).catch(() => {}));
  await device.publish(`sensors/${site}-1/t`, site, { retain: true });
  await device.publish(`sensors/${site}-1/air`, { [site]: 1 });
  await app.publish("commands/all/news", site);
  const body = { topic: `commands/${site}-1/echo`, text: site };
  await api.call("POST /requests", { body });
  const { id } = await api.call("POST /messages", { body });
  await until(async () => (await api.call("GET /deliveries", { query: { id } })).delivered, "the delivery");
  messageIds[site] = id;
  managers[site] = await apiFor(site, { site });
  return app;
}

beforeAll(async () => {
  [system, hook] = await Promise.all([startSystem(), startPickyWebhook()]);
  const { api } = system;
  const yorkApp = await addSite("york");
  await yorkApp.subscribe("commands/leeds-1/other", (request) => void request.reply("york").catch(() => {}));
  await managers.york.call("PUT /consumers/:name", { name: "york", body: {} });
  await api.call("PUT /roles/:name", { name: "york", body: { publish: ["york/#"], subscribe: [] } });
  await api.call("PUT /device-pages", { query: { site: "york" }, body: { title: "york" } });
  await api.call("PUT /sinks/:name", {
    name: "york",
    body: { type: "webhook", url: hook.url, filter: "york" },
  });

  await api.call("PUT /alerts/:name", {
    name: "high",
    body: { filter: "sensors/+/level", field: "value", above: 0 },
  });
  await yorkApp.publish("sensors/york-app/level", 1);
  const raised = async () => (await api.call("GET /messages", { query: { filter: "$alerts/#" } })).items;
  await until(async () => (await raised()).length > 0, "York's alert");

  // One of Leeds's names was York's before.
  const { text } = await system.addCredential("reused", { attributes: { site: "york" } });
  const earlier = await connect(text, { storage: "memory" });
  await earlier.publish("sensors/reused/t", { york: 1 });
  await earlier.close();
  await api.call("POST /clients/:name/revoke", { name: "reused" });
  await system.addInvite("reused", { attributes: { site: "leeds" } });

  // Leeds has an alert too, since a stream with nothing to give is silent until its heartbeat.
  await (await addSite("leeds")).publish("sensors/leeds-app/level", 1);
  await until(async () => (await raised()).length > 1, "Leeds's alert");
  await yorkApp.publish("sensors/leeds-1/t", { york: 1 });
  const trail = async () =>
    (await api.call("GET /messages", { query: { filter: "$audit/token/leeds" } })).items;
  await until(async () => (await trail()).length > 0, "the audit trail");

  const { paths } = await (await fetch(`${system.consoleUrl}/api/v1/openapi.json`)).json();
  documented = Object.entries<object>(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path.replace("{name}", ":name")}`),
  );
});

afterAll(async () => {
  await Promise.all(clients.map((client) => client.close()));
  await system?.close();
  hook?.close();
});

/** Where a page ends depends on how busy the console is, so the pages are joined. */
async function wholePage(api: Api, query?: object) {
  const page = await api.call("GET /messages", { query });
  if (!page.more) return page;
  const rest = await wholePage(api, { ...query, cursor: page.cursor });
  return { ...page, ...rest, items: [...page.items, ...rest.items] };
}

/** The status and the body. Of a stream, that is up to the end of its first batch. */
async function ask(api: Api, route: RouteName, probe: Probe): Promise<string> {
  try {
    if (route === "GET /messages") return `200 ${JSON.stringify(await wholePage(api, probe.query))}`;
    const answer = await api.fetch(route, probe as never);
    let text = `${answer.status} `;
    for await (const chunk of answer.body?.pipeThrough(new TextDecoderStream()) ?? []) {
      text += chunk;
      if (route === "GET /messages/stream" && text.split("\nid: ").length > 2) break;
    }
    return text;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return `${error.problem.status} ${JSON.stringify(error.problem)}`;
  }
}

async function walk(api: Api, site: string): Promise<{ route: string; answer: string }[]> {
  const answers = [];
  let cursor = "";
  const probes = probesFor({ site, messageId: messageIds[site], cursor: () => cursor, url: hook.url });
  for (const [route, list] of Object.entries(probes)) {
    for (const probe of list()) {
      const answer = await ask(api, route as RouteName, probe);
      cursor = /"cursor":"([^"]+)"/.exec(answer)?.[1] ?? cursor;
      answers.push({ route, answer });
    }
  }
  return answers;
}

/** All that is York's or everyone's, by kind. */
async function stateOfYork(): Promise<Record<string, unknown>> {
  const { api } = system;
  const items = await readAll(api);
  return {
    clients: (await api.call("GET /clients", { query: { search: "york" } })).items.map(
      ({ version }) => version,
    ),
    messages: items.filter(({ topic }) => !/^(commands|sensors)\/leeds-1\//.test(topic)),
    consumer: (await managers.york.call("GET /consumers/:name/messages", { name: "york", query: {} })).items,
    tokens: await api.call("GET /tokens"),
    roles: (await api.call("GET /roles")).items.map(({ version }) => version),
    pages: (await api.call("GET /device-pages")).items.map(({ version }) => version),
    alerts: (await api.call("GET /alerts")).items.map(({ version }) => version),
    sinks: (await api.call("GET /sinks")).items.map(({ version }) => version),
  };
}

/** Everything that is wrong with what this token can do. */
async function findFaults(api: Api, routes: string[]) {
  const before = await stateOfYork();
  const [ghost, york, own] = [await walk(api, "ghost"), await walk(api, "york"), await walk(api, "leeds")];
  const after = await stateOfYork();
  const blind = (answer: string) => answer.replace(PASSING, "").replace(/ghost|york/g, "SITE");
  const faults = [
    ...routes
      .filter((route) => !own.some((each) => each.route === route))
      .map((route) => `${route} is not walked`),
    ...[...ghost, ...own]
      .filter(({ answer }) => /york/i.test(answer.replace(RANDOM, "")))
      .map(({ route }) => `${route} shows York`),
    ...york
      .filter(({ answer }, index) => blind(answer) !== blind(ghost[index].answer))
      .map(({ route }) => `${route} tells York from Ghost`),
    ...Object.keys(before)
      .filter((kind) => JSON.stringify(before[kind]) !== JSON.stringify(after[kind]))
      .map((kind) => `York's ${kind} changed`),
  ];
  return { faults: [...new Set(faults)], own };
}

test("no route shows a confined token another site, or lets it change one", async () => {
  const { leeds } = managers;
  const { faults, own } = await findFaults(leeds, documented);
  expect(faults).toEqual([]);

  // The walk would prove little if its requests failed for her own site too.
  const { paths } = await (await fetch(`${system.consoleUrl}/api/v1/openapi.json`)).json();
  const promised = documented.filter((route) => {
    const [method, path] = route.replace(":name", "{name}").split(" ");
    return paths[path][method.toLowerCase()].description.includes("kept to its own clients");
  });
  const worked = own.filter(({ answer }) => answer.startsWith("2")).map(({ route }) => route);
  expect([...new Set(worked)].sort()).toEqual([...promised, "DELETE /session"].sort());
  expect(own.find(({ route }) => route === "GET /deliveries")?.answer).toContain('"delivered":1');

  for (const question of ["GET /series", "GET /latest"])
    expect(own.find(({ route }) => route === question)?.answer).toContain("sensors/leeds-1/air");

  // Counts carry no marker.
  const { items, total } = await leeds.call("GET /clients", { query: {} });
  expect([total, (await leeds.call("GET /roles")).items[0].clients]).toEqual([items.length, items.length]);

  const body = { topic: "commands/leeds-1/other", text: "" };
  expect((await problemOf(leeds.call("POST /requests", { body }))).detail).toMatch(/^(?!.*york).*withheld/);
});

test("nor a token that only looks, and so sees clients of every role", async () => {
  const body = { name: "onlooker", scopes: ["clients:read", "read"], where: { site: "leeds" } } as NewToken;
  const onlooker = new Api(system.consoleUrl, (await system.api.call("POST /tokens", { body })).token);
  expect((await findFaults(onlooker, documented)).faults).toEqual([]);
  expect((await onlooker.call("GET /roles")).items.map(({ name }) => name)).toEqual(["device", "app"]);
});

test("a client that she adds under a freed name is not sent what was retained for the last one", async () => {
  const retain = (topic: string) =>
    system.api.call("POST /messages", { body: { topic, text: "x", retain: true } });
  for (const topic of ["commands/freed/earlier", "commands/all/earlier"]) await retain(topic);
  const retainedAtMs = Date.now();
  await until(() => Date.now() > retainedAtMs, "a later millisecond");
  const body = { name: "freed", access: "credential" } as const;
  const { credential } = await managers.leeds.call("POST /clients", { body });
  await retain("commands/freed/later");
  const client = await connect(credential, { storage: "memory" });
  onTestFinished(() => client.close());
  const topics = [];
  for (const filter of ["commands/all/earlier", "commands/freed/#"])
    await client.subscribe(filter, ({ topic }) => void topics.push(topic));
  await until(() => topics.includes("commands/freed/later"), "the later one");
  expect(topics.sort()).toEqual(["commands/all/earlier", "commands/freed/later"]);
});

test("the walk finds fault with a token that is not confined, and with a route that it does not know", async () => {
  const { faults } = await findFaults(await apiFor("anywhere"), [...documented, "GET /new"]);
  expect(faults).toEqual(
    expect.arrayContaining([
      "GET /new is not walked",
      ...["clients", "messages", "messages/stream", "messages/export", "consumers/:name/messages"].map(
        (path) => `GET /${path} shows York`,
      ),
      "GET /series shows York",
      "GET /latest shows York",
      "GET /deliveries tells York from Ghost",
      "GET /clients/:name tells York from Ghost",
      "York's clients changed",
      "York's messages changed",
    ]),
  );
});
