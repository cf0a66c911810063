// What the checks of the images share: a machine with edgeseal's sources, and the things that an operator does there.
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { fromRoot } from "../../../setup/esbuild.ts";
import { type Running, until } from "../../support/system.ts";
import { Machine } from "../docker/machine.ts";
import { OUTSIDE_ADDRESS, outsideOf } from "../docker/topology.ts";

export const PATIENCE_MS = 600_000;
/** What `status` says of the archive may be this old. */
const STATUS_AGE_MS = 3500;

export const numbered = (word: string, count = 300): string[] =>
  Array.from({ length: count }, (_, index) => `${word} ${index}`);

/** Gives the command back, having checked that the page has it. */
export function documented(
  command: string,
  page = readFileSync(fromRoot("docs/deployment.md"), "utf8"),
): string {
  for (const line of command.split("\n")) expect(page, "the deployment page").toContain(line.trim());
  return command;
}

export class Deployment extends Machine {
  constructor(options?: ConstructorParameters<typeof Machine>[0]) {
    super(options);
    // It spares each new deployment the compiling of a kernel. A later line counts instead.
    this.set("EDGESEAL_ENGINE=cpu");
  }

  write(name: string, text: string): void {
    writeFileSync(join(this.checkout, name), text);
  }

  /** Adds lines to .env. */
  set(...lines: string[]): void {
    appendFileSync(join(this.checkout, ".env"), lines.map((line) => `${line}\n`).join(""));
  }

  /** Runs a command that starts services, and waits until all are healthy. */
  async up(command = documented("docker compose up -d")): Promise<Running> {
    const result = await this.sh(command);
    await this.sh("docker stand-in wait");
    return result;
  }

  exec(service: string, line: string, input?: string): Promise<Running> {
    return this.sh(`docker compose exec -T ${service} ${line}`, input);
  }

  cli(line: string, input?: string): Promise<Running> {
    return this.exec("console", `edgeseal ${line}`, input);
  }

  async logs(service: string): Promise<string> {
    return (await this.sh(`docker compose logs ${service}`)).stdout;
  }

  /** As the user of the workers and the console. */
  async redis(command: string): Promise<string> {
    const { stdout: password } = await this.exec("worker", "cat /secrets/trusted/redis.password");
    return (await this.exec(`-e REDISCLI_AUTH=${password.trim()} redis`, `redis-cli -e ${command}`)).stdout;
  }

  async maxmemoryMib(): Promise<number> {
    return Number((await this.redis("config get maxmemory")).split("\n")[1]) / 2 ** 20;
  }

  addBackend(): Promise<Running> {
    return this.sh(
      documented(
        "docker compose exec -T console edgeseal client add backend --role app --out - >backend.json",
      ),
    );
  }

  /** A command of the backend's, from the machine itself, and so through the proxy's published port. */
  backend(line: string, input?: string): Promise<Running> {
    return this.sh(`EDGESEAL_PREBUILT=1 ${fromRoot("edgeseal")} ${line} --as backend.json`, input);
  }

  publish(lines: string[]): Promise<Running> {
    return this.backend("pub lines --timeout 5m", lines.join("\n"));
  }

  async stored(): Promise<string[]> {
    return (await this.cli("read lines --json")).lines.map(({ text }) => text);
  }

  /** `latest` needs an archive, but also shows what still waits in the log. */
  async untilArchived(line: string): Promise<void> {
    const latest = "docker compose exec -T console edgeseal latest lines --json";
    const isThere = async () => (await this.start(latest).exited).lines[0]?.text === line;
    await until(isThere, `"${line}" as the latest value`, PATIENCE_MS);
    await sleep(STATUS_AGE_MS);
    const status = "docker compose exec -T console edgeseal status --json";
    const isCaughtUp = async () => (await this.start(status).exited).lines[0]?.archive?.lagMs === 0;
    await until(isCaughtUp, "the archive to catch up", PATIENCE_MS);
  }

  /** Which of the services can connect to a listener in the namespace that stands for the internet. */
  async reachingOutside(services: string[]): Promise<string[]> {
    const program = `net.createServer((socket) => socket.destroy()).listen(80, () => console.log("listening"))`;
    const listener = this.start(`exec node -e '${program}'`, { namespace: outsideOf(this.namespace) });
    try {
      await listener.waitFor("listening");
      const dial = `sh -c "timeout 10 bash -c ': </dev/tcp/${OUTSIDE_ADDRESS}/80' && echo open || true"`;
      const answers = await Promise.all(services.map((service) => this.exec(service, dial)));
      return services.filter((_, index) => answers[index].stdout === "open\n");
    } finally {
      await listener.stop();
    }
  }
}
