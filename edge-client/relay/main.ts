// The relay as a program of its own: one file that needs only Node.
import { Command } from "commander";
import { runRelay } from "./relay.ts";
import { EXAMPLES, relaySettings, type Settings, SUMMARY } from "./settings.ts";

const command = new Command("edgeseal relay")
  .description(SUMMARY)
  .addHelpText("after", `\nExamples:\n  ${EXAMPLES.join("\n  ")}`)
  .configureOutput({ outputError: (text, write) => write(text.replace(/^error: /, "edgeseal: ")) });
for (const option of relaySettings()) command.addOption(option);
await runRelay(command.parse().opts<Settings>());
