import type { Command } from "commander";
import { runRelay } from "../../../edge-client/relay/relay.ts";
import { EXAMPLES, relaySettings, SUMMARY } from "../../../edge-client/relay/settings.ts";
import { command } from "../options.ts";

/** The launcher runs the relay's own bundle instead, which takes less to build and to load. */
export function addRelay(program: Command): void {
  command(program, "relay", SUMMARY, EXAMPLES, relaySettings()).action(runRelay);
}
