// A share of a fleet, in a process of its own. It reports once all are online, and once all are back.
import { once } from "node:events";
import { mapSome } from "../../support/fleet.ts";
import { connect } from "./sdk.ts";

const AT_ONCE = 100;

const [credentials] = (await once(process, "message")) as [string[]];
const clients = await mapSome(credentials, AT_ONCE, async (credential) => {
  const client = await connect(credential, { storage: "memory" });
  await client.subscribe("commands/all/#", () => {}, { durable: true });
  return client;
});
const away = new Set(clients);
for (const client of clients) {
  client.on("status", ({ state }) => {
    if (state !== "online") away.add(client);
    else if (away.delete(client) && away.size === 0) process.send?.("back");
  });
}
process.send?.("online");
