// Connects as the console's own client, whose secret follows from the master key and so changes with it.
import type { Client } from "../../../edge-client/src/api.ts";
import { connectOn } from "../../../edge-client/src/connect.ts";
import { keyFor } from "../../../edge-client/src/link/keyring.ts";
import { nodePlatform } from "../../../edge-client/src/node-platform.ts";
import { memoryStorage } from "../../../edge-client/src/storage/memory.ts";
import type { Storage } from "../../../edge-client/src/storage/store.ts";
import constants from "../../../proto/constants.json" with { type: "json" };
import { type Access, formatCredential } from "../../../proto/ts/access.ts";
import type { KeyRing, MasterKey } from "../../../proto/ts/key-ring.ts";
import { DEFAULT_SUITE } from "../../../proto/ts/suites.ts";

export function connectOwnClient(ring: KeyRing, gateway: string): Promise<Client> {
  const accessUnder = (key: MasterKey): Access => ({
    ...{ kind: "credential", gateway, name: constants.consoleClient, suite: DEFAULT_SUITE },
    secret: key.derive(constants.consoleSecretLabel),
  });
  const access = accessUnder(ring.current);
  const { origin } = keyFor(access);
  // When a secret is refused, the SDK tries the others in its storage. So it keeps its outbox through a rotation.
  const secrets = async () => ring.trusted.map((key) => ({ ...keyFor(accessUnder(key)), origin }));
  const storage: Storage = {
    ...memoryStorage,
    secrets,
    open: async (name) => ({ ...(await memoryStorage.open(name)), secrets }),
  };
  return connectOn({ ...nodePlatform, storage: async () => storage }, formatCredential(access), {
    wait: false,
  });
}
