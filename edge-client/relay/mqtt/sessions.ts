// One client's MQTT sessions, by client id. Another client's ids are another's, so it can take over none of these.
import { LIMITS } from "../limits.ts";
import { CODE } from "./codes.ts";
import type { Owner } from "./owner.ts";
import { type SavedSession, Session } from "./session.ts";

export type { SavedSession };

export class Sessions {
  /** The one that connected longest ago is first. */
  readonly #byId = new Map<string, Session>();

  constructor(
    private readonly owner: Owner,
    saved: SavedSession[],
  ) {
    for (const each of saved) this.#add(each.clientId, each);
  }

  get anyConnected(): boolean {
    for (const { peer } of this.#byId.values()) if (peer) return true;
    return false;
  }

  get saved(): SavedSession[] {
    return [...this.#byId.values()].filter(({ isPersistent }) => isPersistent).map(({ saved }) => saved);
  }

  /** Takes the id over from any connection that has it. Gives nothing if there is no room for another session. */
  claim(clientId: string, cleanStart: boolean): { session: Session; present: boolean } | undefined {
    this.#byId.get(clientId)?.peer?.close(CODE.takenOver);
    if (cleanStart) this.#byId.get(clientId)?.end();
    const session = this.#byId.get(clientId);
    if (session) {
      this.#byId.delete(clientId);
      this.#byId.set(clientId, session);
      return { session, present: true };
    }
    // A device that makes up a new id at each start leaves sessions behind that nobody will ask for.
    if (this.#byId.size >= LIMITS.sessions) [...this.#byId.values()].find(({ peer }) => !peer)?.end();
    return this.#byId.size < LIMITS.sessions ? { session: this.#add(clientId), present: false } : undefined;
  }

  offerRoom(): void {
    for (const { peer } of this.#byId.values()) peer?.offerRoom();
  }

  /** Disconnects every sensor. Their wills could not be published. */
  bar(): void {
    for (const session of this.#byId.values()) session.will = undefined;
    for (const { peer } of [...this.#byId.values()]) peer?.close(CODE.notAuthorized);
  }

  /** No relay will be there to wait out the wills' delays. */
  stop(): void {
    for (const session of this.#byId.values()) session.publishWill();
  }

  #add(clientId: string, saved?: SavedSession): Session {
    const host = {
      isHeldElsewhere: (filter: string) =>
        [...this.#byId.values()].some((other) => other !== session && other.subscriptions.holds(filter)),
      onEnd: () => void this.#byId.delete(clientId),
    };
    const session: Session = new Session(clientId, this.owner, host, saved);
    this.#byId.set(clientId, session);
    return session;
  }
}
