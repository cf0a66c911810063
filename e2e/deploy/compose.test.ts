// What can be checked without containers. .ci/slow builds the images and runs their commands.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { fromRoot } from "../../setup/esbuild.ts";
import { composeConfig } from "../support/compose.ts";

const PUBLIC = { EDGESEAL_DOMAIN: "iot.example.com" };
const stages = [...readFileSync(fromRoot("deploy/Dockerfile"), "utf8").matchAll(/^FROM \S+ AS (\S+)/gm)].map(
  ([, name]) => name,
);

const published = ({ services }) =>
  Object.entries(services).flatMap(([name, { ports = [] }]) =>
    ports.map(({ host_ip = "*", published }) => `${name} ${host_ip}:${published}`),
  );
const mounting = ({ services }, volume) =>
  Object.keys(services).filter((name) => services[name].volumes?.some(({ source }) => source === volume));

describe.each([
  ["local", {}],
  ["public", PUBLIC],
])("%s", (_exposure, env) => {
  test.each([[[]], [["nvidia"]], [["amd-intel"]]])(
    "with overrides %j, every service is confined and can be built",
    (overrides) => {
      const config = composeConfig({ ...env, EDGESEAL_RENDER_GID: "104" }, overrides);
      for (const [name, service] of Object.entries(config.services)) {
        expect(service, name).toMatchObject({
          read_only: true,
          cap_drop: ["ALL"],
          mem_limit: expect.anything(),
          restart: expect.any(String),
        });
        if (service.build) expect(stages).toContain(service.build.target);
        else expect(service.user).toMatch(/^[1-9]/);
        for (const { type, source } of service.volumes ?? [])
          expect(type === "volume" || existsSync(source), source).toBe(true);
      }
      expect(mounting(config, "trusted-secrets")).toEqual(["console", "init", "key", "worker"]);
      for (const name of ["console", "worker"])
        expect(config.services[name].volumes[0]).toMatchObject({
          source: "trusted-secrets",
          read_only: true,
        });
      expect(config.services.key.profiles).toEqual(["key"]);
      expect(config.services.gateway.volumes).toMatchObject([{ source: "gateway-secrets", read_only: true }]);
      // Either would keep --scale from working.
      for (const name of ["gateway", "worker"])
        expect(config.services[name].ports ?? config.services[name].container_name).toBeUndefined();
    },
  );

  test("Caddy accepts its configuration", () => {
    const { environment } = composeConfig(env).services.proxy;
    const options = { env: { PATH: process.env.PATH, ...environment }, stdio: "pipe" };
    const { apps } = JSON.parse(
      execFileSync("caddy", ["adapt", "--config", fromRoot("deploy/Caddyfile")], options),
    );
    expect(Object.values(apps.http.servers).flatMap(({ listen }) => listen)).toContain(
      env === PUBLIC ? ":8443" : ":8080",
    );
  });
});

test("only the domain opens a port to the network, and only the proxy's", () => {
  const operators = ["console 127.0.0.1:7070", "grafana 127.0.0.1:3000", "prometheus 127.0.0.1:9090"];
  expect(published(composeConfig())).toEqual([...operators, "proxy 127.0.0.1:7071"]);
  const config = composeConfig(PUBLIC);
  expect(published(config)).toEqual([...operators, "proxy *:80", "proxy *:443"]);
  expect(config.services.console.environment).toMatchObject({
    EDGESEAL_GATEWAY_URL: "wss://iot.example.com/ws",
    EDGESEAL_DEVICE_PAGE_URL: "https://iot.example.com/",
  });
});

test("the direct gateway has a port and one certificate, and is otherwise confined like the other", () => {
  expect(() => composeConfig(PUBLIC, ["direct"])).toThrow(/EDGESEAL_GATEWAY_DOMAIN.*second domain/);
  const config = composeConfig({ ...PUBLIC, EDGESEAL_GATEWAY_DOMAIN: "gateway.example.com" }, ["direct"]);
  const { gateway, certificate, console, "direct-gateway": direct } = config.services;
  expect(published(config).filter((port) => port.includes("*"))).toEqual([
    "direct-gateway *:8443",
    "proxy *:80",
    "proxy *:443",
  ]);
  expect(console.environment.EDGESEAL_GATEWAY_URL).toBe("wss://gateway.example.com:8443/");
  expect(direct).toMatchObject({
    ...gateway,
    volumes: [...gateway.volumes, { source: "gateway-certificate", read_only: true }],
  });
  expect(mounting(config, "certificates")).toEqual(["certificate", "proxy"]);
  expect(certificate).toMatchObject({ read_only: true, cap_drop: ["ALL"], network_mode: "none" });
});

test("the console keeps the archive in a volume, or where .env says, and no gateway learns that place", () => {
  const config = composeConfig();
  const { environment, volumes } = config.services.console;
  expect(volumes.at(-1)).toMatchObject({ source: "archive", target: environment.EDGESEAL_ARCHIVE });
  expect(mounting(config, "archive")).toEqual(["console", "init"]);
  const url = "postgres://edgeseal:secret@db/edgeseal";
  const { console, gateway, worker } = composeConfig({ EDGESEAL_ARCHIVE: url }).services;
  expect([console, gateway, worker].map((it) => it.environment.EDGESEAL_ARCHIVE)).toEqual([url, "", ""]);
  // `restore -` keeps its input there when the archive is not a folder.
  expect(console.volumes.at(-1)).toMatchObject({ source: "archive", target: console.environment.TMPDIR });
});

test("Prometheus looks services up by names that they have", () => {
  const names = Object.entries(composeConfig().services).flatMap(([name, { networks }]) => [
    name,
    ...(networks?.inner?.aliases ?? []),
  ]);
  const scraping = readFileSync(fromRoot("deploy/monitoring/prometheus.yml"), "utf8");
  const wanted = Array.from(scraping.matchAll(/names: \[(.+?)\]/g), ([, name]) => name);
  expect(wanted.filter((name) => names.includes(name))).toHaveLength(3);
});

test("the override for AMD and Intel says which variable it needs", () => {
  expect(() => composeConfig({}, ["amd-intel"])).toThrow(/EDGESEAL_RENDER_GID.*renderD128/);
});
