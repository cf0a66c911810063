// Reports this machine's load every second, and answers requests for its uptime.
// Usage: node sensor.js [INVITE]. Only the first start needs the invite; later ones work offline too.
import { freemem, loadavg, uptime } from "node:os";
import { connect } from "@edgeseal/client";

const client = await connect(process.argv[2], {
  folder: "state",
  // After a day offline, newer readings push out the oldest.
  outbox: { messages: 86_400, whenFull: "drop-oldest" },
}).catch((error) => {
  console.error(error.message);
  process.exit(1);
});

await client.subscribe(`commands/${client.name}/uptime`, async (request) => {
  if (request.expectsReply) await request.reply({ seconds: uptime() });
});

const sampling = setInterval(() => {
  client.enqueue(`sensors/${client.name}/load`, { load: loadavg()[0], freeBytes: freemem() });
}, 1000);

client.on("status", ({ state, error }) => {
  console.log(error ? `${state}: ${error.message}` : state);
  if (state === "stopped") clearInterval(sampling);
});
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => client.close());
console.log(`reporting as ${client.name}`);
