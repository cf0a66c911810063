// Checks that a sink's dead letters are the messages that the webhook refuses, and no others.
import type { Api, DeadLetter } from "../../../console/api/index.ts";
import { type Promises, Witness } from "../checker.ts";
import { sight } from "../payload.ts";
import { persist } from "../persist.ts";
import { isUnwelcome } from "./webhook.ts";

export interface LetterDamage {
  /** Refused by the webhook, and not among the dead letters. */
  lost: number;
  altered: number;
  /** Set aside though the webhook takes it. */
  undeserved: number;
}

/** Well under a sink's limit, at which a blocking sink stops. Until then, the letters must outlast the faults. */
const DROP_AT = 25;

export class LetterReader {
  readonly witness = new Witness();
  #undeserved = 0;

  constructor(
    private readonly api: Api,
    private readonly name: string,
  ) {}

  /** Notes the letters and drops them, once there are many. */
  async makeRoom(): Promise<void> {
    const { api, name } = this;
    if ((await this.#page(1)).total < DROP_AT) return;
    const ids = await this.#note();
    await persist(() => api.call("POST /sinks/:name/dead-letters/drop", { name, body: { ids } }));
  }

  async damage(promises: Promises, senders: string[]): Promise<LetterDamage> {
    await this.#note();
    const { lost, altered } = this.witness.damage(promises, senders, isUnwelcome);
    return { lost, altered, undeserved: this.#undeserved };
  }

  /** Gives their ids. */
  async #note(): Promise<string[]> {
    const letters: DeadLetter[] = [];
    let cursor: string | undefined;
    do {
      const page = await this.#page(1000, cursor);
      letters.push(...page.items);
      cursor = page.cursor;
    } while (cursor);
    for (const { message } of letters) {
      const sighting = sight(message?.from ?? "", message?.topic ?? "", message?.text ?? "");
      this.witness.see(sighting);
      if (!isUnwelcome(sighting)) this.#undeserved++;
    }
    return letters.map(({ id }) => id);
  }

  #page(limit: number, cursor?: string) {
    const { api, name } = this;
    return persist(() => api.call("GET /sinks/:name/dead-letters", { name, query: { limit, cursor } }));
  }
}
