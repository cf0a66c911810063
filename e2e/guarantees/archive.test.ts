// With a log far smaller than the traffic, history comes from the archive. The same promises hold on both databases.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { cpSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Message, MessageQuery } from "../../console/api/index.ts";
import { findProgram, startPostgres } from "../../console/test/destinations.ts";
import { type Client, connect } from "../../edge-client/src/node.ts";
import { workerMetric } from "../faults/stored.ts";
import { countTrimmed, leaveOnlyArchive } from "../support/archived.ts";
import { logged, secretsIn } from "../support/evidence.ts";
import { limitFileSize } from "../support/file-size.ts";
import { upTo } from "../support/sdk-fixture.ts";
import { System, until } from "../support/system.ts";
import { startReceiver } from "../support/webhook-receiver.ts";

const MiB = 1024 * 1024;
const FILLER_BYTES = 8 * 1024;
const PER_MIB = MiB / FILLER_BYTES;
const PRIVATE = { sender: "walk-in-freezer", topic: "cold-store", field: "evaporator", text: "door ajar" };

interface Database {
  flags: string[];
  /** In the words of the fault that `fail` causes. */
  cause: string;
  fail(): Promise<unknown>;
  mend(): Promise<unknown>;
  /** What someone who copied it would have. */
  contents(): Buffer;
  close?(): Promise<void>;
}

const DATABASES: Record<string, (system: System) => Promise<Database>> = {
  async SQLite(system) {
    const { archive } = system.folder;
    return {
      flags: [],
      cause: "disk I/O error",
      fail: () => limitFileSize(system.pids("console")[0], 0),
      mend: () => limitFileSize(system.pids("console")[0], "unlimited"),
      contents() {
        expect(readdirSync(archive)).toContain("archive.sqlite-wal");
        return Buffer.concat(readdirSync(archive).map((name) => readFileSync(join(archive, name))));
      },
    };
  },
  async PostgreSQL() {
    const { url, stop, start, close } = await startPostgres();
    return {
      flags: ["--archive", url],
      cause: "ECONNREFUSED",
      fail: stop,
      mend: start,
      contents: () => execFileSync(findProgram("pg_dump"), [url], { maxBuffer: 256 * MiB }),
      close,
    };
  },
};

const numbersIn = (messages: Message[]): number[] =>
  messages.map(({ text = "" }) => JSON.parse(text)[PRIVATE.field]);

const topicOf = (sender: string): string => `sensors/${sender}/${PRIVATE.topic}`;

function publish(client: Client, number: number): Promise<unknown> {
  const filler = randomBytes(FILLER_BYTES / 2).toString("hex");
  return client.publish(topicOf(client.name), { [PRIVATE.field]: number, note: PRIVATE.text, filler });
}

const publishAll = (client: Client, numbers: number[]) =>
  Promise.all(numbers.map((number) => publish(client, number)));

// The two databases run side by side, and each one's tests in turn.
const IN_TURN = { concurrent: false };

