// The two ways in which a client is handed its secret: an invite link and a credential file.
import constants from "../constants.json" with { type: "json" };

const VERSION = 1;

export interface Access {
  kind: "invite" | "credential";
  /** A ws: or wss: URL. */
  gateway: string;
  name: string;
  suite: string;
  secret: Uint8Array;
}

/** What a credential file holds, as JSON. */
export interface Credential {
  version: number;
  gateway: string;
  name: string;
  suite: string;
  secret: string;
}

function toCredential({ gateway, name, suite, secret }: Omit<Access, "kind">): Credential {
  const base64 = btoa(String.fromCharCode(...secret));
  const base64url = base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  return { version: VERSION, gateway, name, suite, secret: base64url };
}

export function formatCredential(access: Omit<Access, "kind">): string {
  return `${JSON.stringify(toCredential(access), null, 2)}\n`;
}

/** Everything is in the fragment, which a browser does not send to the page's server. */
export function formatInvite(pageUrl: string, access: Omit<Access, "kind">): string {
  const { gateway, name, suite, secret } = toCredential(access);
  return `${pageUrl}#${new URLSearchParams({ v: String(VERSION), g: gateway, n: name, s: suite, k: secret })}`;
}

function check(kind: Access["kind"], fields: Partial<Record<keyof Credential, unknown>>): Access {
  const fail = (cause: string): never => {
    throw new Error(`this ${kind} ${cause}; ask for a new one`);
  };
  const text = (field: keyof Credential): string => {
    const value = fields[field];
    return typeof value === "string" && value !== "" ? value : fail(`has no ${field}`);
  };
  if (fields.version === undefined || fields.version === null) fail("has no version");
  if (Number(fields.version) !== VERSION) fail("is of a version that this program cannot read");
  const [gateway, name, suite, secret] = [text("gateway"), text("name"), text("suite"), text("secret")];
  if (!/^wss?:\/\/[^\s/]/.test(gateway)) fail("names a gateway that is not a ws: or wss: URL");
  if (!/^[!-~]+$/.test(name) || name.length > constants.nameBytes) fail("has a damaged name");
  if (!/^[\w-]{43}$/.test(secret)) fail("has a secret that is cut short or damaged");
  const binary = atob(secret.replaceAll("-", "+").replaceAll("_", "/"));
  return { kind, gateway, name, suite, secret: Uint8Array.from(binary, (char) => char.charCodeAt(0)) };
}

/** Reads an invite link (or its fragment), or a credential (as text or parsed). Errors never quote the input. */
export function parseAccess(input: string | Credential): Access {
  if (typeof input !== "string") return check("credential", input ?? {});
  const text = input.trim();
  if (text.startsWith("{")) {
    let fields: Credential;
    try {
      fields = JSON.parse(text);
    } catch {
      throw new Error("this credential is not valid JSON; copy the whole file again");
    }
    return check("credential", fields);
  }
  if (!text.includes("#"))
    throw new Error("this is neither an invite link, with its # part, nor a credential");
  const fragment = new URLSearchParams(text.slice(text.indexOf("#") + 1));
  const [version, gateway, name, suite, secret] = ["v", "g", "n", "s", "k"].map((key) => fragment.get(key));
  return check("invite", { version, gateway, name, suite, secret });
}
