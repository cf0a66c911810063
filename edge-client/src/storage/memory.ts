import type { Storage, StoredSecret } from "./store.ts";

const nothing = async (): Promise<void> => {};

/** The outbox is in memory anyway, so only secrets need a place. */
export const memoryStorage: Storage = {
  secrets: async () => [],
  reserve: async ({ name }) => name,
  async open() {
    const secrets = new Map<string, StoredSecret>();
    return {
      durable: false,
      secrets: async () => [...secrets.values()],
      putSecret: async (secret) => void secrets.set(secret.id, secret),
      deleteSecret: async (id) => void secrets.delete(id),
      append: nothing,
      release: nothing,
      adopt: async () => [],
      close: nothing,
    };
  },
};