describe.concurrent.each(Object.keys(DATABASES))("in %s", (kind) => {
  let system: System;
  let database: Database;
  const clients: Client[] = [];

  beforeAll(async () => {
    system = new System();
    database = await DATABASES[kind](system);
    const env = { EDGESEAL_LOG_SIZE: "1MiB", EDGESEAL_MAX_RATE: "100000000", EDGESEAL_LEASE: "1s" };
    await system.start({ flags: database.flags, env });
  });
  afterAll(async () => {
    await Promise.all(clients.map((client) => client.close()));
    await system?.close();
    await database?.close?.();
  });

  async function start(credential: string): Promise<Client> {
    const client = await connect(credential, { storage: "memory", gateway: system.gatewayUrl });
    clients.push(client);
    return client;
  }

  const add = async (name: string) => start((await system.addCredential(name)).text);

  const history = async (sender: string) => numbersIn(await logged(system, topicOf(sender)));

  /** The first `limit` messages, and the cursor after them. On a busy machine a page may end with fewer. */
  async function firstOf(query: MessageQuery, limit: number) {
    const items: Message[] = [];
    let cursor: string | undefined;
    for (let more = true; more && items.length < limit; ) {
      const page = await system.api.call("GET /messages", {
        query: { ...query, cursor, limit: limit - items.length },
      });
      items.push(...page.items);
      ({ cursor, more } = page);
    }
    return { items, cursor };
  }

  async function countInSeries(sender: string): Promise<number> {
    const { items } = await system.api.call("GET /series", { query: { filter: topicOf(sender) } });
    return items.reduce((sum, { count }) => sum + count, 0);
  }

  async function drain(consumer: string): Promise<Message[]> {
    const taken: Message[] = [];
    for (let more = true; more; ) {
      const page = await system.api.call("GET /consumers/:name/messages", { name: consumer, query: {} });
      await system.api.call("POST /consumers/:name/ack", { name: consumer, body: { cursor: page.cursor } });
      taken.push(...page.items);
      more = page.more;
    }
    return taken;
  }

  test(
    "every way of reading gives each message once and in order, though the log has long lost it",
    IN_TURN,
    async ({ onTestFinished }) => {
      const [{ api }, filter, numbers] = [system, topicOf("reader"), upTo(3 * PER_MIB)];
      const [sender, receiver] = [await add("reader"), await startReceiver(undefined, onTestFinished)];
      await api.call("PUT /consumers/:name", { name: "early", body: { filter } });
      // The receiver answers 503 until it has the secret.
      const body = { type: "webhook", url: receiver.url, filter } as const;
      const { secret } = await api.call("PUT /sinks/:name", { name: "stopped", body });
      await publish(sender, numbers[0]);
      const first = await firstOf({ filter }, 1);

      await publishAll(sender, numbers.slice(1));
      await until(
        async () => (await workerMetric(system, "edgeseal_log_bytes")) <= MiB && countTrimmed(system),
        "the log to be trimmed",
      );
      receiver.secret = secret;

      const { lines } = await system.cli(["read", filter, "--json"]);
      expect(numbersIn(lines)).toEqual(numbers);
      expect(lines[0]).toEqual(first.items[0]);
      const exported = await api.fetch("GET /messages/export", { query: { filter, format: "jsonl" } });
      const exportedLines = (await exported.text()).trimEnd().split("\n");
      expect(exportedLines.map((line) => JSON.parse(line))).toEqual(lines);
      expect(await drain("early")).toEqual(lines);
      expect(await logged(system, filter, { cursor: first.cursor })).toEqual(lines.slice(1));
      expect(await logged(system, filter, { order: "newest" })).toEqual(lines.toReversed());
      expect(await countInSeries("reader")).toBe(numbers.length);

      await until(() => receiver.messages.length >= numbers.length, "the sink to catch up");
      expect(receiver.messages).toEqual(lines);
      expect((await api.call("GET /sinks")).items).toMatchObject([{ gaps: 0 }]);
      await api.call("DELETE /sinks/:name", { name: "stopped" });
    },
  );

  test("a copy of it shows no payload, topic, sender or field name", IN_TURN, async () => {
    // Enough small readings for hourly summaries to be stored too.
    const sender = await add(PRIVATE.sender);
    const reading = { [PRIVATE.field]: -18, note: PRIVATE.text };
    await Promise.all(upTo(5000).map(() => sender.publish(topicOf(sender.name), reading)));
    await publishAll(sender, upTo(PER_MIB));
    await leaveOnlyArchive(system, sender);

    const contents = database.contents();
    expect(secretsIn(contents, { ...PRIVATE, table: "chunks" })).toEqual(["table"]);
    expect(contents.length).toBeGreaterThan(MiB / 2);
    expect(await countInSeries(sender.name)).toBe(5000 + PER_MIB);
  });

  test(
    "while it fails, nothing with a receipt is lost, senders wait, and the fault is shown",
    IN_TURN,
    async () => {
      const [sender, numbers] = [await add("patient"), upTo(3 * PER_MIB)];
      const faults = async () => (await system.api.call("GET /stats")).faults;
      const isHeldBack = async () => (await faults()).some(({ code }) => code === "holding_back");
      const fault = async () =>
        (await faults()).find(
          ({ code, problem }) => code.startsWith("archive_") && problem.includes(database.cause),
        );
      const pids = system.pids("console");
      // Earlier tests' entries would fill the log for a moment, and then make room when they are trimmed.
      await leaveOnlyArchive(system, sender);
      await publish(sender, numbers[0]);
      const { cursor } = await firstOf({ filter: topicOf("patient") }, 1);

      await database.fail();
      const sending = [publishAll(sender, numbers.slice(1, -1))];
      sending[0].catch(() => {});
      // The fault comes first, since until then the figures may be from before the archive failed.
      const { problem, remedy } = await until(fault, "the fault");
      await until(isHeldBack, "senders to be held back");
      sending.push(publishAll(sender, numbers.slice(-1)));
      sending[1].catch(() => {});

      expect(remedy).toMatch(/its disk.*Nothing is lost/);
      const { stdout } = await system.tryCli(["status"]);
      expect(stdout).toContain(problem);
      expect(stdout).toContain(remedy);
      expect(sender.pending).toBeGreaterThan(0);
      const receipted = numbers.slice(0, -sender.pending);
      expect(numbersIn(await logged(system, topicOf("patient"), { cursor }))).toEqual(receipted.slice(1));
      const { items } = await firstOf({ filter: topicOf("patient"), order: "newest" }, 10);
      expect(numbersIn(items)).toEqual(receipted.toReversed().slice(0, 10));

      await database.mend();
      await Promise.all(sending);
      await until(async () => !(await fault()), "the fault to clear");
      await leaveOnlyArchive(system, sender);
      expect(await history("patient")).toEqual(numbers);
      expect(system.pids("console")).toEqual(pids);
    },
  );

  test(
    "it outlives a Redis that is rolled back and then lost, and takes what is sent afterwards",
    IN_TURN,
    async () => {
      const [{ redis }, copy] = [system.folder, join(system.dir, "redis-copy")];
      const sent: number[] = [];
      const send = async (client: Client) => {
        const numbers = upTo(1.5 * PER_MIB).map((index) => sent.length + index);
        sent.push(...numbers);
        await publishAll(client, numbers);
        expect(await history("survivor")).toEqual(sent);
        await leaveOnlyArchive(system, client);
        await client.close();
        expect(await history("survivor")).toEqual(sent);
        expect(await countInSeries("survivor")).toBe(sent.length);
      };
      const restartWith = async (change: () => void) => {
        await system.stop();
        change();
        await system.start();
      };
      const { text } = await system.addCredential("survivor");

      // Redis only appends to its files, so a copy of them is what a crash would have left.
      cpSync(redis, copy, { recursive: true });
      await send(await start(text));
      await restartWith(() => {
        rmSync(redis, { recursive: true });
        cpSync(copy, redis, { recursive: true });
      });
      expect(await history("survivor")).toEqual(sent);
      await send(await start(text));

      await restartWith(() => rmSync(redis, { recursive: true }));
      expect(await history("survivor")).toEqual(sent);
      await send(await add("survivor"));
    },
  );
});
