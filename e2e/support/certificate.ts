import { execFileSync } from "node:child_process";
import { join } from "node:path";

/** Self-signed, for 127.0.0.1, so it is its own authority. */
export function makeCertificate(dir: string): { certFile: string; keyFile: string } {
  const [certFile, keyFile] = [join(dir, "tls.crt"), join(dir, "tls.key")];
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=loopback";
  const flags = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certFile, "-keyout", keyFile];
  execFileSync("openssl", [...request.split(" "), ...flags], { stdio: "pipe" });
  return { certFile, keyFile };
}
