// npx tsx e2e/pinned/make.ts NAME
// Records what this build stores and says, in e2e/pinned/NAME/. Its keys belong to a system that it then removes.
// It needs what `./edgeseal test` builds.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fromRoot } from "../../setup/esbuild.ts";
import { RawClient } from "../support/raw-client.ts";
import { type System, startSystem } from "../support/system.ts";
import { base64Lines, dumpRedis, packFolder } from "./dump.ts";
import { KEEP_FOR_A_CENTURY } from "./fixtures.ts";
import { recordClockStep } from "./record-clock.ts";
import * as devices from "./record-devices.ts";
import * as server from "./record-server.ts";

/** Fields of an answer that describe the running system, and not what it has stored. */
const PASSING_FIELDS =
  /^(online|lastSeenAt|rotationPending|lagMs|ageMs|pauseReason|error|cursor|more|version)$/;
const FOLLOWER_STATES = /^(starting|running|paused|retrying)$/;

/** What the REST API says of everything that is stored. A later version must give the same answers. */
async function askAbout(system: System) {
  const until = new Date().toISOString();
  const questions = [
    ...["/roles", "/tokens", "/device-pages", "/consumers", "/sinks", "/alerts"].map((path) => [
      `GET ${path}`,
    ]),
    ...["kiosks", "visitors"].map((name) => ["GET /groups/:name", { name }]),
    ...["kiosk", "device"].map((role) => ["GET /clients", { query: { role } }]),
    ["GET /sinks/:name/dead-letters", { name: "hook" }],
    ["GET /alerts/open"],
    ...["sites/#", "sensors/#"].map((filter) => ["GET /latest", { query: { filter } }]),
    [
      "GET /series",
      { query: { filter: "sensors/logger/#", every: "1h", since: "2001-09-09", until: "2001-09-10" } },
    ],
    ...["sites/#", "commands/#", "$alerts/#", "$audit/#"].map((filter) => [
      "GET /messages",
      { query: { filter, until } },
    ]),
  ];
  const lasting = (field: string, value: unknown) =>
    PASSING_FIELDS.test(field) || (field === "state" && FOLLOWER_STATES.test(`${value}`)) ? undefined : value;
  const answers = [];
  for (const [route, input] of questions)
    answers.push({
      route,
      input,
      answer: JSON.parse(JSON.stringify(await system.api.call(route, input), lasting)),
    });
  return answers;
}

/** Under three master keys in turn: the first is retired, and the change from the second to the third is unfinished. */
async function record(system: System) {
  const keyFile = () => readFileSync(system.folder.masterKey, "utf8");
  await server.archiveReadings(system);
  await system.stop();
  await system.start({ env: KEEP_FOR_A_CENTURY });
  const { kiosks, visitors, ...access } = await server.setUpAccess(system);
  const office = (await system.addCredential("office", { role: "app" })).text;
  const bell = await server.leaveInbox(system, office);
  const group = await devices.recordEnrolment(system, kiosks);
  await system.cli(["key", "rotate"]);

  const clients = {
    node: await devices.recordNode(system, visitors),
    c: await devices.recordC(system),
    python: await devices.recordPython(system, kiosks),
    relay: await devices.recordRelay(system),
    "device-page": await devices.recordDevicePage(system),
  };
  const sender = await RawClient.connect(office);
  await sender.publish("commands/fridge/light", "off");
  await sender.close();
  const backEnds = await server.feedBackEnds(system);
  const freezer = await server.setAlerts(system);
  await server.postdateGroups(system);
  const answers = await askAbout(system);
  await system.cli(["backup", "pinned.backup"]);
  const backup = { keyFile: keyFile(), base64: base64Lines(readFileSync(join(system.dir, "pinned.backup"))) };

  // What follows is not in the backup, and changes none of the answers.
  await server.interruptRotation(system);
  const onTrail = await server.stopWorkerOnTrail(system, office, bell);
  // With the worker stopped, these changes' audit entries stay in a partition's outbox and in the shared one.
  await system.api.call("PATCH /clients/:name", { name: "clerk", body: { attributes: { desk: "2" } } });
  await system.api.call("POST /groups", { body: { name: "late" } });
  process.kill(system.pids("console")[0], "SIGSTOP");
  const redis = await dumpRedis(system.redis());
  const store = { keyFile: keyFile(), office, bell, freezer, onTrail, ...access, ...backEnds, redis };
  return { ...clients, group, answers, backup, store, archive: { files: packFolder(system.folder.archive) } };
}

const [name = ""] = process.argv.slice(2);
if (!/^\w[\w.-]*$/.test(name)) throw new Error("name the release, as in: npx tsx e2e/pinned/make.ts v3");
const folder = fromRoot("e2e/pinned", name);
if (existsSync(folder)) throw new Error(`e2e/pinned/${name} exists, and a released set must not change`);
const system = await startSystem({
  env: { EDGESEAL_PARTITIONS: `${server.PARTITIONS}`, EDGESEAL_LOG_AGE: "1s" },
});
try {
  const fixtures = { ...(await record(system)), clock: await recordClockStep() };
  mkdirSync(folder);
  for (const [file, fixture] of Object.entries(fixtures))
    writeFileSync(join(folder, `${file}.json`), JSON.stringify(fixture, null, 2));
} finally {
  for (const pid of [...system.pids("worker"), ...system.pids("console")]) process.kill(pid, "SIGCONT");
  await system.close();
}
const tool = (program: string, ...args: string[]) =>
  execFileSync(fromRoot("node_modules/.bin", program), args, { cwd: fromRoot(), stdio: "inherit" });
tool("buf", "build", "proto", "--exclude-source-info", "-o", `${folder}/schemas.image#format=json`);
tool("biome", "format", "--write", folder);
