import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

function issue(dir: string, file: string, commonName: string, flags: string[]) {
  const [certFile, keyFile] = [join(dir, `${file}.crt`), join(dir, `${file}.key`)];
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(" ");
  const output = ["-subj", `/CN=${commonName}`, "-out", certFile, "-keyout", keyFile];
  execFileSync("openssl", [...request, ...flags, ...output], { stdio: "pipe" });
  return { certFile, keyFile };
}

/** Self-signed, for 127.0.0.1, so it is its own authority. */
export function makeCertificate(dir: string): { certFile: string; keyFile: string } {
  return issue(dir, "tls", "loopback", ["-addext", "subjectAltName=IP:127.0.0.1"]);
}

/** All as PEM: the authority's certificate, and one that it signed, with its key. */
export interface Identity {
  ca: string;
  cert: string;
  key: string;
}

/** A private CA, and what it has signed: a server at 127.0.0.1, a server of another name, and the client `edge`. */
export function makeAuthority(): Record<"server" | "otherServer" | "client", Identity> {
  const dir = mkdtempSync(join(tmpdir(), "edgeseal-ca-"));
  try {
    const authority = issue(dir, "ca", "private CA", []);
    const signed = (commonName: string, extension: string): Identity => {
      const signer = ["-CA", authority.certFile, "-CAkey", authority.keyFile];
      const extensions = ["-addext", "basicConstraints=CA:FALSE", "-addext", extension];
      const { certFile, keyFile } = issue(dir, commonName, commonName, [...signer, ...extensions]);
      const read = (file: string): string => readFileSync(file, "utf8");
      return { ca: read(authority.certFile), cert: read(certFile), key: read(keyFile) };
    };
    return {
      server: signed("loopback", "subjectAltName=IP:127.0.0.1"),
      otherServer: signed("other", "subjectAltName=DNS:other.invalid"),
      client: signed("edge", "extendedKeyUsage=clientAuth"),
    };
  } finally {
    rmSync(dir, { recursive: true });
  }
}
