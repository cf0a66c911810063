// A real PostgreSQL and a real Mosquitto, each of which can be stopped and started again on its data.
import { execFileSync } from "node:child_process";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { freePort, startServer } from "../../e2e/support/servers.ts";
import type { Running } from "../../e2e/support/system.ts";

const NOBODY = 65534;
const DEBIAN_POSTGRES = "/usr/lib/postgresql";
const PASSWORD = "p@ss word";

function findProgram(name: string): string {
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES) : [];
  const folders = [
    ...(process.env.PATH ?? "").split(delimiter),
    "/usr/sbin",
    ...versions.map((version) => join(DEBIAN_POSTGRES, version, "bin")),
  ];
  // conda keeps daemons in an sbin that is not on the PATH.
  const path = folders
    .flatMap((folder) => [join(folder, name), join(folder, "../sbin", name)])
    .find((path) => existsSync(path));
  if (!path) throw new Error(`${name} is not installed; './edgeseal test' installs it`);
  return path;
}

/** Neither server runs as root. */
function workplace() {
  const cwd = mkdtempSync(join(tmpdir(), "edgeseal-sink-"));
  if (process.getuid?.() !== 0) return { cwd };
  chownSync(cwd, NOBODY, NOBODY);
  return { cwd, uid: NOBODY, gid: NOBODY };
}

async function restartable(url: string, cwd: string, launch: () => Promise<Running>) {
  let server = await launch();
  return {
    url,
    stop: () => server.stop("SIGINT"),
    async start() {
      server = await launch();
    },
    async close() {
      await server.stop("SIGINT");
      rmSync(cwd, { recursive: true });
    },
  };
}

export async function startPostgres() {
  const [place, port] = [workplace(), await freePort()];
  writeFileSync(join(place.cwd, "password"), PASSWORD);
  execFileSync(
    findProgram("initdb"),
    "-D data -U edge -A scram-sha-256 --pwfile password -E UTF8 --no-locale --no-sync".split(" "),
    place,
  );
  const args = ["-D", "data", "-h", "127.0.0.1", "-p", `${port}`, "-k", "", "-F"];
  const url = `postgres://edge:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}/postgres`;
  return restartable(url, place.cwd, () =>
    startServer(findProgram("postgres"), args, "ready to accept connections", place),
  );
}

export async function startMosquitto() {
  const [place, port] = [workplace(), await freePort()];
  execFileSync(findProgram("mosquitto_passwd"), ["-c", "-b", "passwords", "edge", PASSWORD], place);
  writeFileSync(
    join(place.cwd, "conf"),
    `listener ${port} 127.0.0.1\npassword_file passwords\npersistence true\n`,
  );
  const url = `mqtt://edge:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}`;
  return restartable(url, place.cwd, () =>
    startServer(findProgram("mosquitto"), ["-c", "conf"], " running", place),
  );
}
