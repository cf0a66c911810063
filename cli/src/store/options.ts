import type { Option } from "commander";
import { setting, wholeNumber } from "../../../lib/service/settings.ts";
import { DEFAULT_REDIS_MIB } from "../local/redis.ts";
import { dataOption } from "../options.ts";

/** For the commands that work on Redis itself, with the master key. */
export function storeOptions(): Option[] {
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
