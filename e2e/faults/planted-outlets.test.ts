// The checks of the sinks and the stream must be able to fail too. The faults are planted in a copy of the followers,
// and in a relay in front of the stream.
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer, get } from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { startSystem, until } from "../support/system.ts";
import { FOLLOWERS_PROGRAM } from "./outlets/followers.ts";
import { Outlets } from "./outlets/outlets.ts";
import { UNHARMED, Workload } from "./workload.ts";

/** By each message's number. The webhook refuses 125 and 1125. */
const SPOIL_RECORDS = `
  records = records.flatMap((record) => {
    const payload = Buffer.from(record.content.payload);
    const number = JSON.parse(payload).number;
    if (number === 5 || number === 125) return [];
    if (number === 7) return (this.late = record), [];
    if (number === 8) return [record, this.late];
    if (number === 11 || number === 1125) payload[45] ^= 1;
    if (number === 13) return [record, { ...record, number: 1e9 }];
    if (number === 15) this.dead.push({ place: this.#given, record, message: messageJson(record), reason: "planted" });
    return [{ ...record, content: { ...record.content, payload } }];
  });`;

function plantInFollowers(): string {
  const parts = readFileSync(FOLLOWERS_PROGRAM, "utf8").split(
    /(?=for \(const record of records\) \{\s+const item = \{ place)/,
  );
  expect(parts.length).toBe(2);
  const planted = FOLLOWERS_PROGRAM.replace(/\.js$/, "-planted.js");
  writeFileSync(planted, parts.join(SPOIL_RECORDS));
  return planted;
}

/** Gives its URL. */
async function startSpoilingRelay(consoleUrl: string): Promise<string> {
  let late = "";
  const spoil = (line: string): string[] => {
    const number = Number(/\\"number\\":(\d+),/.exec(line)?.[1]);
    if (number === 7) late = line;
    if (number === 5 || number === 7) return [];
    if (number === 8) return [line, late];
    if (number === 11) return [line.replace("#", "?")];
    return number === 13 ? [line, line] : [line];
  };
  const relay = createServer(({ url, headers: { authorization } }, response) => {
    const upstream = get(`${consoleUrl}${url}`, { headers: { authorization } }, (events) =>
      createInterface(events)
        .on("line", (line) => response.write(`${spoil(line).join("\n")}\n`))
        .on("error", () => response.destroy()),
    );
    response.on("close", () => upstream.destroy());
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => relay.close().closeAllConnections());
  return `http://127.0.0.1:${(relay.address() as AddressInfo).port}`;
}

test("the checker finds each kind of damage at each destination, among the dead letters and in the stream", async () => {
  const system = await startSystem({ env: { EDGESEAL_FOLLOWERS: "none" } });
  onTestFinished(() => system.close());
  const streamUrl = await startSpoilingRelay(system.consoleUrl);
  const outlets = new Outlets(system, { program: plantInFollowers(), streamUrl });
  onTestFinished(() => outlets.close());
  await outlets.start();
  const workload = await Workload.start(system, { clients: 1, messagesPerSecond: 500 });
  onTestFinished(() => workload.close());
  await until(() => workload.promised > 1200, "more messages");
  expect(await workload.finish()).toMatchObject(UNHARMED);

  const verdict = await outlets.finish(workload.promises);
  expect(verdict.outlets).toEqual({
    webhook: { lost: 1, duplicated: 0, reordered: 1, altered: 1 },
    table: { lost: 2, duplicated: 1, reordered: 1, altered: 2 },
    broker: { lost: 2, duplicated: 0, reordered: 1, altered: 2 },
    stream: { lost: 1, duplicated: 1, reordered: 1, altered: 1 },
    deadLetters: { lost: 1, altered: 1, undeserved: 1 },
  });
  expect(verdict.repeated.broker).toBe(1);
  expect(verdict.repeated.webhook).toBeGreaterThan(0);
});
