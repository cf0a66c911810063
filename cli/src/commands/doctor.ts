import type { Command } from "commander";
import { type ConsoleSettings, connectConsole, consoleOptions } from "../console.ts";
import { type Finding, fail, ok, warn } from "../doctor/finding.ts";
import {
  checkDataFolder,
  checkFileLimit,
  checkOpenCl,
  checkOvercommit,
  checkToolchain,
} from "../doctor/machine.ts";
import { checkRedis } from "../doctor/redis.ts";
import { dataFolder } from "../local/data-folder.ts";
import { listenersOf, type UpSettings } from "../local/plan.ts";
import { portPlan, portProblem } from "../local/ports.ts";
import { checkRedisUrl, type RedisLogin } from "../local/redis.ts";
import { type Addresses, currentRun } from "../local/run-record.ts";
import { command } from "../options.ts";
import { counted, messageOf, print, printable } from "../output.ts";
import { checkedOptions } from "./up.ts";

type Settings = ConsoleSettings &
  Pick<UpSettings, "port" | "host" | "durability" | "redis" | "redisPasswordFile" | "redisCaFile">;
type Check = () => Finding[] | Promise<Finding[]>;

async function checkPorts(settings: Settings): Promise<Finding[]> {
  if (settings.port === 0) return [];
  const problem = await portProblem(
    listenersOf(portPlan(settings.port, { gateways: 1, workers: 1 }), settings),
  );
  return [problem ? fail(problem) : ok(`those from ${settings.port} on are free`)];
}

async function checkSystem(settings: Settings): Promise<Finding[]> {
  const { faults, workers, gateways } = await connectConsole(settings).call("GET /stats");
  const engines = [...new Set(workers.map(({ engine, device }) => `${engine} on ${device}`))].join(", ");
  if (faults.length === 0)
    return [ok(`${counted(gateways.length, "gateway")}, ${counted(workers.length, "worker")} (${engines})`)];
  return faults.map(({ severity, problem, remedy }) => (severity === "error" ? fail : warn)(problem, remedy));
}

function redisLogin(settings: Settings, local: Addresses | undefined): RedisLogin | undefined {
  if (settings.redis)
    return {
      url: checkRedisUrl("--redis", settings.redis),
      passwordFile: settings.redisPasswordFile,
      caFile: settings.redisCaFile,
    };
  const own = { passwordFile: dataFolder(settings.data).redisPassword };
  return local && { url: local.redis, ...(local.externalRedis ?? own) };
}

function runningHere(data: string): Addresses | undefined {
  try {
    return currentRun(dataFolder(data))?.addresses;
  } catch {
    // The check of the data folder says why.
    return undefined;
  }
}

async function doctor(settings: Settings): Promise<void> {
  const local = settings.console ? undefined : runningHere(settings.data);
  const redis = redisLogin(settings, local);
  const isRunning = Boolean(settings.console ?? local);
  const checks: Record<string, Check | false | undefined> = {
    toolchain: !settings.console && checkToolchain,
    OpenCL: !settings.console && checkOpenCl,
    "open files": checkFileLimit,
    data: !settings.console && (() => checkDataFolder(dataFolder(settings.data))),
    ports: !isRunning && (() => checkPorts(settings)),
    memory: checkOvercommit,
    Redis: redis && (() => checkRedis(redis, local?.durability ?? settings.durability)),
    system: isRunning && (() => checkSystem(settings)),
  };
  let failures = 0;
  for (const [name, check] of Object.entries(checks)) {
    if (!check) continue;
    for (const { level, text, remedy } of await Promise.resolve()
      .then(check)
      .catch((error) => [fail(messageOf(error))])) {
      const remedyLines = (remedy?.split("\n") ?? []).map((line) => `      ${printable(line)}`);
      await print([`${level.padEnd(6)}${name}: ${printable(text)}`, ...remedyLines]);
      if (level === "FAIL") failures++;
    }
  }
  if (failures > 0) throw new Error(`${counted(failures, "check")} failed; see above for the remedy`);
}

export function addDoctor(program: Command): void {
  command(
    program,
    "doctor",
    "name what is wrong with this machine, its Redis or a running system, and the remedy",
    ["edgeseal doctor", "edgeseal doctor --redis redis://127.0.0.1:6379"],
    [...checkedOptions(), ...consoleOptions()],
  ).action(doctor);
}
