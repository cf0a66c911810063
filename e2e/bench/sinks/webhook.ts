import { fork } from "node:child_process";
import { once } from "node:events";
import { Agent, request } from "node:http";
import { fileURLToPath } from "node:url";
import { webhook } from "../../../console/src/sinks/webhook.ts";
import type { System } from "../../support/system.ts";
import { addSink, assertArrived, inBatches, type Prepared, report } from "./bench.ts";

const PATIENCE_MS = 60_000;

export async function benchWebhook(system: System, { filter, messages }: Prepared): Promise<void> {
  const measure = async (subject: string, send: (url: string) => Promise<() => unknown>): Promise<void> => {
    const receiver = fork(fileURLToPath(new URL("receiver.ts", import.meta.url)), [String(messages.length)]);
    const next = async () =>
      (await once(receiver, "message", { signal: AbortSignal.timeout(PATIENCE_MS) }))[0];
    try {
      const url = `http://127.0.0.1:${await next()}/`;
      const run = () => Promise.all([send(url), next()]);
      await report({ case: "webhook", subject }, messages.length, run, async ([finish]) => {
        await finish();
        receiver.send("ids");
        assertArrived(await next(), messages);
      });
    } finally {
      receiver.kill();
    }
  };

  await measure("edgeseal", (url) => addSink(system, { type: "webhook", url, filter }));

  const batches = inBatches(messages, webhook.batchMessages);
  await measure("peer:node-http", async (url) => {
    const agent = new Agent({ keepAlive: true });
    for (const batch of batches) {
      const post = request(url, { method: "POST", agent, headers: { "content-type": "application/json" } });
      const [response] = await once(post.end(JSON.stringify({ sink: "bench", messages: batch })), "response");
      await once(response.resume(), "end");
    }
    return () => agent.destroy();
  });
}
