import Fastify, { type FastifyInstance } from "fastify";
import { WebSocketServer } from "ws";
import constants from "../../proto/constants.json" with { type: "json" };
import type { Switchboard } from "./switchboard.ts";

export interface Tls {
  cert: string;
  key: string;
}

/** The public port. It serves no page: whoever serves a page's code could read its messages. */
export function buildApp(switchboard: Switchboard, tls?: Tls): FastifyInstance {
  const common = {
    connectionTimeout: constants.handshakeMs,
    requestTimeout: constants.handshakeMs,
    forceCloseConnections: true,
  };
  // Node looks for overdue requests only every 30 seconds otherwise.
  const http = { connectionsCheckingInterval: 1000 };
  const app = (
    tls
      ? Fastify({ ...common, https: { ...http, ...tls, handshakeTimeout: constants.handshakeMs } })
      : Fastify({ ...common, http })
  ) as FastifyInstance;
  app.addHook("onRequest", async (_request, reply) =>
    reply
      .code(426)
      .headers({ upgrade: "websocket", connection: "close" })
      .send(
        `This is an edgeseal gateway. It speaks only WebSocket, with the subprotocol ${constants.subprotocol}.\n`,
      ),
  );

  // Straight to ws, on any path, so that a connection keeps no request or reply alive.
  const sockets = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: constants.frameBytes,
    handleProtocols: (offered) => offered.has(constants.subprotocol) && constants.subprotocol,
  });
  app.server.on("upgrade", (request, stream, head) =>
    sockets.handleUpgrade(request, stream, head, (socket) => switchboard.accept(socket, stream)),
  );
  return app;
}
