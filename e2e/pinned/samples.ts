// The messages that make.ts has clients send, and that the tests expect. Pinned sets depend on them, so only add.

/** The first 4,096 fill a span of the archive, which closes it and sums it up by the hour. The rest stay in an open one. */
export const CLOSED_READINGS = 4096;
export const READINGS = Array.from({ length: CLOSED_READINGS + 3 }, (_, index) => ({
  text: `{"celsius":${index % 7}}`,
  timeMs: 1e12 + index * 3000,
}));

/** What each device's outbox holds, as the REST API shows it once it has been sent. */
export const UNSENT = [
  { text: "café ☕", contentType: "text/plain", headers: { unit: "cups" } },
  { base64: "AP8=", contentType: "application/octet-stream" },
];

/** The CSV file of the device page's replay, under the header `celsius`. */
export const ROWS = Array.from({ length: 30 }, (_, index) => `${index}`);

/** Calls that the token `backend` made with an idempotency key. */
export const KEYED_CALLS = [
  ["POST /messages", { body: { topic: "orders/1", text: "once" }, idempotencyKey: "order-1" }],
  ["POST /clients", { body: { name: "keyed", access: "credential" }, idempotencyKey: "client-1" }],
] as const;
