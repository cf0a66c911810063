// The requests that worst-requests.ts times. They run in this order, and the reads find what earlier ones stored.
import type { Api } from "../../../console/api/index.ts";

export interface Case {
  route: string;
  body?: () => string | Buffer;
  type?: string;
  status: number;
  prepare?: (api: Api) => Promise<void>;
}

const KIB = 1024;
/** Just within the limit of a body. */
const FULL = 16 * KIB * KIB - KIB;

const joined = (count: number, piece: (index: number) => string, separator = ","): string =>
  Array.from({ length: count }, (_, index) => piece(index)).join(separator);
const nested = (depth: number): string => "[".repeat(depth) + "]".repeat(depth);
const fields = (count: number, prefix = "k"): string =>
  `{${joined(count, (index) => `"${prefix}${index.toString(36)}":""`)}}`;

const publish = (status: number, rest: () => string): Case => ({
  route: "POST /messages",
  body: () => `{"topic":"worst",${rest()}}`,
  status,
});
const batch = (count: number, rest: (index: number) => string): Case => ({
  route: "POST /messages/batch",
  body: () => `{"messages":[${joined(count, (index) => `{"topic":"worst",${rest(index)}}`)}]}`,
  status: 200,
});
const importing = (status: number, body: Case["body"]): Case => ({
  route: "POST /clients/import",
  type: "text/csv",
  body,
  status,
});
const get = (path: string, prepare?: Case["prepare"]): Case => ({
  route: `GET ${path}`,
  status: 200,
  prepare,
});

const storing = (topic: string, count: number, text: string) => async (api: Api) => {
  for (let sent = 0; sent < count; sent += 20) {
    const one = () => api.call("POST /messages", { body: { topic, text } });
    await Promise.all(Array.from({ length: 20 }, one));
  }
};

export const CASES: Record<string, Case> = {
  "json: 8 million levels": publish(413, () => `"json":${nested(FULL / 2)}`),
  "json: a million headers": publish(413, () => `"text":"","headers":${fields(1_000_000)}`),
  "json: 256 KiB, 999 levels": publish(201, () => `"json":[${joined(130, () => nested(998))}]`),
  "json: 256 KiB of distinct keys": publish(201, () => `"json":${fields(26_000)}`),
  "json: 1 MiB of distinct keys": publish(413, () => `"json":${fields(95_000)}`),
  // This route has no `messages`, but refuses them only after they have been read as a batch's are.
  "json: 16 payloads of 1 MiB": publish(
    400,
    () => `"messages":[${joined(16, (index) => `{"json":${fields(90_000, index.toString(16))}}`)}]`,
  ),
  "json: 16 nested payloads of 1 MiB": publish(
    400,
    () => `"messages":[${joined(16, () => `{"json":[${joined(520, () => nested(998))}]}`)}]`,
  ),
  "json: 16 MiB of spaces": publish(201, () => `${" ".repeat(FULL)}"text":""`),
  "json: 16 MiB of escapes": publish(413, () => `"text":"${"\\u0000".repeat(FULL / 6)}"`),
  "json: 16 MiB of Chinese": publish(413, () => `"text":"${"温".repeat(FULL / 3)}"`),
  "json: 49,000 fields": publish(400, () => `"x":[${joined(49, (index) => fields(1000, `${index}-`))}]`),
  "json: a filter of 16 million levels": {
    route: "PUT /consumers/worst",
    body: () => `{"filter":"${"/".repeat(FULL)}"}`,
    status: 413,
  },
  "json: a cursor of 190,000 partitions": {
    route: "POST /consumers/worst/ack",
    body: () => `{"cursor":"${Buffer.alloc(380_000, "\x12\0").toString("base64url")}"}`,
    status: 400,
  },
  "json: 16 MiB sent as text/csv": {
    route: "POST /clients/any/invite",
    body: () => " ".repeat(FULL),
    type: "text/csv",
    status: 415,
  },
  "batch: 1,000 messages, 16 MiB of Chinese": batch(1000, () => `"text":"${"温".repeat(5500)}"`),
  "batch: 64 payloads of 256 KiB": batch(64, () => `"json":${fields(26_000)}`),
  "batch: 1,000 messages of 45 headers": batch(
    1000,
    (index) => `"text":"","headers":${fields(45, `${index}-`)}`,
  ),

  "read: a page of 10,000": get(
    "/messages?filter=small&limit=10000",
    storing("small", 10_000, "x".repeat(300)),
  ),
  "read: a page of control characters": get(
    "/messages?filter=big",
    storing("big", 60, "\0".repeat(256 * KIB)),
  ),
  "read: an export as CSV": get("/messages/export?format=csv", storing("quotes", 60, '"'.repeat(256 * KIB))),
  "read: an export as JSON Lines": get("/messages/export?format=jsonl"),

  "read: 100 tokens of 128 long filters": get("/tokens", async (api) => {
    const filters = Array(64).fill("a".repeat(KIB));
    for (let index = 0; index < 100; index++) {
      const name = `token-${index}`;
      await api.call("POST /tokens", {
        body: { name, scopes: ["read", "publish"], read: filters, publish: filters },
      });
    }
  }),

  "import: 16 MiB of carriage returns": importing(400, () => "\r".repeat(FULL)),
  "import: an unclosed quotation mark": importing(400, () => `name\n"${"a\n".repeat(FULL / 2)}`),
  "import: 16 MiB of empty cells": importing(400, () => `${",".repeat(16_383)}\n`.repeat(1023)),
  "import: 16 MiB of Windows-1252": importing(400, () => Buffer.from("\x80a".repeat(FULL / 2), "latin1")),
  "import: 100,000 faulty rows, 128 columns": importing(
    400,
    () => `name,${joined(127, (index) => `c${index}`)}\n${"?\n".repeat(100_000)}`,
  ),
  "import: 100,000 clients, 16 MiB": importing(201, () => {
    const values = joined(32, () => "aaa");
    const row = (index: number) => `tablet-${(index * 7919) % 100_000},${values}`;
    return `name,${joined(32, (index) => `c${index}`)}\n${joined(100_000, row, "\n")}`;
  }),
  "clients: the first page after the import": get("/clients?limit=1000"),
  "clients: a search for 8 words": get("/clients?limit=1000&search=a+aa+aaa+t+device+tablet+e+7"),
  "clients: the roles, with their counts": get("/roles"),
};
