// npx tsx gpu-worker/test/fuzz/races.ts
// Builds the worker with ThreadSanitizer, and has it share a system's traffic on each engine while it is scraped.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { addFleet, mapSome } from "../../../e2e/support/fleet.ts";
import { Metrics, Running, type System, startSystem, until } from "../../../e2e/support/system.ts";
import { connect } from "../../../edge-client/src/node.ts";
import { fromRoot } from "../../../setup/esbuild.ts";

const [DEVICES, ROUNDS, BURST] = [32, 20, 50];
const SUITES = ["estate-tweaes", "sestate-tweaes", "estate-twegift"];
const folder = fromRoot("build/tsan");

function build(): void {
  const cmake = (...args: string[]) => execFileSync("cmake", args, { stdio: "inherit" });
  const flags = ["C", "CXX"].map((language) => `-DCMAKE_${language}_FLAGS=-fsanitize=thread -O1 -g1`);
  cmake(
    "-GNinja",
    "-S",
    fromRoot(),
    "-B",
    folder,
    "-DCMAKE_BUILD_TYPE=None",
    "-DEDGESEAL_BINDINGS=OFF",
    `-DEDGESEAL_SUITES=${SUITES.join(";")}`,
    ...flags,
  );
  cmake("--build", folder, "--target", "edgeseal-worker");
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

async function exchange(system: System, fleet: string): Promise<void> {
  const credentials = await addFleet(system, fleet, DEVICES, SUITES, "app");
  await mapSome(credentials, DEVICES, async (credential) => {
    const client = await connect(credential, { storage: "memory" });
    let heard = 0;
    await client.subscribe(client.name, () => heard++, { durable: true });
    for (let round = 0; round < ROUNDS; round++)
      await Promise.all(
        Array.from({ length: BURST }, (_, size) => client.publish(client.name, new Uint8Array(size))),
      );
    await until(() => heard >= ROUNDS * BURST, "every delivery", 300_000);
    await client.close();
  });
}

async function check(system: System, engine: string): Promise<void> {
  const port = await freePort();
  const worker = new Running(
    spawn(`${folder}/bin/edgeseal-worker`, ["--engine", engine, "--ops-port", `${port}`], {
      env: {
        ...process.env,
        EDGESEAL_REDIS: system.redisUrl,
        EDGESEAL_MASTER_KEY_FILE: system.folder.masterKey,
        TSAN_OPTIONS: "verbosity=1",
      },
    }),
  );
  const get = (route: string) => fetch(`http://127.0.0.1:${port}/${route}`).then((answer) => answer.text());
  const scraper = setInterval(() => Promise.all([get("metrics"), get("readyz")]).catch(() => {}), 50);
  try {
    await worker.waitFor("Running under ThreadSanitizer");
    await worker.waitFor("serving", 300_000);
    await exchange(system, engine);
    const metrics = new Metrics(await get("metrics"));
    const opened = metrics.sum("edgeseal_launch_messages_sum", { engine, direction: "open" });
    if (opened === 0) throw new Error(`nothing was opened on ${engine}:\n${worker.stderr}`);
    console.log(`${engine}: the checked worker opened ${opened} messages`);
  } finally {
    clearInterval(scraper);
    await worker.stop();
  }
  if (worker.status !== 0)
    throw new Error(`the worker ended with status ${worker.status}:\n${worker.stderr}`);
}

build();
const system = await startSystem();
try {
  for (const engine of ["cpu", "opencl"]) await check(system, engine);
  console.log("ThreadSanitizer reported nothing.");
} finally {
  await system.close();
}
