import constants from "../../../proto/constants.json" with { type: "json" };
import { pb } from "../../../proto/ts/server.ts";
import type {
  Client,
  ClientChange,
  ClientPage,
  ClientQuery,
  Grant,
  NewClient,
  Token,
} from "../../api/index.ts";
import { isAdmin, mayManage, requireRole } from "../auth/rights.ts";
import { filterInTurns, mapInTurns } from "../in-turns.ts";
import { notFound, quote, Refusal } from "../problem.ts";
import { unlessEmpty } from "../store/quarantined.ts";
import type { Store } from "../store/store.ts";
import type { Directory, Entry } from "./directory.ts";
import {
  type Addresses,
  checkAttributes,
  checkRole,
  newClient,
  newSecret,
  STATES,
  toClient,
  toGrant,
} from "./issue.ts";
import { ACTIVE, buryingSecret, REVOKED, type Records } from "./records.ts";
import type { Roles } from "./roles.ts";

const MOST_QUARANTINED_LISTED = 1000;

function managed(token: Token, name: string, record: pb.ClientRecord | undefined): pb.ClientRecord {
  if (!record || name === constants.consoleClient) throw notFound("client", name);
  requireRole(token, record.role);
  return record;
}

function firstAfter(sorted: readonly Entry[], name: string): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle] as Entry).name > name) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** What the REST API does with one client, on behalf of a token. */
export class Clients {
  constructor(
    private readonly store: Store,
    private readonly records: Records,
    private readonly directory: Directory,
    private readonly roles: Roles,
    private readonly addresses: Addresses,
  ) {}

  async list(token: Token, query: ClientQuery): Promise<ClientPage> {
    const { search = "", role, state, online, cursor = "", limit = 100 } = query;
    const words = search.toLowerCase().split(/\s+/).filter(Boolean).slice(0, 8);
    const onlineNames = online === undefined ? undefined : await this.directory.online();
    const entries = await this.directory.entries();
    const narrowed = words.length > 0 || role || state || onlineNames || !isAdmin(token);
    const isWanted = (entry: Entry): boolean =>
      (!role || entry.role === role) &&
      (!state || entry.state === STATES[state]) &&
      words.every((word) => entry.words.includes(word)) &&
      (!onlineNames || (entry.state === ACTIVE && onlineNames.has(entry.name)) === online) &&
      mayManage(token, entry.role);
    const matches = narrowed ? await filterInTurns(entries, isWanted) : entries;
    const start = firstAfter(matches, cursor);
    const page = matches.slice(start, start + limit);
    const records = await mapInTurns(
      page,
      async ({ name }) => (await this.records.inspect(name)).record ?? [],
    );
    return {
      items: await mapInTurns(records.flat(), (record) => this.#describe(record)),
      total: matches.length,
      cursor: page.at(-1) === matches.at(-1) ? undefined : page.at(-1)?.name,
      // Their roles are unknown, so no narrower token is known to manage them.
      quarantined: isAdmin(token)
        ? unlessEmpty(this.directory.quarantined().slice(0, MOST_QUARANTINED_LISTED))
        : undefined,
    };
  }

  async get(token: Token, name: string): Promise<Client> {
    return this.#describe(managed(token, name, (await this.records.read(name)).record));
  }

  async add(token: Token, wanted: NewClient): Promise<Grant> {
    const roleNames = await this.roles.names();
    const record = await this.records.update(wanted.name, (present) =>
      newClient(wanted, present, roleNames, token),
    );
    return toGrant(record, this.addresses);
  }

  async change(token: Token, name: string, { role, attributes }: ClientChange): Promise<Client> {
    const fields: pb.ClientRecord.$Properties = {};
    if (role !== undefined) fields.role = checkRole(role, await this.roles.names(), token);
    if (attributes) fields.attributes = checkAttributes(attributes);
    return this.#describe(await this.#edit(token, name, () => fields));
  }

  async invite(token: Token, name: string, inviteTtlMs?: number): Promise<Grant> {
    const roleNames = await this.roles.names();
    const record = await this.#edit(token, name, (present) => {
      checkRole(present.role, roleNames, token);
      return newSecret(present, { access: "invite", inviteTtlMs });
    });
    return toGrant(record, this.addresses);
  }

  async rotate(token: Token, name: string): Promise<Grant> {
    const record = await this.#edit(token, name, (present) => {
      if (present.state !== ACTIVE) {
        throw new Refusal(
          409,
          "not_active",
          `${quote(name)} is ${toClient(present).state}; invite it again instead`,
        );
      }
      if (!present.fixedSecret) return { rotationRequested: true };
      return { ...newSecret(present, { access: "credential" }), rotatedAtMs: Date.now() };
    });
    return record.fixedSecret ? toGrant(record, this.addresses) : { client: await this.#describe(record) };
  }

  async revoke(token: Token, name: string): Promise<Client> {
    const record = await this.#edit(token, name, (present) => ({
      state: REVOKED,
      secret: new Uint8Array(),
      rotationRequested: false,
      deadSecrets: buryingSecret(present, pb.Reason.REASON_REVOKED),
    }));
    return this.#describe(record);
  }

  async forget(token: Token, name: string): Promise<void> {
    const { sealed, record, quarantined } = await this.records.inspect(name);
    if (quarantined && (!isAdmin(token) || name === constants.consoleClient)) throw quarantined;
    // A quarantined client cannot be revoked first, since that rewrites its record.
    const removable = quarantined || managed(token, name, record).state === REVOKED;
    const swap = { name, from: sealed, to: undefined };
    if (!removable || (await this.records.swap(this.store.partitionOf(name), [swap])))
      throw new Refusal(409, "not_revoked", `revoke ${quote(name)} first`);
  }

  #edit(token: Token, name: string, edit: (record: pb.ClientRecord) => pb.ClientRecord.$Properties) {
    return this.records.update(name, (record) => edit(managed(token, name, record)));
  }

  async #describe(record: pb.ClientRecord): Promise<Client> {
    // A client whose presence is quarantined must still be listed, changed and revoked.
    const presence = await this.records.presenceOf(this.store.partitionOf(record.name)).inspect(record.name);
    return toClient(record, presence.value);
  }
}
