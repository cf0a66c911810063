// Seals many values in one call to the addon.
import { SEALING_BYTES, type Vault } from "../../proto/ts/vault.ts";
import { addon } from "./addon.ts";
import { ArchiveError } from "./database.ts";

export interface Unsealed {
  place: readonly [key: string, field: string];
  plaintext: Buffer;
}

export async function sealAll(vault: Vault, values: Unsealed[]): Promise<Buffer[]> {
  if (values.length === 0) return [];
  const [places, plaintexts] = [
    values.flatMap(({ place }) => place),
    values.map(({ plaintext }) => plaintext),
  ];
  const all = await addon()
    .seal({ ...vault.reserve(values.length), places, plaintexts })
    .catch(ArchiveError.rethrow);
  let end = 0;
  return plaintexts.map(({ length }) => {
    end += length + SEALING_BYTES;
    return all.subarray(end - length - SEALING_BYTES, end);
  });
}
