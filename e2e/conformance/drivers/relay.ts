// The relay's driver: a relay whose buffer is the folder, and MQTT.js as its sensor. ../README.md has the contract.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, type IPublishPacket, type MqttClient } from "mqtt";
import { formatLine, type Line, parseLine, type Values } from "../lines.ts";

const CONNACK_CODES = { 134: "unknown_client", 135: "revoked", 136: "unreachable" };
/** MQTT says "not saved" only by silence. Once the relay has logged a failed write, this much of it counts. */
const UNSAVED_MS = 500;

let relay: ChildProcess | undefined;
let sensor: MqttClient | undefined;
let ended: Promise<never>;
let diskFailed: Promise<unknown>;
let stalls = false;

const say = (word: string, values?: Values) => console.log(formatLine(word, values));
const failure = (code: string, message = code) => Object.assign(new Error(message), { code });

function startRelay(gateway: string, folder: string): Promise<number> {
  const flags = ["--listen", "127.0.0.1:0", "--gateway-url", gateway, "--buffer", folder];
  relay = spawn(process.execPath, [process.argv[2], ...flags], { stdio: ["ignore", "ignore", "pipe"] });
  const log = createInterface(relay.stderr).on("line", (text) => console.error(text));
  diskFailed = new Promise((resolve) =>
    log.on("line", (text) => text.includes("cannot write") && resolve(text)),
  );
  return new Promise((resolve, reject) => {
    log.on("line", (text) => text.includes("is listening") && resolve(JSON.parse(text).port));
    log.on("close", () => reject(failure("storage", "the relay did not start")));
  });
}

function handle({ topic, payload, retain, properties = {} }: IPublishPacket, done: () => void): void {
  say("message", { topic, payload, retained: retain });
  if (stalls) return;
  const { responseTopic, correlationData } = properties;
  if (responseTopic)
    sensor.publish(responseTopic, `re:${payload}`, { qos: 1, properties: { correlationData } });
  done();
}

function publish({ fields: { topic, retain, ttl }, bytes }: Line): Promise<unknown> {
  const properties = ttl ? { messageExpiryInterval: Math.ceil(Number(ttl) / 1000) } : {};
  const options = { qos: 1, retain: retain === "1", properties } as const;
  return Promise.race([ended, sensor.publishAsync(topic, Buffer.from(bytes.payload), options)]);
}

const commands: Record<string, (line: Line) => Promise<Values | undefined>> = {
  async connect({ fields: { access, folder } }) {
    const { gateway, name, secret } = JSON.parse(access.trim());
    sensor = connect({
      host: "127.0.0.1",
      port: await startRelay(gateway, folder),
      protocolVersion: 5,
      username: name,
      password: secret,
      clientId: "driver",
      clean: false,
      properties: { sessionExpiryInterval: 3600 },
      reconnectPeriod: 0,
    });
    sensor.handleMessage = handle;
    ended = new Promise((_, reject) => {
      sensor.on("error", (error) => reject(failure(CONNACK_CODES[error.code] ?? "refused", error.message)));
      sensor.on("close", () => reject(failure("disconnected")));
    });
    await Promise.race([ended, new Promise((resolve) => sensor.once("connect", resolve))]);
    return { name };
  },
  publish: (line) => publish(line).then(() => undefined),
  async enqueue(line) {
    const unsaved = diskFailed.then(() => sleep(UNSAVED_MS, false));
    return { saved: await Promise.race([publish(line).then(() => true), unsaved]) };
  },
  // A sensor cannot tell when the buffer has drained. The rows wait for the log.
  flush: async () => undefined,
  async subscribe({ fields: { filter, durable, stall } }) {
    stalls = stall === "1";
    await sensor.subscribeAsync(filter, { qos: durable === "1" ? 1 : 0 });
  },
  async unsubscribe({ fields }) {
    await sensor.unsubscribeAsync(fields.filter);
  },
  async close() {
    if (sensor?.connected) await sensor.endAsync();
    if (relay?.kill()) await once(relay, "exit");
  },
};

async function main(): Promise<void> {
  for await (const text of createInterface(process.stdin)) {
    const line = parseLine(text);
    await commands[line.word](line).then(
      (values) => say("ok", values),
      (error) => say("error", { code: String(error.code), message: error.message }),
    );
    if (line.word === "close") break;
  }
  relay?.kill();
  process.stdout.write("", () => process.exit());
}
void main();
