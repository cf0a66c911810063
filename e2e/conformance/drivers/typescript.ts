// The TypeScript SDK's driver. ../README.md has the contract.
import { createInterface } from "node:readline";
import { type Client, connect, type Message, type Subscription } from "@edgeseal/client";
import { formatLine, type Line, parseLine, type Values } from "../lines.ts";

let client: Client;
const subscriptions = new Map<string, Subscription>();

const say = (word: string, values?: Values) => console.log(formatLine(word, values));
const numberIn = (text?: string) => (text === undefined ? undefined : Number(text));

function optionsOf({ retain, ttl, type, time, header }: Line["fields"]) {
  const headers = header ? Object.fromEntries([header.split(":")]) : undefined;
  return { retain: retain === "1", ttlMs: numberIn(ttl), contentType: type, timeMs: numberIn(time), headers };
}

async function handle(message: Message, stall: boolean): Promise<void> {
  const { topic, payload, retained, id, from, contentType: type, timeMs: time } = message;
  const header = Object.entries(message.headers)[0]?.join(":");
  say("message", { topic, payload, retained, id, from, type, time, header });
  if (stall) await new Promise(() => {});
  if (message.expectsReply) await message.reply(Buffer.concat([Buffer.from("re:"), payload]));
}

const commands: Record<string, (line: Line) => Promise<Values | undefined>> = {
  async connect({ fields: { access, folder, name, outbox } }) {
    client = await connect(access, { folder, name, outbox: { bytes: numberIn(outbox) } });
    const report = ({ state, error, retryInMs }) =>
      say("status", { state, code: error?.code, retry: retryInMs });
    report(client.status);
    client.on("status", report);
    client.on("refused", ({ id, error }) => say("refused", { id, code: error.code }));
    client.on("ended", ({ filter, error }) => say("ended", { filter, code: error.code }));
    client.on("loss", (loss) => say("loss", loss));
    return { name: client.name };
  },
  publish: ({ fields, bytes }) => client.publish(fields.topic, bytes.payload, optionsOf(fields)),
  enqueue: ({ fields, bytes }) => client.enqueue(fields.topic, bytes.payload, optionsOf(fields)),
  flush: () => client.flush(),
  pending: async () => ({ count: client.pending }),
  async subscribe({ fields: { filter, durable, stall } }) {
    const handler = (message: Message) => handle(message, stall === "1");
    subscriptions.set(filter, await client.subscribe(filter, handler, { durable: durable === "1" }));
  },
  unsubscribe: ({ fields }) => subscriptions.get(fields.filter).unsubscribe(),
  async request({ fields, bytes }) {
    const { from, payload } = await client.request(fields.topic, bytes.payload, {
      timeoutMs: +fields.timeout,
    });
    return { from, payload };
  },
  close: async () => client?.close(),
};

for await (const text of createInterface(process.stdin)) {
  const line = parseLine(text);
  await commands[line.word](line).then(
    (values) => say("ok", values),
    (error) => say("error", { code: error.code, message: error.message }),
  );
  if (line.word === "close") break;
}
process.stdout.write("", () => process.exit());
