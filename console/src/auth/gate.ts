import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { pb } from "../../../proto/ts/server.ts";
import { type Vault, VaultError } from "../../../proto/ts/vault.ts";
import type { Token } from "../../api/index.ts";
import { forbidden, Refusal } from "../problem.ts";
import type { Logins } from "./logins.ts";
import { type Holder, hashOf, type Tokens } from "./tokens.ts";

const SESSION_SECONDS = 7 * 86_400;
const SESSION_PLACE = ["cookie", "session"] as const;
const FAILURES = { max: 10, timeWindow: 60_000 };

/** Finds out who is calling, by bearer token or by the login cookie. */
export class Gate {
  readonly #failures;
  // Tokens that have worked go on working when a neighbour behind the same proxy has used up the attempts.
  readonly #proven = new Set<string>();

  constructor(
    app: FastifyInstance,
    private readonly tokens: Tokens,
    private readonly vault: Vault,
    private readonly https: boolean,
    private readonly logins: Logins,
  ) {
    this.#failures = app.createRateLimit(FAILURES);
  }

  // Cookies ignore ports, so two systems on one host need different names.
  get #cookieName(): string {
    return `edgeseal_${this.vault.ring.current.derive("edgeseal v1 cookie name", 4).toString("hex")}`;
  }

  async identify(request: FastifyRequest, reply: FastifyReply): Promise<Holder> {
    const bearer = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1];
    if (bearer) return this.#check(request, reply, bearer);
    const holder = await this.#fromCookie(request.cookies[this.#cookieName]);
    if (!holder)
      throw new Refusal(401, "unauthorized", "send a token as `Authorization: Bearer TOKEN`, or log in");
    // SameSite counts other ports and sibling hosts as the same site. No other origin can send this header.
    if (!["GET", "HEAD"].includes(request.method) && !request.headers["x-edgeseal"]) {
      throw forbidden("a change made with the login cookie needs the header `X-Edgeseal: 1`");
    }
    return holder;
  }

  async logIn(request: FastifyRequest, reply: FastifyReply, secret: string): Promise<Token> {
    const { token, hash } = await this.#check(request, reply, secret.trim());
    const session = { token: token.name, tokenHash: hash, expiresAtMs: Date.now() + SESSION_SECONDS * 1000 };
    const sealed = this.vault.seal(SESSION_PLACE, pb.BrowserSession.encode(session).finish());
    this.#setCookie(request, reply, sealed.toString("base64url"), SESSION_SECONDS);
    await this.logins.accepted(token.name, request.ip);
    return token;
  }

  logOut(request: FastifyRequest, reply: FastifyReply): void {
    this.#setCookie(request, reply, "", 0);
  }

  // With no Path, the browser confines the cookie to the API's folder, wherever a proxy has put that.
  #setCookie(request: FastifyRequest, reply: FastifyReply, value: string, maxAge: number): void {
    const secure = this.https || request.protocol === "https";
    reply.setCookie(this.#cookieName, value, { httpOnly: true, sameSite: "strict", secure, maxAge });
  }

  async #check(request: FastifyRequest, reply: FastifyReply, secret: string): Promise<Holder> {
    const fingerprint = hashOf(secret).toString("base64");
    if (!this.#proven.has(fingerprint)) {
      const limit = await this.#failures(request, { increment: false });
      if (!limit.isAllowed && limit.remaining <= 0) {
        this.logins.throttled();
        reply.header("retry-after", limit.ttlInSeconds);
        throw new Refusal(
          429,
          "too_many_attempts",
          `too many wrong tokens; try again in ${limit.ttlInSeconds} seconds`,
        );
      }
    }
    const holder = await this.tokens.bySecret(secret);
    if (holder) {
      this.#proven.add(fingerprint);
      return holder;
    }
    this.#proven.delete(fingerprint);
    await this.#failures(request);
    await this.logins.refused(request.ip);
    throw new Refusal(401, "unauthorized", "this token is wrong, revoked or expired");
  }

  async #fromCookie(cookie: string | undefined): Promise<Holder | undefined> {
    if (!cookie) return undefined;
    try {
      const session = pb.BrowserSession.decode(
        this.vault.open(SESSION_PLACE, Buffer.from(cookie, "base64url")),
      );
      return session.expiresAtMs > Date.now()
        ? await this.tokens.byHash(session.token, session.tokenHash)
        : undefined;
    } catch (error) {
      if (error instanceof VaultError) return undefined;
      throw error;
    }
  }
}
