// The ways in which a client is handed a secret: an invite link, a credential file and a group link.
import constants from "../constants.json" with { type: "json" };

const VERSION = 1;
/** An SDK that knows no groups then says so, and does not take the link for an invite. */
const GROUP_VERSION = 2;

export interface Access {
  kind: "invite" | "credential" | "group link";
  /** A ws: or wss: URL. */
  gateway: string;
  /** The client's, or in a group link the group's. */
  name: string;
  suite: string;
  secret: Uint8Array;
  /** Only in a group link: the X25519 key by which a device knows the worker. */
  publicKey?: Uint8Array;
}

/** What a credential file holds, as JSON. */
export interface Credential {
  version: number;
  gateway: string;
  name: string;
  suite: string;
  secret: string;
}

function toBase64Url(bytes: Uint8Array): string {
  const base64 = btoa(String.fromCharCode(...bytes));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

function toCredential({ gateway, name, suite, secret }: Omit<Access, "kind">): Credential {
  return { version: VERSION, gateway, name, suite, secret: toBase64Url(secret) };
}

export function formatCredential(access: Omit<Access, "kind">): string {
  return `${JSON.stringify(toCredential(access), null, 2)}\n`;
}

/** Everything is in the fragment, which a browser does not send to the page's server. */
export function formatInvite(pageUrl: string, access: Omit<Access, "kind">): string {
  const { gateway, name, suite, secret } = toCredential(access);
  return `${pageUrl}#${new URLSearchParams({ v: String(VERSION), g: gateway, n: name, s: suite, k: secret })}`;
}

export function formatGroupLink(pageUrl: string, access: Required<Omit<Access, "kind">>): string {
  const { gateway: g, name: j, suite: s, secret: k } = toCredential(access);
  const fields = { v: String(GROUP_VERSION), g, j, s, k, p: toBase64Url(access.publicKey) };
  return `${pageUrl}#${new URLSearchParams(fields)}`;
}

type Fields = Partial<Record<keyof Credential | "public key", unknown>>;

function check(kind: Access["kind"], fields: Fields): Access {
  const fail = (cause: string): never => {
    throw new Error(`this ${kind} ${cause}; ask for a new one`);
  };
  const text = (field: keyof Fields): string => {
    const value = fields[field];
    return typeof value === "string" && value !== "" ? value : fail(`has no ${field}`);
  };
  const key = (field: "secret" | "public key"): Uint8Array => {
    if (!/^[\w-]{43}$/.test(text(field))) fail(`has a ${field} that is cut short or damaged`);
    const binary = atob(text(field).replaceAll("-", "+").replaceAll("_", "/"));
    return Uint8Array.from(binary, (char) => char.charCodeAt(0));
  };
  const isGroup = kind === "group link";
  if (fields.version === undefined || fields.version === null) fail("has no version");
  if (!isGroup && Number(fields.version) !== VERSION) fail("is of a version that this program cannot read");
  const [gateway, name, suite] = [text("gateway"), text("name"), text("suite")];
  if (!/^wss?:\/\/[^\s/]/.test(gateway)) fail("names a gateway that is not a ws: or wss: URL");
  if (!/^[!-~]+$/.test(name) || name.length > (isGroup ? constants.groupNameBytes : constants.nameBytes))
    fail("has a damaged name");
  const access = { kind, gateway, name, suite, secret: key("secret") };
  return isGroup ? { ...access, publicKey: key("public key") } : access;
}

/** Reads a link (or its fragment), or a credential (as text or parsed). Errors never quote the input. */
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
  const [version, gateway, name, group, suite, secret, publicKey] = [..."vgnjskp"].map((key) =>
    fragment.get(key),
  );
  const fields = { version, gateway, suite, secret, "public key": publicKey };
  return Number(version) === GROUP_VERSION && !name
    ? check("group link", { ...fields, name: group })
    : check("invite", { ...fields, name });
}
