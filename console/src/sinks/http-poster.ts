import http, { type IncomingMessage, type OutgoingHttpHeaders } from "node:http";
import https from "node:https";
import type { SinkContext } from "./destination.ts";
import { closedText, explainTls, isReset, tlsOptions } from "./tls.ts";

/** The status decides. A body that is longer or slower than this costs only its connection. */
const ANSWER_LIMIT = { chars: 16_384, ms: 1000 };

export interface Answer {
  status: number;
  body: string;
}

function readAnswer(response: IncomingMessage): Promise<Answer> {
  return new Promise((resolve) => {
    let body = "";
    const timer = setTimeout(() => response.destroy(), ANSWER_LIMIT.ms);
    response.setEncoding("utf8").on("data", (text: string) => {
      body += text;
      if (body.length > ANSWER_LIMIT.chars) response.destroy();
    });
    response.on("close", () => {
      clearTimeout(timer);
      resolve({ status: response.statusCode ?? 0, body });
    });
  });
}

/**
 * Posts to a sink's URL over a connection that is kept open, with any user and password as Basic authentication.
 * It follows no redirect, which would send plaintext to an address that the operator never named.
 */
export function httpPoster({ settings, signal }: SinkContext) {
  const url = new URL(settings.url);
  const transport = url.protocol === "https:" ? https : http;
  const agent = new transport.Agent({ keepAlive: true, ...tlsOptions(settings) });
  signal.addEventListener("abort", () => agent.destroy());

  return function post(headers: OutgoingHttpHeaders, body: Buffer): Promise<Answer> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      let isAnswered = false;
      const request = transport.request(url, { method: "POST", headers, agent }, (response) => {
        isAnswered = true;
        resolve(readAnswer(response));
      });
      request.on("error", (error: NodeJS.ErrnoException) => {
        if (isAnswered) return;
        // A server may close an idle connection just as it is used again, which is no outage.
        if (isReset(error) && request.reusedSocket) resolve(post(headers, body));
        else if (isReset(error)) reject(new Error(closedText(url.host, transport === https)));
        else reject(explainTls(error));
      });
      request.end(body);
    });
  };
}
