import type { pb } from "../../../proto/ts/server.ts";

export interface TlsOptions {
  ca?: string;
  cert?: string;
  key?: string;
}

/** The parts that a sink was given, as Node takes them. With no `ca`, Node's own authorities are trusted. */
export function tlsOptions({ tls }: pb.Sink): TlsOptions {
  const options: TlsOptions = {};
  for (const part of ["ca", "cert", "key"] as const) if (tls?.[part]) options[part] = tls[part];
  return options;
}

const UNTRUSTED = /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)|CERT_SIGNATURE_FAILURE/;

/** Says what to mend if `error` came from TLS. OpenSSL's own message is mostly a path into its source. */
export function explainTls(error: Error & { code?: string; reason?: string }): Error {
  const { code = "", message } = error;
  if (UNTRUSTED.test(code)) {
    return new Error(
      `the server's certificate is not trusted (${message}); give the sink the CA that signed it`,
    );
  }
  const reason = /:SSL routines:[^:]*:([^:]+)/.exec(message)?.[1];
  if (!reason) return error;
  const isAboutOurs = /alert (.*certificate|unknown ca|handshake failure|decrypt error)/.test(reason);
  return new Error(`TLS failed (${reason})${isAboutOurs ? "; check the sink's client certificate" : ""}`);
}

export function isReset({ code }: NodeJS.ErrnoException): boolean {
  return code === "ECONNRESET" || code === "EPIPE";
}

/** A server that dislikes a client's certificate may close a new connection without a word. */
export function closedText(host: string, isNewTls: boolean): string {
  return `${host} closed the connection${isNewTls ? "; if it asks for a client certificate, check the sink's" : ""}`;
}
