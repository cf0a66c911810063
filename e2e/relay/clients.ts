// Mosquitto's own clients and paho, and the relay's two ways of being started.
import { spawn } from "node:child_process";
import { copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fromRoot } from "../../setup/esbuild.ts";
import { makeCertificate } from "../support/certificate.ts";
import { RelayProcess } from "../support/mqtt-sensor.ts";
import { Running, runCli } from "../support/system.ts";
import { type Device, numbers, type Site } from "./site.ts";

function mosquitto(program: "pub" | "sub", port: number, { name, secret }: Device, flags: string[]): Running {
  return new Running(
    spawn(`mosquitto_${program}`, ["-h", "127.0.0.1", "-p", `${port}`, "-u", name, "-P", secret, ...flags]),
  );
}

export function clientTests(site: Site): void {
  test.for(["311", "5"])("Mosquitto's clients pass messages at each QoS, in MQTT %s", async (version) => {
    const device = await site.device({ role: "app" });
    const run = (program: "pub" | "sub", flags: string[]) =>
      mosquitto(program, site.relay.port, device, ["-V", version, ...flags]).exited;
    const session = ["-c", "-i", "reader", "-q", "2", "-t", `sensors/${device.name}/+`];
    expect(await run("sub", [...session, "-E"])).toMatchObject({ status: 0, stderr: "" });
    for (const qos of numbers(3))
      expect(await run("pub", ["-q", qos, "-t", device.topic, "-m", qos])).toMatchObject({
        status: 0,
        stderr: "",
      });
    expect((await run("sub", [...session, "-C", "3"])).stdout).toBe("0\n1\n2\n");
    const wrong = mosquitto("pub", site.relay.port, { ...device, secret: "wrong" }, [
      "-V",
      version,
      "-t",
      "a",
      "-n",
    ]);
    expect((await wrong.exited).stderr).toMatch(/bad user name or password/i);
  });

  test.for(["4", "5"])("paho passes messages at each QoS, at protocol level %s", async (level) => {
    const device = await site.device({ role: "app" });
    const args = [
      fromRoot("e2e/relay/paho_echo.py"),
      `${site.relay.port}`,
      level,
      device.name,
      device.secret,
      device.topic,
    ];
    const { status, stdout, stderr } = await new Running(
      spawn(fromRoot("build/python-client/bin/python"), args),
    ).exited;
    expect(status, stderr).toBe(0);
    expect(stdout.trim().split("\n")).toEqual(numbers(90));
    expect(await site.texts(device)).toEqual(numbers(90));
  });

  test("a copy of the one file serves TLS, with settings from variables", async ({ onTestFinished }) => {
    const [folder, device] = [site.newFolder(), await site.device({ suite: "ascon-aead128" })];
    mkdirSync(folder);
    copyFileSync(fromRoot("build/js/relay.js"), join(folder, "relay.mjs"));
    const { certFile, keyFile } = makeCertificate(folder);
    const env = {
      EDGESEAL_LISTEN: "127.0.0.1:0",
      EDGESEAL_GATEWAY_URL: site.system.gatewayUrl,
      EDGESEAL_TLS_CERT_FILE: certFile,
      EDGESEAL_TLS_KEY_FILE: keyFile,
    };
    const relay = new RelayProcess(spawn(process.execPath, ["relay.mjs"], { cwd: folder, env }));
    onTestFinished(() => relay.stop("SIGKILL"));
    await relay.listening();
    const publish = (...flags: string[]) =>
      mosquitto("pub", relay.port, device, ["-q", "1", "-t", device.topic, ...flags]).exited;
    expect((await publish("-m", "in the clear")).status).not.toBe(0);
    expect(await publish("-m", "private", "--cafile", certFile)).toMatchObject({ status: 0, stderr: "" });
    expect(await site.texts(device)).toEqual(["private"]);
  });

  test("`edgeseal relay` starts with no system in reach, and says what is wrong with its flags", async () => {
    const link = await site.link();
    link.down();
    const flags = ["relay", "--gateway-url", link.url, "--buffer", site.newFolder()];
    const started = site.system.startCli([...flags, "--listen", "127.0.0.1:0"]);
    await started.waitFor("the relay is listening");
    const [twin, noPort] = await Promise.all([
      // As in an image that has no launcher.
      new Running(spawn(process.execPath, [fromRoot("build/js/cli.js"), ...flags, "--listen", "127.0.0.1:0"]))
        .exited,
      runCli([...flags, "--listen", "127.0.0.1"]),
    ]);
    expect(twin).toMatchObject({ status: 1, stderr: expect.stringContaining("another relay is using") });
    expect(noPort).toMatchObject({ status: 1, stderr: expect.stringContaining("HOST:PORT") });
    expect((await started.stop()).status).toBe(0);
  });
}
