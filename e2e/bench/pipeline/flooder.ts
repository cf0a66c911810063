// Publishes as fast as it is let, until it is ended. It has a process of its own so as not to hold up the one that measures.
import { connect } from "./sdk.ts";

process.once("disconnect", () => process.exit());
process.once("message", async (credential: string) => {
  const client = await connect(credential, {
    storage: "memory",
    outbox: { messages: 4096, whenFull: "wait" },
  });
  const payload = Buffer.alloc(80);
  for (;;) await client.enqueue(`sensors/${client.name}/flood`, payload);
});
