// Which secret may send the messages that a replaced one has left behind.
//
// That the server admits a password proves nothing: a gateway can pose as the worker for one that it has made up. So
// the heir is only the secret that the worker names when it refuses the old one, or a gateway could read the messages.
// And the heir's own welcome must name the old one, or a gateway could have messages of its own sent.
import type { Identity } from "./uplink.ts";

/** `revived` is a replaced secret that was admitted again, perhaps by a gateway that knows it. It gets no heir. */
export type Fate = "replaced" | "revived";

const NOBODY = new Uint8Array();

export class Succession {
  heir: Identity | undefined;
  /** The key id that the worker has named. Absent if it is to be asked. */
  #named: Uint8Array | undefined;

  constructor(
    public fate: Fate | undefined,
    private readonly findHeir: (keyId: Uint8Array) => Identity | undefined,
  ) {}

  /** To send as the heir, or else to ask who that is. */
  get needsUplink(): boolean {
    return this.heir !== undefined || this.#named === undefined;
  }

  onReplaced(): void {
    this.fate ??= "replaced";
  }

  onAdmitted(): void {
    if (this.fate) this.fate = "revived";
    this.#named = undefined;
  }

  /** Of the old secret or of its heir. A refusal that ends a session names nobody, so the next handshake must. */
  onRefused(currentKeyId: Uint8Array | undefined): void {
    this.#named = currentKeyId ?? (this.heir && NOBODY);
    this.#choose();
  }

  /** Another secret has been admitted. If the worker did not name that one, it may have been replaced again since. */
  reconsider(): void {
    this.#choose();
    if (!this.heir) this.#named = undefined;
  }

  #choose(): void {
    this.heir = this.#named && this.fate !== "revived" ? this.findHeir(this.#named) : undefined;
  }
}
