// What an invite or a group link asks of this browser, and what the browser already holds.
import { parseAccess } from "../../proto/ts/access.ts";
import { clientNameProblem, suggestClientName } from "../../proto/ts/names.ts";
import { storedFor } from "../src/group.ts";
import { keyFor } from "../src/link/keyring.ts";
import { openIndexedDb } from "../src/storage/indexeddb.ts";

export interface Invite {
  link: string;
  gateway: string;
  /** Set for a group link, with which the name is the device's to choose. */
  group?: string;
  /** Empty to have one generated. */
  name: string;
  /** Nobody is asked: the link is a kiosk's, or has enrolled this browser before. */
  unattended: boolean;
  /** The names that this browser has at other gateways. Under such a name, its unsent messages would go to this one. */
  elsewhere: Map<string, string>;
}

/** Throws if the link cannot be read. */
export async function readInvite(link: string): Promise<Invite> {
  const access = parseAccess(link);
  const { gateway } = access;
  const secrets = await openIndexedDb("default").then(
    (storage) => storage.secrets(),
    () => [],
  );
  const others = secrets.filter((stored) => stored.gateway !== gateway);
  const invite = { link, gateway, elsewhere: new Map(others.map((stored) => [stored.name, stored.gateway])) };
  if (access.kind !== "group link") return { ...invite, name: access.name, unattended: false };

  const fields = new URLSearchParams(link.slice(link.indexOf("#") + 1).trim());
  const name = fields.get("name") ?? "";
  const own = storedFor(secrets, keyFor(access), name || undefined);
  const isBack = Boolean(own?.admitted && own.gateway === gateway);
  // Any site can open a link in this browser, and must not move an enrolled device to a gateway of its own.
  const isKiosk = fields.has("auto") && !others.some(({ admitted }) => admitted);
  return { ...invite, group: access.name, name, unattended: isBack || isKiosk };
}

export function nameProblem(name: string): string | undefined {
  const problem = name && clientNameProblem(name);
  if (!problem) return undefined;
  const suggestion = suggestClientName(name);
  return `This cannot be a device's name: ${problem}.${suggestion ? ` "${suggestion}" would do.` : ""}`;
}
