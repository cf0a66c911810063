import type { Command } from "commander";
import { runRelay } from "../../../edge-client/relay/relay.ts";
import { relaySettings, SUMMARY } from "../../../edge-client/relay/settings.ts";
import { command } from "../options.ts";

export function addRelay(program: Command): void {
  command(
    program,
    "relay",
    SUMMARY,
    [
      "edgeseal relay --listen 0.0.0.0:1883 --gateway-url wss://iot.example.com/ws --buffer /var/lib/edgeseal-relay",
      "mosquitto_pub -u CLIENT -P SECRET -q 1 -t sensors/CLIENT/celsius -m 21.5",
    ],
    relaySettings(),
  ).action(runRelay);
}
