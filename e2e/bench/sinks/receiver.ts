// A webhook's other end, in a process of its own. It tells its parent its port, then that it has as many messages as
// its argument says, and then, when asked, their ids.
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { Message } from "../../../console/api/index.ts";

const ids: string[] = [];
const server = createServer(async (request, response) => {
  const { messages } = (await json(request)) as { messages: Message[] };
  for (const { id } of messages) ids.push(id);
  response.end();
  if (ids.length >= Number(process.argv[2])) process.send?.("complete");
});
server.listen(0, "127.0.0.1", () => process.send?.((server.address() as AddressInfo).port));
process.on("message", () => process.send?.(ids)).on("disconnect", () => process.exit());
