// A webhook that answers 400 to any batch with "poison" in it.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { Message } from "../api/index.ts";

export async function startPickyWebhook() {
  const server = createServer(async (request, response) => {
    const { messages } = (await json(request).catch(() => ({ messages: [] }))) as { messages: Message[] };
    hook.requests++;
    const poisoned = hook.picky && messages.some(({ text }) => text?.includes("poison"));
    const status = hook.status === 204 && poisoned ? 400 : hook.status;
    if (status === 204) hook.messages.push(...messages);
    response.writeHead(status).end(poisoned ? "not a reading" : undefined);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const hook = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    picky: true,
    /** Anything but 204 refuses every request. */
    status: 204,
    requests: 0,
    messages: [] as Message[],
    texts: (): string[] => hook.messages.map(({ text = "" }) => text),
    close: (): void => server.close().closeAllConnections(),
  };
  return hook;
}
