// `up --lan`: the address, the certificate and the process of the https port.
import { execFileSync } from "node:child_process";
import { createPrivateKey, generateKeyPairSync, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { connect, isIP } from "node:net";
import { networkInterfaces } from "node:os";
import { readFile, writePrivateFile } from "../files.ts";
import type { DataFolder } from "../local/data-folder.ts";
import type { PartSpec } from "../local/part.ts";
import { hostInUrl } from "../local/ports.ts";
import { messageOf } from "../output.ts";
import { inTree } from "../places.ts";
import type { ProxySettings } from "./main.ts";

export interface LanSettings {
  lanHost?: string;
  lanCertFile?: string;
  lanKeyFile?: string;
}

const VIRTUAL_INTERFACE = /^(docker|br-|veth|virbr|vmnet|vbox|lxc|lxd|cni|podman|tun|utun|wg|tailscale)/;
// Apple's devices refuse a certificate that lasts more than 825 days.
const CERTIFICATE_DAYS = 800;
const RENEW_BEFORE_MS = 30 * 86_400_000;

function ownAddress(): string {
  const found = Object.entries(networkInterfaces())
    .sort(([a], [b]) => Number(VIRTUAL_INTERFACE.test(a)) - Number(VIRTUAL_INTERFACE.test(b)))
    .flatMap(([, addresses]) => addresses ?? [])
    .find(({ family, internal }) => family === "IPv4" && !internal);
  if (!found)
    throw new Error("--lan found no network address on this machine; connect it, or give --lan-host");
  return found.address;
}

/** The host that links name, and the address to listen on. */
export function lanAddress(host = ownAddress()): { host: string; bind: string } {
  if (!isIP(host) && !/^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/i.test(host)) {
    throw new Error("--lan-host must be an IP address or a host name, with no scheme or port");
  }
  return { host, bind: isIP(host) ? host : "0.0.0.0" };
}

function isUsable({ lanCertificate, lanKey }: DataFolder, host: string): boolean {
  if (!existsSync(lanCertificate) || !existsSync(lanKey)) return false;
  const certificate = new X509Certificate(readFile(lanCertificate));
  return (
    Boolean(isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host)) &&
    certificate.checkPrivateKey(createPrivateKey(readFile(lanKey))) &&
    Date.parse(certificate.validTo) > Date.now() + RENEW_BEFORE_MS
  );
}

/** Kept from start to start, since a phone warns again about each new certificate. */
function selfSign(folder: DataFolder, host: string): void {
  if (isUsable(folder, host)) return;
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  writePrivateFile(folder.lanKey, privateKey.export({ type: "pkcs8", format: "pem" }).toString());
  const extensions = [
    `subjectAltName=${isIP(host) ? "IP" : "DNS"}:${host}`,
    "extendedKeyUsage=serverAuth",
    "basicConstraints=critical,CA:FALSE",
  ];
  const certificate = execFileSync("openssl", [
    ...["req", "-x509", "-key", folder.lanKey, "-subj", "/CN=edgeseal", "-days", `${CERTIFICATE_DAYS}`],
    ...extensions.flatMap((extension) => ["-addext", extension]),
  ]);
  writePrivateFile(folder.lanCertificate, certificate.toString());
}

export function lanPart(
  folder: DataFolder,
  { lanHost, lanCertFile, lanKeyFile }: LanSettings,
  port: number,
  gateways: string[],
): { part: PartSpec; pageUrl: string; gatewayUrl: string } {
  if (!lanCertFile !== !lanKeyFile)
    throw new Error("give both --lan-cert-file and --lan-key-file, or neither");
  const { host, bind } = lanAddress(lanHost);
  if (!lanCertFile) selfSign(folder, host);
  const proxy: ProxySettings = {
    host: bind,
    port,
    gateways,
    certFile: lanCertFile ?? folder.lanCertificate,
    keyFile: lanKeyFile ?? folder.lanKey,
  };
  const problem = (): Promise<string | undefined> => {
    const socket = connect(port, bind === "0.0.0.0" ? "127.0.0.1" : bind);
    return once(socket, "connect").then(() => void socket.destroy(), messageOf);
  };
  const origin = `${hostInUrl(host)}:${port}`;
  return {
    part: {
      name: "lan",
      command: [process.execPath, inTree("build/js/lan-proxy.js"), JSON.stringify(proxy)],
      problem,
    },
    pageUrl: `https://${origin}/`,
    gatewayUrl: `wss://${origin}/ws`,
  };
}
