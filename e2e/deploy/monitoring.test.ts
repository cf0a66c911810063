import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startPickyWebhook } from "../../console/test/picky-webhook.ts";
import { fromRoot } from "../../setup/esbuild.ts";
import { missingGpu } from "../support/missing-gpu.ts";
import { startProgram } from "../support/own-servers.ts";
import { freePort } from "../support/servers.ts";
import { startSystem, until } from "../support/system.ts";

const file = (name) => fromRoot("deploy/monitoring", name);

test("promtool accepts the configuration, and each alert fires on its fault alone", () => {
  expect(
    execFileSync("promtool", ["check", "config", file("prometheus.yml")], { encoding: "utf8" }),
  ).toContain("SUCCESS");
  execFileSync("promtool", ["test", "rules", file("alerts.test.yml")]);
});

test("every query of the dashboard and the alerts finds its series in a running system", async () => {
  const drivers = mkdtempSync(join(tmpdir(), "edgeseal-icd-"));
  onTestFinished(() => rmSync(drivers, { recursive: true }));
  // Without an unused device, its metric has no series.
  const system = await startSystem({ flags: ["--demo", "5"], engine: "auto", env: missingGpu(drivers) });
  onTestFinished(() => system.close());
  // Nor has the count of dead letters without a sink.
  const hook = await startPickyWebhook();
  onTestFinished(hook.close);
  await system.cli(["sink", "set", "hook", hook.url]);
  await system.api.call("GET /sinks");
  // Compose's DNS is the one thing replaced.
  const config = readFileSync(file("prometheus.yml"), "utf8")
    .replace(/_interval: \d+s\n/g, "_interval: 1s\n")
    .replace(
      /(?<=job_name: (\w+)\s+)dns_sd_configs:\s+- .*/g,
      (_all, name) => `static_configs: [{ targets: ["${new URL(system.opsUrls(name)[0]).host}"] }]`,
    );
  writeFileSync(join(system.dir, "prometheus.yml"), config);
  copyFileSync(file("alerts.yml"), join(system.dir, "alerts.yml"));
  const address = `127.0.0.1:${await freePort()}`;
  await startProgram("prometheus", [
    `--config.file=${system.dir}/prometheus.yml`,
    `--storage.tsdb.path=${system.dir}/tsdb`,
    `--web.listen-address=${address}`,
  ]).waitFor("ready to receive web requests");
  const get = async (path) => {
    const { data, error } = await (await fetch(`http://${address}/api/v1/${path}`)).json();
    if (error) throw new Error(`${path}: ${error}`);
    return data;
  };
  const values = async (query) =>
    (await get(`query?${new URLSearchParams({ query })}`)).result.map(({ value }) => Number(value[1]));

  // A refusal, so that its panel has something to show.
  await system.addCredential("meter");
  expect((await system.tryCli(["pub", "--as", "meter.json", "forbidden", "-m", "x"])).status).toBe(1);
  const { panels } = JSON.parse(readFileSync(file("grafana/dashboards/throughput.json"), "utf8"));
  const queries = panels.flatMap(({ targets }) =>
    targets.map(({ expr }) => expr.replaceAll("$__rate_interval", "1m")),
  );
  expect(queries.length).toBeGreaterThan(10);
  for (const query of queries)
    await until(async () => (await values(query)).some(Number.isFinite), query, 30_000);
  expect(Math.max(...(await values(queries[0])))).toBeGreaterThan(0);

  const [{ rules }] = (await get("rules")).groups;
  for (const { name, query } of rules) {
    expect(await values(query), name).toEqual(name === "EdgesealUnusedDevice" ? [1] : []);
    // An alert on a misspelt name would be silent too.
    for (const selector of query.match(/(edgeseal_\w+|up)(\{\w+="\w+"\})?/g)) {
      expect((await values(selector)).length, `${name}: ${selector}`).toBeGreaterThan(0);
    }
  }
});
