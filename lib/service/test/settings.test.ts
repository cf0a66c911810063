import { Command } from "commander";
import { afterEach, expect, test, vi } from "vitest";
import { serviceSettings, setting } from "../settings.ts";

afterEach(() => vi.unstubAllEnvs());

function parse(variables: Record<string, string>, ...flags: string[]) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  const command = new Command().exitOverride();
  for (const option of [...serviceSettings(7073), setting("--lan", "")]) command.addOption(option);
  return command.parse(flags, { from: "user" }).opts();
}

test("a variable gives a setting, and its flag wins", () => {
  const variables = { EDGESEAL_OPS_PORT: "0", EDGESEAL_LOG_LEVEL: "warn", EDGESEAL_LAN: "1" };
  expect(parse(variables, "--log-level", "debug")).toMatchObject({
    opsPort: 0,
    logLevel: "debug",
    lan: true,
  });
});

test("an empty variable leaves the default, so it opens no port to the network", () => {
  const variables = { EDGESEAL_OPS_HOST: "", EDGESEAL_OPS_PORT: "" };
  expect(parse(variables)).toMatchObject({ opsHost: "127.0.0.1", opsPort: 7073 });
});

test.each(["", "0", "false", "No", "off"])("a switch whose variable is %j stays off", (value) => {
  expect(parse({ EDGESEAL_LAN: value }).lan).toBeUndefined();
});
