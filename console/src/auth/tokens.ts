import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { SealedHash } from "../../../lib/store/sealed-hash.ts";
import { consoleKeys } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";
import type { IssuedToken, NewToken, Scope, Token } from "../../api/index.ts";
import { isoTime } from "../../api/message-json.ts";
import { checkName, invalid, notFound, quote, Refusal } from "../problem.ts";
import { AuditedHash } from "../store/audited.ts";
import type { Store } from "../store/store.ts";
import { EVERY_TOPIC, grantsOf } from "./grants.ts";
import { isConfined } from "./rights.ts";
import { VEIL_KEY_BYTES } from "./veil.ts";

const ADMIN = "admin";
const SHORTEST_ADMIN_TOKEN = 32;
const TOKEN_SHAPE = /^es1_(.{1,64})_[0-9a-f]{64}$/;
/** Goes before each stored scope of a confined token. A console too old to know `where` then grants it nothing. */
const CONFINED = "confined:";

/** A token that has been checked. */
export interface Holder {
  token: Token;
  hash: Buffer;
  /** Only a confined token has one. */
  cursorKey?: Uint8Array;
}

export function hashOf(secret: string): Buffer {
  return createHash("sha256").update(secret).digest();
}

function toToken(name: string, stored: pb.ApiToken): Token {
  const { scopes, roles, publish, read, where, createdAtMs, expiresAtMs } = stored;
  return {
    name,
    scopes: scopes.map((scope) => scope.replace(CONFINED, "") as Scope),
    roles,
    publish,
    read,
    where: isConfined(stored) ? { ...where } : undefined,
    createdAt: createdAtMs ? isoTime(createdAtMs) : undefined,
    expiresAt: expiresAtMs ? isoTime(expiresAtMs) : undefined,
  };
}

/** What the audit trail says of a token. */
function audited(stored: pb.ApiToken): object {
  const { scopes, roles, publish, read, where, expiresAt } = toToken("", stored);
  const lists = Object.entries({ scopes, roles, publish, read }).filter(([, list]) => list.length > 0);
  return { ...Object.fromEntries(lists), where, expiresAt };
}

export class Tokens {
  readonly #stored;
  readonly #audited;
  // Kept out of Redis, so that the operator can log in to see why Redis is down.
  readonly #admin: pb.ApiToken;

  constructor(store: Store, adminToken: string) {
    if (adminToken.length < SHORTEST_ADMIN_TOKEN) {
      throw new Error(`the admin token must be at least ${SHORTEST_ADMIN_TOKEN} random characters`);
    }
    this.#stored = new SealedHash(store, consoleKeys.tokens, pb.ApiToken);
    this.#audited = new AuditedHash(store, this.#stored, audited);
    this.#admin = new pb.ApiToken({ hash: hashOf(adminToken), scopes: [ADMIN], ...EVERY_TOPIC });
  }

  async bySecret(secret: string): Promise<Holder | undefined> {
    const hash = hashOf(secret);
    const name = TOKEN_SHAPE.exec(secret)?.[1];
    return (await this.byHash(ADMIN, hash)) ?? (name ? this.byHash(name, hash) : undefined);
  }

  async byHash(name: string, hash: Uint8Array): Promise<Holder | undefined> {
    // The caller is a stranger so far, and is not told that a token of this name is quarantined.
    const stored = name === ADMIN ? this.#admin : (await this.#stored.inspect(name)).value;
    if (!stored || !timingSafeEqual(stored.hash, hash)) return undefined;
    if (stored.expiresAtMs && stored.expiresAtMs <= Date.now()) return undefined;
    const cursorKey = isConfined(stored) ? stored.cursorKey : undefined;
    return { token: toToken(name, stored), hash: Buffer.from(hash), cursorKey };
  }

  async list(): Promise<Token[]> {
    return [toToken(ADMIN, this.#admin), ...(await this.#stored.all()).map((entry) => toToken(...entry))];
  }

  /** As of the last listing. */
  quarantined(): string[] {
    return this.#stored.quarantined();
  }

  async create(actor: string, wanted: NewToken): Promise<IssuedToken> {
    const { name, scopes, ttlMs } = wanted;
    checkName("a token's name", name);
    const grants = grantsOf(wanted);
    const token = `es1_${name}_${randomBytes(32).toString("hex")}`;
    const stored = new pb.ApiToken({
      ...grants,
      hash: hashOf(token),
      scopes: isConfined(grants) ? scopes.map((scope) => CONFINED + scope) : scopes,
      cursorKey: isConfined(grants) ? randomBytes(VEIL_KEY_BYTES) : undefined,
      createdAtMs: Date.now(),
      expiresAtMs: ttlMs && Date.now() + ttlMs,
    });
    if (name === ADMIN || !(await this.#audited.add({ actor, action: "token.add" }, name, stored))) {
      throw new Refusal(
        409,
        "exists",
        `a token named ${quote(name)} exists; revoke it or choose another name`,
      );
    }
    return { ...toToken(name, stored), token };
  }

  async revoke(actor: string, name: string): Promise<void> {
    if (name === ADMIN)
      throw invalid("the admin token lives in a file: replace that, and restart the console");
    if (!(await this.#audited.remove({ actor, action: "token.revoke" }, name))) throw notFound("token", name);
  }
}
