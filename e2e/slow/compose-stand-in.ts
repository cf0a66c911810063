// Does what `docker compose up` would, from Compose's own reading of the file: each service's image, command,
// user, variables and volumes, in a network namespace of its own, started once its dependencies are healthy.
// Memory limits, restart policies and the read-only flag are not applied.
import { execFileSync, spawn } from "node:child_process";
import { chmodSync, existsSync, mkdtempSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Running, until } from "../support/system.ts";
import { BUILDAH_ENV, buildah, stopCommand } from "./buildah.ts";

export const imageOf = (target: string): string => `localhost/edgeseal-${target}`;

const ip = (line: string): Buffer => execFileSync("ip", line.split(" "));

class Container {
  main!: Running;
  /** The image's files, with whatever was written outside the volumes. */
  root = "";
  image;
  id = "";
  #flags: string[] = [];

  constructor(
    readonly name: string,
    readonly service,
    readonly namespace: string,
    readonly address: string,
  ) {}

  async create(dir: string, peers: Container[], env: Record<string, string>): Promise<void> {
    const { build, environment = {}, env_file, volumes = [], tmpfs } = this.service;
    this.id = await buildah("from", "--pull-never", imageOf(build.target));
    this.root = await buildah("mount", this.id);
    this.image = JSON.parse(await buildah("inspect", this.id)).Docker.config;

    // In place of Docker's DNS.
    writeFileSync(
      join(this.root, "etc/hosts"),
      `127.0.0.1 localhost\n${peers.map((peer) => `${peer.address} ${peer.name}\n`).join("")}`,
    );
    const mounts: string[] = [];
    for (const target of tmpfs) {
      const scratch = mkdtempSync(join(dir, "tmpfs-"));
      chmodSync(scratch, 0o1777);
      mounts.push(`${scratch}:${target}`);
    }
    for (const { source, target, read_only } of volumes) {
      // A new volume starts as a copy of the folder that it is mounted on.
      if (!existsSync(join(dir, source))) execFileSync("cp", ["-a", this.root + target, join(dir, source)]);
      mounts.push(`${join(dir, source)}:${target}${read_only ? ":ro" : ""}`);
    }
    this.#flags = [
      "--no-hosts",
      ...Object.entries({ ...(env_file && env), ...environment }).map((pair) => `--env=${pair.join("=")}`),
      ...mounts.map((mount) => `--volume=${mount}`),
      ...this.service.cap_drop.map((name) => `--cap-drop=${name}`),
    ];
  }

  spawn(command: string[], input = ""): Running {
    const args = [`--net=/run/netns/${this.namespace}`, "buildah", "run", ...this.#flags, this.id, "--"];
    const child = spawn("nsenter", [...args, ...command], {
      env: { PATH: process.env.PATH, ...BUILDAH_ENV },
    });
    child.stdin.end(input);
    return new Running(child);
  }

  /** As `docker compose exec`. It throws unless the command succeeds. */
  async exec(line: string, input?: string): Promise<Running> {
    const result = await this.spawn(["sh", "-c", line], input).exited;
    if (result.status !== 0)
      throw new Error(`${line} failed in ${this.name}:\n${result.stdout}${result.stderr}`);
    return result;
  }

  async reach(condition: string): Promise<void> {
    const output = () => `${this.name}:\n${this.main.stdout}${this.main.stderr}`;
    if (condition === "service_completed_successfully") {
      if ((await this.main.exited).status !== 0) throw new Error(output());
      return;
    }
    const isHealthy = async () => {
      await sleep(this.image.Healthcheck.Interval / 1e6);
      if (this.main.status !== undefined) throw new Error(output());
      return (await this.spawn(this.image.Healthcheck.Test.slice(1)).exited).status === 0;
    };
    await until(isHealthy, output, 600_000);
  }
}

export class ComposeStandIn {
  readonly containers: Container[] = [];
  /** Has the bridge, and stands for the machine that Docker runs on. */
  readonly hostNamespace: string;
  readonly #dir: string;

  /** The volumes are folders in `dir`, and outlast `down()`. */
  constructor(dir: string) {
    this.#dir = dir;
    this.hostNamespace = basename(dir);
  }

  named(name: string): Container[] {
    return this.containers.filter((container) => container.name === name);
  }

  /** `env` stands for .env. */
  async up({ services }, replicas: Record<string, number>, env: Record<string, string>): Promise<void> {
    const host = this.hostNamespace;
    ip(`netns add ${host}`);
    for (const line of ["link add br0 up type bridge", "addr add 10.0.0.1/24 dev br0", "link set lo up"])
      ip(`-n ${host} ${line}`);
    for (const [name, service] of Object.entries(services)) {
      for (let left = service.build ? (replicas[name] ?? 1) : 0; left > 0; left--)
        this.#plugIn(name, service);
    }
    for (const container of this.containers) {
      const networks = Object.keys(container.service.networks ?? {});
      const peers = this.containers.filter(({ service }) =>
        networks.some((name) => name in (service.networks ?? {})),
      );
      await container.create(this.#dir, peers, env);
    }
    const starts = new Map<Container, Promise<void>>();
    const start = (container: Container): Promise<void> => {
      if (!starts.has(container)) starts.set(container, this.#start(container, start));
      return starts.get(container);
    };
    await Promise.all(this.containers.map(start));
  }

  #plugIn(name: string, service): void {
    const [host, number] = [this.hostNamespace, this.containers.length + 2];
    const container = new Container(name, service, `${host}-${number}`, `10.0.0.${number}`);
    ip(`netns add ${container.namespace}`);
    this.containers.push(container);
    ip(
      `-n ${host} link add veth${number} master br0 up type veth peer name eth0 netns ${container.namespace}`,
    );
    for (const line of [`addr add ${container.address}/24 dev eth0`, "link set eth0 up", "link set lo up"])
      ip(`-n ${container.namespace} ${line}`);
  }

  async #start(container: Container, start: (container: Container) => Promise<void>): Promise<void> {
    const { depends_on = {}, entrypoint, command, healthcheck, restart } = container.service;
    for (const name of Object.keys(depends_on)) await Promise.all(this.named(name).map(start));
    container.main = container.spawn([
      ...(entrypoint ?? container.image.Entrypoint ?? []),
      ...(command ?? container.image.Cmd ?? []),
    ]);
    if (restart === "no") await container.reach("service_completed_successfully");
    else if (!healthcheck?.disable) await container.reach("service_healthy");
  }

  /** The published ports, as Chromium's --host-resolver-rules. */
  get portRules(): string {
    return this.containers
      .flatMap(({ service, address }) =>
        (service.ports ?? []).map(
          ({ published, target }) => `MAP *localhost:${published} ${address}:${target}`,
        ),
      )
      .join(",");
  }

  /** Sends each service SIGTERM, dependants first, and returns how each ended. */
  async down(): Promise<[name: string, status: number | null | undefined][]> {
    const depth = (name: string): number =>
      Math.max(
        0,
        ...Object.keys(this.named(name)[0].service.depends_on ?? {}).map((other) => 1 + depth(other)),
      );
    const ordered = this.containers.toSorted((a, b) => depth(b.name) - depth(a.name));
    for (const container of ordered) {
      if (container.main) await stopCommand(container.main);
      if (container.id) await buildah("rm", container.id);
      ip(`netns delete ${container.namespace}`);
    }
    if (this.containers.splice(0).length > 0) ip(`netns delete ${this.hostNamespace}`);
    return ordered.map(({ name, main }) => [name, main?.status]);
  }
}
