// The archive through backups, restores and a key rotation.
import { randomBytes } from "node:crypto";
import {
  copyFileSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { ArchiveSite } from "../../cli/src/backup/archive-site.ts";
import { decodeBackup } from "../../cli/src/backup/file.ts";
import { replaceArchive } from "../../cli/src/backup/replace-archive.ts";
import { archivePlaceOf } from "../../cli/src/local/archive-place.ts";
import { startPostgres } from "../../console/test/destinations.ts";
import { connect } from "../../edge-client/src/node.ts";
import { type Database, select, statement } from "../../lib/archive/database.ts";
import { openDatabase } from "../../lib/archive/settings.ts";
import { beforeEntry } from "../../lib/log/cursor.ts";
import { vaultOf } from "../../lib/store/key-file.ts";
import { tableNames, tables } from "../../proto/ts/archive.ts";
import { keyOf, keys, partitionOf } from "../../proto/ts/redis.ts";
import { pb } from "../../proto/ts/server.ts";
import { logFor, textsIn } from "../faults/stored.ts";
import { leaveOnlyArchive } from "../support/archived.ts";
import { rotate } from "../support/rotate-here.ts";
import { upTo, useSystem } from "../support/sdk-fixture.ts";
import { System, until } from "../support/system.ts";

const { system } = useSystem();
const inDir = (name: string): string => join(system.dir, name);

function newSystem(): System {
  const other = new System();
  onTestFinished(() => other.close());
  return other;
}

async function failure(args: string[], on = system): Promise<string> {
  const { status, stderr } = await on.tryCli(args);
  expect(status, stderr).toBe(1);
  return stderr;
}

async function inArchive<Result>(
  place: string,
  work: (database: Database) => Promise<Result>,
): Promise<Result> {
  const database = openDatabase(place) as Database;
  return work(database).finally(() => database.close());
}

/** Every row, but for the epochs, which a restore changes. */
function rowsOf(place: string): Promise<string[]> {
  return inArchive(place, (database) =>
    database.read(async (session) => {
      const all: string[] = [];
      for (const name of tableNames)
        for (const row of await select(session, name, `ORDER BY ${tables[name].key}`))
          all.push(JSON.stringify({ name, ...row, epoch: 0, sealed: row.sealed?.toString("base64") }));
      return all;
    }),
  );
}

async function historyOf(on: System) {
  const query = { filter: "sensors/freezer/celsius" };
  const [series, latest] = [
    await on.api.call("GET /series", { query: { ...query, every: "3650d" } }),
    await on.api.call("GET /latest", { query }),
  ];
  return {
    texts: await textsIn(on, query.filter),
    counts: series.items.map(({ count }) => count),
    latest: latest.items.map(({ text }) => text),
  };
}

const readings = (count: number) => ({
  texts: upTo(count).map(String),
  counts: [count],
  latest: [`${count - 1}`],
});

let afterRotation: Awaited<ReturnType<typeof historyOf>>;

/** Archives five readings under an old key and two under a new one, and makes backups on the way. */
beforeAll(async () => {
  const freezer = await connect((await system.addCredential("freezer")).text, { storage: "memory" });
  for (const number of upTo(5)) await freezer.publish("sensors/freezer/celsius", number);
  // Enough for a table to take several records.
  for (const _ of upTo(12)) await freezer.publish("sensors/freezer/photo", randomBytes(250_000));
  await leaveOnlyArchive(system, freezer);
  await system.cli(["backup", "before.backup", "--archive", "none"]);
  copyFileSync(system.folder.masterKey, inDir("old.key"));
  await system.cli(["backup", "early.backup"]);

  await rotate(system);
  afterRotation = await historyOf(system);
  await system.cli(["backup", "rotated.backup"]);
  for (const number of [5, 6]) await freezer.publish("sensors/freezer/celsius", number);
  await leaveOnlyArchive(system, freezer);
  await system.cli(["backup", "full.backup"]);
  return () => freezer.close();
});

test("after a rotation the history still reads, and a backup of it needs only the new key", async () => {
  expect(afterRotation).toEqual(readings(5));
  expect(readFileSync(inDir("full.backup"), "latin1")).toMatch(/^edgeseal backup 2\n/);
  expect(readFileSync(inDir("before.backup"), "latin1")).toMatch(/^edgeseal backup 1\n/);

  const other = newSystem();
  const key = ["--master-key-file", system.folder.masterKey];
  await other.cli(["restore", inDir("full.backup"), ...key]);
  await other.start({ flags: key });
  expect(await historyOf(other)).toEqual(readings(7));
});

test("a backup refuses an old copy of the archive, whether it is named or guessed", async () => {
  const early = ["restore", "early.backup", "--master-key-file", "old.key"];
  await system.cli([...early, "--data", "left"]);
  const [key, redis] = [["--master-key-file", system.folder.masterKey], system.redis()];
  const [partition, vault] = [partitionOf("freezer", 16), vaultOf(system.folder.masterKey)];
  const holds = keyOf(keys.holds, partition);
  const [holder] = (await redis.hkeys(holds)).filter((name) => name.startsWith("archive:"));
  const head = await logFor(system, "freezer").head();
  await until(async () => {
    const hold = pb.LogPosition.decode(vault.open([holds, holder], await redis.hgetBuffer(holds, holder)));
    return hold.sequence >= head.sequence;
  }, "the hold to follow the archive");
  for (const flags of [
    ["--archive", "left/archive"],
    ["--data", "left", "--redis", system.redisUrl, ...key],
  ])
    expect(await failure(["backup", "stale.backup", ...flags])).toContain(
      "lacks this system's later history",
    );
  expect(existsSync(inDir("stale.backup"))).toBe(false);

  // As the archiver leaves the hold if it stops while it takes the next entry.
  const taking = beforeEntry({ timeMs: head.timeMs + 1000, sequence: head.sequence + 1, records: 0 });
  const [pid] = system.pids("console");
  process.kill(pid, "SIGSTOP");
  onTestFinished(() => void process.kill(pid, "SIGCONT"));
  await redis.hset(holds, holder, vault.seal([holds, holder], pb.LogPosition.encode(taking).finish()));
  await system.cli(["backup", "taking.backup"]);
});

test("a restore keeps standard input beside the archive, or in the data folder, and not in the temporary one", async () => {
  const options = { input: readFileSync(inDir("full.backup")), env: { TMPDIR: inDir("no-such-folder") } };
  const restore = ["restore", "-", "--master-key-file", system.folder.masterKey];
  await system.cli([...restore, "--data", "piped"], options);
  expect(readdirSync(inDir("piped/archive")).filter((name) => !name.startsWith("archive.sqlite"))).toEqual(
    [],
  );
  await system.cli([...restore, "--data", "piped", "--replace", "--archive", "none"], options);
  // As under Compose, where no data folder is used. It gets as far as the Redis, which is in use.
  const { stderr } = await system.tryCli(
    [...restore, "--redis", system.redisUrl, "--archive", "piped/archive"],
    options,
  );
  expect(stderr).toContain("a worker is using this Redis");
});

describe("once the system has stopped", () => {
  beforeAll(async () => {
    await system.stop();
    await system.cli(["backup", "stopped.backup"]);
    await system.cli(["backup", "bare.backup", "--archive", "none"]);
  });

  test("a backup moves the archive to PostgreSQL and back, row for row", async () => {
    const postgres = await startPostgres();
    onTestFinished(() => postgres.close());
    const [other, key] = [newSystem(), ["--master-key-file", system.folder.masterKey]];
    const rows = await rowsOf(system.folder.archive);
    const restore = ["restore", inDir("stopped.backup"), ...key, "--archive", postgres.url];
    const { password } = new URL(postgres.url);
    expect((await other.cli(restore)).stderr).not.toContain(password);
    expect(await rowsOf(postgres.url)).toEqual(rows);
    expect(await failure([...restore, "--data", "second"], other)).toContain(
      "already holds history; give --replace",
    );
    await other.cli([...restore, "--replace"]);
    await other.cli(["backup", "postgres.backup", ...key]);
    await other.cli(["restore", "postgres.backup", ...key, "--data", "back"]);
    expect(await rowsOf(join(other.dir, "back/archive"))).toEqual(rows);

    // The restore has noted the place, and a start without an archive does not forget it.
    await other.start({ flags: [...key, "--archive", "none"] });
    await other.stop();
    await other.start({ flags: key });
    expect(other.up.stderr).toContain("Using the archive in PostgreSQL");
    expect(other.up.stdout + other.up.stderr).not.toContain(password);
    expect(await historyOf(other)).toEqual(readings(7));
    expect((await other.cli(["backup", "running.backup", ...key])).stderr).toContain(
      "the archive in PostgreSQL",
    );
    const telling = readdirSync(other.folder.root, { recursive: true, encoding: "utf8" })
      .map((name) => join(other.folder.root, name))
      .filter(
        (path) =>
          statSync(path, { throwIfNoEntry: false })?.isFile() && readFileSync(path).includes(postgres.url),
      );
    expect(telling.map((path) => [path, statSync(path).mode & 0o777])).toEqual([
      [other.folder.archivePlace, 0o600],
    ]);

    const fromAfar = ["backup", "afar.backup", ...key, "--redis", other.redisUrl, "--data", "nowhere"];
    expect(await failure(fromAfar, other)).toMatch(/not found.*--archive none/);
    await other.cli(fromAfar, { env: { EDGESEAL_ARCHIVE: postgres.url } });
    expect(await failure(["restore", "afar.backup", ...key, "--redis", other.redisUrl], other)).toContain(
      "--archive",
    );

    const older = [
      "restore",
      inDir("before.backup"),
      "--master-key-file",
      inDir("old.key"),
      "--data",
      "older",
    ];
    expect(await failure([...older, "--replace", "--archive", postgres.url], other)).toContain(
      "does not open under the backup's master key",
    );

    await other.stop();
    await other.start({ flags: [...key, "--archive", ".edgeseal/archive"] });
    expect(archivePlaceOf(other.folder)).toBe(other.folder.archive);
  });

  test("a backup without an archive keeps the one that is there, if its key opens that", async () => {
    const rows = await rowsOf(system.folder.archive);
    expect((await system.cli(["restore", "bare.backup", "--replace"])).stderr).toContain("was kept");
    expect(await rowsOf(system.folder.archive)).toEqual(rows);

    // The old key opens nothing that was archived since the rotation.
    cpSync(system.folder.archive, inDir("copy/archive"), { recursive: true });
    const older = ["restore", "before.backup", "--master-key-file", "old.key", "--data", "copy"];
    for (const args of [older, [...older, "--replace"]])
      expect(await failure(args)).toMatch(
        /does not open under the backup's.*move its folder away.*--archive none/,
      );
    expect(await rowsOf(inDir("copy/archive"))).toEqual(rows);
    // Redis was left empty, so this needs no --replace.
    await system.cli([...older, "--archive", "none"]);
    expect(await rowsOf(inDir("copy/archive"))).toEqual(rows);
  });

  test("a restore of Redis alone keeps the history that is newer than its backup", async () => {
    const [other, key] = [newSystem(), ["--master-key-file", system.folder.masterKey]];
    cpSync(system.folder.archive, other.folder.archive, { recursive: true });
    await other.cli(["restore", inDir("rotated.backup"), ...key, "--archive", "none"]);
    await other.start({ flags: key });
    expect(await historyOf(other)).toEqual(readings(7));
  });

  test("another key's archive gives way to a backup without one only if it has no history", async () => {
    const other = await newSystem().start();
    const redis = other.redis();
    await until(
      async () => (await redis.hkeys(keyOf(keys.holds, 0))).some((name) => /^archive:\d/.test(name)),
      "the archive to be made",
    );
    await other.stop();
    const emptying = ["chunks", "hours", "latest"].map((name) => statement(`DELETE FROM @${name}`));
    await inArchive(other.folder.archive, (database) => database.write((session) => session.apply(emptying)));
    const restore = [
      "restore",
      inDir("bare.backup"),
      "--master-key-file",
      system.folder.masterKey,
      "--replace",
    ];
    expect((await other.cli(restore)).stderr).toContain("which was empty");
    expect(await rowsOf(other.folder.archive)).toEqual([]);
  });

  test.each([
    ["version", 0],
    ["key's id", 1],
    ["text", 40],
  ])("a newest chunk whose %s is damaged is not taken for another key's", async (_, offset) => {
    const place = inDir(`damaged-${offset}`);
    cpSync(system.folder.archive, place, { recursive: true });
    await inArchive(place, (database) =>
      database.write(async (session) => {
        const [{ id, sealed }] = await select(session, "chunks", "ORDER BY id DESC LIMIT 1");
        sealed[offset] ^= 0xff;
        await session.apply([statement("UPDATE @chunks SET sealed = ? WHERE id = ?", sealed, id)]);
      }),
    );
    const rows = await rowsOf(place);
    const restore = ["restore", "bare.backup", "--master-key-file", system.folder.masterKey, "--replace"];
    expect((await system.cli([...restore, "--data", `${place}-data`, "--archive", place])).stderr).toContain(
      "was kept",
    );
    expect(await rowsOf(place)).toEqual(rows);
  });

  test("a restore that is cut short leaves the archive as it was, and passes on nothing that follows it", async () => {
    const rows = await rowsOf(system.folder.archive);
    const file = await open(inDir("full.backup"));
    onTestFinished(() => file.close());
    async function* cutShort() {
      for await (const record of decodeBackup(file, "", {
        path: "",
        vault: vaultOf(system.folder.masterKey),
      })) {
        if (record.rows?.table === "names") throw new Error("interrupted");
        yield record;
      }
    }
    const passed: string[] = [];
    const restoring = ArchiveSite.use(system.folder.archive, async (site) => {
      for await (const { fields } of replaceArchive(site, "erased", cutShort())) passed.push(fields?.key);
    });
    await expect(restoring).rejects.toThrow("interrupted");
    expect(passed).toContain(keyOf(keys.state, 0));
    expect(passed).not.toContain(keys.format);
    expect(await rowsOf(system.folder.archive)).toEqual(rows);
  });

  test("an archive that is damaged or missing stops a backup, and a restore mends it", async () => {
    const file = join(system.folder.archive, "archive.sqlite");
    rmSync(file);
    expect(await failure(["backup", "lacking.backup"])).toContain("--archive none");
    writeFileSync(file, randomBytes(100_000));
    expect(await failure(["backup", "lacking.backup"])).toContain("not a database");
    expect(await failure(["restore", "bare.backup", "--replace"])).toContain("move its folder away");
    await system.cli(["restore", "stopped.backup", "--replace"]);
    await system.start();
    expect(await historyOf(system)).toEqual(readings(7));
  });
});

test("up makes no new key beside an old archive", async () => {
  const other = newSystem();
  await other.cli(["restore", inDir("full.backup"), "--master-key-file", system.folder.masterKey]);
  rmSync(other.folder.redis, { recursive: true });
  await expect(other.start()).rejects.toThrow(`${other.folder.archive} holds data, but its master key`);
});
