// The least that a server on Node's TLS and ws must do for a message: read it, answer it, and pass it on in a batch.
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { type WebSocket, WebSocketServer } from "ws";

const BATCH_MS = 10;

const [port, certFile, keyFile] = process.argv.slice(2) as [string, string, string];
const server = createServer({ cert: readFileSync(certFile), key: readFileSync(keyFile) });
const waiting: [sender: WebSocket, message: Buffer][] = [];
let subscriber: WebSocket | undefined;

new WebSocketServer({ server }).on("connection", (socket, { url }) => {
  if (url === "/app") subscriber = socket;
  socket.on("message", (message: Buffer) => waiting.push([socket, message]));
});
setInterval(() => {
  if (waiting.length > 0) subscriber?.send(Buffer.concat(waiting.map(([, message]) => message)));
  for (const [sender] of waiting.splice(0)) sender.send("ok");
}, BATCH_MS);
server.listen(Number(port), "127.0.0.1", () => console.error("listening"));
