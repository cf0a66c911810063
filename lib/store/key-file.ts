import { parseKeyFile } from "../../proto/ts/key-ring.ts";
import { Vault } from "../../proto/ts/vault.ts";
import { readSecretFile } from "../service/settings.ts";

/** A vault that reads the file again whenever it may have gained a key. */
export function vaultOf(keyFile: string): Vault {
  return new Vault(() => parseKeyFile(readSecretFile(keyFile, "the master key")));
}
