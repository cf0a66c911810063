import { readFileSync } from "node:fs";
import { InvalidArgumentError, Option } from "commander";

/** A flag that can also be given as a variable: `--ops-port` is `EDGESEAL_OPS_PORT`. */
export function setting(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.env(`EDGESEAL_${option.name().toUpperCase().replaceAll("-", "_")}`);
}

export function wholeNumber(lowest: number, highest = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const value = /^\d+$/.test(text.trim()) ? Number(text) : Number.NaN;
    if (value >= lowest && value <= highest) return value;
    const range =
      highest === Number.MAX_SAFE_INTEGER ? `of at least ${lowest}` : `from ${lowest} to ${highest}`;
    throw new InvalidArgumentError(`Give a whole number ${range}.`);
  };
}

export const portNumber = wholeNumber(0, 65535);

export function readSecretFile(path: string, what: string): string {
  try {
    return readFileSync(path, "utf8").trim();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new Error(`cannot read ${what} from ${path} as uid ${process.getuid?.()} (${code})`);
  }
}

export interface ServiceSettings {
  redis: string;
  redisPasswordFile?: string;
  redisCaFile?: string;
  opsHost: string;
  opsPort: number;
  logLevel: string;
}

/** The settings that every service has. */
export function serviceSettings(defaultOpsPort: number): Option[] {
  return [
    setting(
      "--redis <url>",
      "redis[s]://[USER[:PASSWORD]@]HOST[:PORT], of a server or any node of a cluster",
    ).default("redis://127.0.0.1:6379"),
    setting("--redis-password-file <path>", "keeps the password out of the URL"),
    setting("--redis-ca-file <path>", "for rediss:, an authority to trust instead of the system's"),
    setting("--ops-host <host>", "address of /healthz, /readyz and /metrics").default("127.0.0.1"),
    setting("--ops-port <port>", "their port").argParser(portNumber).default(defaultOpsPort),
    setting("--log-level <level>", "least level logged")
      .choices(["debug", "info", "warn", "error"])
      .default("info"),
  ];
}
