// The TLS certificate and its key, which something else renews in place.
import { createPrivateKey, X509Certificate } from "node:crypto";
import { createSecureContext } from "node:tls";
import type { Logger } from "../../lib/service/log.ts";
import { readSecretFile } from "../../lib/service/settings.ts";
import type { Tls, Transport } from "./transport.ts";

function check(tls: Tls): void {
  try {
    createSecureContext(tls);
    // OpenSSL takes a key of another kind than the certificate's, and then fails every handshake.
    if (!new X509Certificate(tls.cert).checkPrivateKey(createPrivateKey(tls.key)))
      throw new Error("the key is not the certificate's");
  } catch (error) {
    throw new Error(`cannot use --tls-cert-file with --tls-key-file: ${(error as Error).message}`);
  }
}

export class Certificate {
  current: Tls;
  #lastProblem = "";

  constructor(
    private readonly certFile: string,
    private readonly keyFile: string,
  ) {
    this.current = this.#read();
    check(this.current);
  }

  /** Gives the transport the files' contents, if they have changed and are of use. To be called every second. */
  reload(transport: Pick<Transport, "useTls">, log: Logger): void {
    try {
      const tls = this.#read();
      if (tls.cert !== this.current.cert || tls.key !== this.current.key) {
        check(tls);
        transport.useTls(tls);
        this.current = tls;
        log.info(`using a new certificate, valid until ${new X509Certificate(tls.cert).validTo}`);
      }
      this.#lastProblem = "";
    } catch (error) {
      // The two files are not replaced at the same moment, so this may pass.
      const { message } = error as Error;
      if (message !== this.#lastProblem) log.warn(`keeping the certificate that is in use: ${message}`);
      this.#lastProblem = message;
    }
  }

  #read(): Tls {
    return {
      cert: readSecretFile(this.certFile, "the certificate"),
      key: readSecretFile(this.keyFile, "the TLS key"),
    };
  }
}
