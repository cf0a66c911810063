import { createHash } from "node:crypto";
import { readSecretFile } from "../../../lib/service/settings.ts";
import { gatewayAcl } from "../../../proto/ts/redis.ts";

// `default` is the worker's and the console's: Redis 7.0 replays its append-only file with that user's rights.
const RULES = {
  default: "~* &* +@all",
  gateway: gatewayAcl,
  reader: "~* +@read +@connection -@admin +info +config|get",
};

/** The text of Redis's ACL file, from each user's password file. It holds only hashes. */
export function aclFile(passwordFiles: Partial<Record<keyof typeof RULES, string>>): string {
  return Object.entries(passwordFiles)
    .map(([user, path]) => {
      const hash = createHash("sha256").update(readSecretFile(path, "a Redis password")).digest("hex");
      return `user ${user} on #${hash} ${RULES[user as keyof typeof RULES]}\n`;
    })
    .join("");
}
