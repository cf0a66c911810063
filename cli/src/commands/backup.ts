import type { Command, Option } from "commander";
import { setting, wholeNumber } from "../../../lib/service/settings.ts";
import { DEFAULT_REDIS_MIB } from "../local/redis.ts";
import { command, dataOption } from "../options.ts";

// Loaded late, since Redis's client and the schemas would slow every other command's start.
const actions = () => import("../backup/actions.ts");

function storeOptions(): Option[] {
  return [
    dataOption(),
    setting("--master-key-file <path>", "the system's master key, if it is not in that folder"),
    setting("--redis <url>", "use this Redis, or its cluster, instead of the local system's"),
    setting("--redis-password-file <path>", "its password, kept out of the URL"),
    setting("--redis-ca-file <path>", "for rediss:, an authority to trust instead of the system's"),
    setting("--redis-mib <size>", "memory limit of a stopped local system's Redis")
      .argParser(wholeNumber(8))
      .default(DEFAULT_REDIS_MIB),
  ];
}

export function addBackup(program: Command): void {
  command(
    program,
    "backup <file>",
    "copy a system, running or not, into one sealed file; - is standard output",
    ["edgeseal backup monday.backup", "docker compose exec -T console edgeseal backup - >monday.backup"],
    storeOptions(),
  ).action(async (file, settings) => (await actions()).backUp(file, settings));

  command(
    program,
    "restore <file>",
    "put a backup into a stopped system, and void its invites; - is standard input",
    [
      "edgeseal restore monday.backup --replace",
      "edgeseal restore monday.backup --data new --master-key-file master.key",
    ],
    [setting("--replace", "erase the system that is there"), ...storeOptions()],
  ).action(async (file, settings) => (await actions()).restore(file, settings));
}
