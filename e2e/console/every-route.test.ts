// Drives every route that the console's OpenAPI document names. EDGESEAL_SEED chooses other requests, and
// EDGESEAL_TEST_REQUESTS how many each route gets in each round.
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { Ajv } from "ajv";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { readAll } from "../../console/test/read-all.ts";
import {
  type Generated,
  type Operation,
  requestsFor,
  type Surroundings,
} from "../support/openapi-requests.ts";
import { type System, startSystem } from "../support/system.ts";

const seed = Number(process.env.EDGESEAL_SEED ?? 1);
const numRuns = Number(process.env.EDGESEAL_TEST_REQUESTS ?? 40);
/** So that there is something to change, read and remove by the time that is tried. */
const METHODS = ["put", "post", "patch", "get", "delete"];

let system: System;
/** The destination of every sink that the test adds. */
const destination = createServer((socket) => socket.destroy());

beforeAll(async () => {
  system = await startSystem();
  await once(destination.listen(0, "127.0.0.1"), "listening");
});

afterAll(async () => {
  await system?.close();
  destination.close();
});

function send(method: string, { target, headers, body }: Generated): Promise<Response> {
  return fetch(`${system.consoleUrl}/api/v1${target}`, {
    method: method.toUpperCase(),
    headers: { ...headers, authorization: `Bearer ${system.adminToken}` },
    body,
    signal: AbortSignal.timeout(30_000),
  });
}

/** Checks an answer against the document, and gives its text if it is JSON. */
async function checkAnswer(
  answer: Response,
  { responses }: Operation,
  ajv: Ajv,
): Promise<string | undefined> {
  const described = responses[answer.ok ? answer.status : "default"];
  expect(described, `the status ${answer.status}`).toBeDefined();
  if (answer.status === 204) return;
  const type = answer.headers.get("content-type")?.split(";")[0] ?? "";
  expect(Object.keys(described.content ?? {})).toContain(type);
  if (type === "text/event-stream") {
    // It never ends.
    const reader = answer.body.getReader();
    expect((await reader.read()).done).toBe(false);
    await reader.cancel();
    return;
  }
  const text = await answer.text();
  expect(answer.status, `${text}\n${system.up.stderr.slice(-2000)}`).not.toBe(500);
  if (!type.endsWith("json")) return;
  ajv.validate(described.content[type].schema, JSON.parse(text));
  expect(ajv.errors, text).toBeNull();
  return text;
}

function remember(json: string, { seen }: Surroundings): void {
  JSON.parse(json, (field, value) => {
    if (typeof value === "string") seen.set(field, [...new Set(seen.get(field)).add(value)].slice(-100));
    return value;
  });
}

test(`every route answers valid, nearly valid and hostile requests as documented (seed ${seed})`, {
  timeout: numRuns * 15_000,
}, async () => {
  const document = await (await fetch(`${system.consoleUrl}/api/v1/openapi.json`)).text();
  const { paths, components } = JSON.parse(document.replaceAll("#/components/schemas/", ""));
  const ajv = new Ajv({ schemas: components.schemas });
  const around = {
    ownAddress: `127.0.0.1:${(destination.address() as AddressInfo).port}`,
    seen: new Map([["token", [system.adminToken]]]),
  };
  const operations = Object.entries<Record<string, Operation>>(paths)
    .flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, operation]) => ({ path, method, operation })),
    )
    .sort((a, b) => METHODS.indexOf(a.method) - METHODS.indexOf(b.method));
  const pids = system.pids("console");
  const neverSucceeded = new Set(operations.map(({ method, path }) => `${method} ${path}`));

  // Twice, so that every route can use the cursors and ids that the others gave.
  for (const [index, { path, method, operation }] of [...operations, ...operations].entries()) {
    const property = fc.asyncProperty(requestsFor(path, operation, around), async (request) => {
      const answer = await send(method, request);
      const json = await checkAnswer(answer, operation, ajv);
      if (!answer.ok) return;
      neverSucceeded.delete(`${method} ${path}`);
      if (json) remember(json, around);
    });
    // Requests change the system, so a failing one is reported as it was, and not shrunk.
    await fc.assert(property, { seed: seed + index, numRuns, endOnFailure: true });
  }

  // A few routes need what no generated request can bring about, such as a device that replies.
  expect(neverSucceeded.size, [...neverSucceeded].join(", ")).toBeLessThan(operations.length / 4);
  expect(system.pids("console")).toEqual(pids);
  await system.api.call("POST /messages", { body: { topic: "afterwards", text: "still here" } });
  expect(await readAll(system.api, { filter: "afterwards" })).toHaveLength(1);
});
