// The subcommands of `docker compose` that the docs and deploy/check use.
import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { Container } from "./containers.ts";
import { pairs, readFlags } from "./flags.ts";
import { pullImage } from "./images.ts";
import { removeNetwork } from "./networks.ts";
import { Project } from "./project.ts";
import { inMachine, refuse, run } from "./state.ts";

type Open = (chosen?: string[]) => Project;
type Subcommand = [known: string, act: (open: Open, flags, words: string[]) => unknown];

const namesIn = (project: Project, chosen: string[]): string[] =>
  project.ordered.filter((name) => chosen.length === 0 || chosen.includes(name));

function containersOf(open: Open, chosen: string[]): Container[] {
  const project = open(chosen);
  return namesIn(project, chosen).flatMap((name) => project.containers(name));
}

function running(open: Open, service: string, index = "1"): Container {
  const container = containersOf(open, [service]).find(({ labels }) => `${labels.number}` === index);
  if (!container?.isRunning) throw new Error(`service "${service}" is not running`);
  return container;
}

async function up(open: Open, flags, chosen: string[]): Promise<void> {
  if (!flags.detach) refuse("up without --detach");
  const project = open(chosen);
  for (const [name, count] of Object.entries(pairs(flags.scale)))
    project.services[name].scale = Number(count);
  const names = flags["no-deps"] ? namesIn(project, chosen) : project.ordered;
  project.getImages(names, { ...flags, pull: flags.pull?.[0] });
  await project.up(names, flags["force-recreate"] ? namesIn(project, chosen) : []);
  if (flags.wait) await project.wait(names);
}

async function runOnce(open: Open, flags, [name, ...command]: string[]): Promise<void> {
  if (!flags.rm) refuse("run without --rm");
  const project = open([name]);
  const dependencies = flags["no-deps"] ? [] : project.ordered.filter((other) => other !== name);
  project.getImages([...dependencies, name], flags);
  await project.up(dependencies);
  await project.awaitDependencies(name, dependencies);
  const container = project.create(name, process.pid, {
    environment: { ...project.services[name].environment, ...pairs(flags.env) },
    ...(command.length > 0 && { command }),
    ...(flags.entrypoint && { entrypoint: flags.entrypoint, command }),
  });
  container.announce();
  process.exitCode = await container.exec(container.mainCommand);
  await container.remove();
}

/** It leaves the containers of profiles that are off, and with them their networks and volumes. */
async function down(open: Open, flags): Promise<void> {
  const project = open();
  const doomed = project.ordered.flatMap((name) => project.containers(name)).reverse();
  if (flags["remove-orphans"])
    doomed.unshift(...project.everyContainer.filter(({ labels }) => labels.oneOff));
  for (const container of doomed) await container.remove(flags.timeout?.[0] === "0" ? "SIGKILL" : undefined);
  const left = Container.all().map(({ settings }) => settings);
  for (const { name } of Object.values(project.networks))
    if (!left.some(({ networks }) => name in networks)) removeNetwork(name);
  for (const { name } of flags.volumes ? Object.values(project.volumes) : []) {
    if (left.some(({ volumes }) => volumes.some(({ source }) => source === name))) continue;
    rmSync(inMachine("volumes", name), { recursive: true, force: true });
  }
}

const SUBCOMMANDS: Record<string, Subcommand> = {
  up: ["detach,d build no-build no-deps force-recreate wait wait-timeout= scale= pull=", up],
  run: ["rm no-tty,T no-deps build entrypoint= env=,e", runOnce],
  down: ["volumes,v remove-orphans timeout=,t", down],
  exec: [
    "no-tty,T index= env=,e",
    async (open, { index, env = [] }, [name, ...command]) => {
      const variables = env.map((pair) => `--env=${pair}`);
      process.exitCode = await running(open, name, index?.[0]).exec(command, "inherit", variables);
    },
  ],
  build: [
    "",
    (open, _flags, chosen) => {
      const project = open(chosen);
      for (const name of namesIn(project, chosen)) project.build(name);
    },
  ],
  pull: [
    "ignore-buildable",
    (open, flags, chosen) => {
      const project = open(chosen);
      for (const { image, build, pull_policy } of namesIn(project, chosen).map(
        (name) => project.services[name],
      ))
        if (image && pull_policy !== "never" && !(build && flags["ignore-buildable"])) pullImage(image);
    },
  ],
  stop: [
    "",
    async (open, _flags, chosen) => {
      for (const container of containersOf(open, chosen).reverse()) await container.stop();
    },
  ],
  start: [
    "",
    (open, _flags, chosen) => {
      const project = open(chosen);
      return project.start(project.ordered);
    },
  ],
  rm: [
    "stop,s force,f",
    async (open, { stop, force }, chosen) => {
      if (!stop || !force) refuse("rm without --stop and --force");
      for (const container of containersOf(open, chosen)) await container.remove();
    },
  ],
  kill: [
    "",
    async (open, _flags, chosen) => {
      for (const container of containersOf(open, chosen)) await container.stop("SIGKILL");
    },
  ],
  ps: [
    "services",
    (open, flags, chosen) => {
      const up = containersOf(open, chosen).filter(({ isRunning }) => isRunning);
      for (const line of new Set(up.map(({ name, labels }) => (flags.services ? labels.service : name))))
        console.log(line);
    },
  ],
  logs: [
    "tail= no-color",
    (open, { tail }, chosen) => {
      for (const { name, log } of containersOf(open, chosen))
        for (const line of log
          .trimEnd()
          .split("\n")
          .slice(-(tail?.[0] ?? 0)))
          console.log(`${name} | ${line}`);
    },
  ],
  port: ["", (open, _flags, [name, port]) => console.log(running(open, name).state.ports[port] ?? ":0")],
  cp: [
    "",
    (open, _flags, [from, to]) => {
      const [name, path] = from.split(":");
      run("cp", "-r", join(running(open, name).root, path), to);
    },
  ],
};

export async function compose(args: string[]): Promise<void> {
  const { given, words } = readFlags(args, "file=,f project-name=,p project-directory= env-file= profile=");
  const [name, ...rest] = words;
  if (name === "config" || name === "version") {
    process.exitCode = spawnSync("docker-compose", args, { stdio: "inherit" }).status;
    return;
  }
  const [known, act] = SUBCOMMANDS[name] ?? refuse(`compose ${name}`);
  const own = readFlags(rest, known);
  // Compose itself fails at a flag that it does not have, before it comes to --help.
  run("docker-compose", name, ...own.given, "--help");
  await act((chosen = []) => new Project(given, chosen), own.flags, own.words);
}
