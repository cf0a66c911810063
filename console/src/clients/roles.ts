import { SealedHash } from "../../../lib/store/sealed-hash.ts";
import builtInRoles from "../../../proto/roles.json" with { type: "json" };
import { keyOf, keys } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";
import type { Role, RoleFilters } from "../../api/index.ts";
import { checkFilter, checkName, invalid, notFound, quote, Refusal } from "../problem.ts";
import type { Store } from "../store/store.ts";
import type { Directory } from "./directory.ts";

function checkRoleFilter(filter: string): void {
  checkFilter(filter);
  for (const level of filter.split("/")) {
    if (!/[{}]/.test(level)) continue;
    if (!/^\{[^{}]+\}$/.test(level))
      throw invalid(`in ${quote(filter)}, a placeholder such as {client} must be a whole level`);
    checkName("a placeholder", level.slice(1, -1));
  }
}

function refuseBuiltIn(name: string): void {
  if (builtInRoles.some((role) => role.name === name)) {
    throw new Refusal(409, "built_in", `the role ${quote(name)} is built in; add one under another name`);
  }
}

export class Roles {
  readonly #stored;

  constructor(
    private readonly store: Store,
    private readonly directory: Directory,
  ) {
    this.#stored = new SealedHash(store, keys.roles, pb.Role);
  }

  /** A quarantined role still exists. */
  async names(): Promise<string[]> {
    return [...(await this.#all()).map(({ name }) => name), ...this.quarantined()];
  }

  /** As of the last listing. */
  quarantined(): string[] {
    return this.#stored.quarantined();
  }

  async list(): Promise<Role[]> {
    const counts = await this.directory.countByRole();
    return (await this.#all()).map((role) => ({ ...role, clients: counts.get(role.name) ?? 0 }));
  }

  async put(name: string, { publish, subscribe }: RoleFilters): Promise<Role> {
    checkName("a role's name", name);
    refuseBuiltIn(name);
    for (const filter of [...publish, ...subscribe]) checkRoleFilter(filter);
    const reserved = publish.find((filter) => filter.startsWith("$"));
    if (reserved)
      throw invalid(`no client may publish to ${quote(reserved)}: topics under $ are the system's`);
    const { sealed, value } = await this.#stored.inspect(name);
    await this.#stored.put(name, { name, publish, subscribe });
    if (sealed && !value) this.store.log.warn(`the quarantined role ${name} was set anew`);
    await this.announce();
    return { name, publish, subscribe, builtIn: false, clients: await this.#holders(name) };
  }

  async remove(name: string): Promise<void> {
    refuseBuiltIn(name);
    const holders = await this.#holders(name);
    if (holders > 0) {
      throw new Refusal(
        409,
        "in_use",
        `the role ${quote(name)} still has clients (${holders}); change or revoke them first`,
      );
    }
    const [unknown] = this.directory.quarantined();
    if (unknown !== undefined && (await this.names()).includes(name)) {
      throw new Refusal(
        409,
        "in_use",
        `the quarantined client ${quote(unknown)} may have the role ${quote(name)}; put its record back, or remove it first`,
      );
    }
    if (!(await this.#stored.delete(name))) throw notFound("role", name);
    await this.announce();
  }

  /**
   * Tells every partition's owner to read the roles again. The change must be on the replicas by then:
   * if a failover took it back later, no hint would tell the workers.
   */
  async announce(): Promise<void> {
    const hint = Buffer.from(pb.Change.encode({ roles: true }).finish());
    const streams = this.store.partitions.map((partition) => keyOf(keys.changes, partition));
    await Promise.all(
      streams.map((key) => this.store.write(key, (redis) => redis.xadd(key, "*", keys.entryField, hint))),
    );
  }

  async #holders(name: string): Promise<number> {
    return (await this.directory.countByRole()).get(name) ?? 0;
  }

  async #all(): Promise<Omit<Role, "clients">[]> {
    const stored = await this.#stored.all();
    return [
      ...builtInRoles.map((role) => ({ ...role, builtIn: true })),
      ...stored.map(([name, { publish, subscribe }]) => ({ name, publish, subscribe, builtIn: false })),
    ];
  }
}
