// The SDK in a browser or a web worker.
import type { Connect } from "./api.ts";
import { wasmCiphers } from "./ciphers.ts";
import { connectOn } from "./connect.ts";
import type { Platform } from "./platform.ts";
import { openIndexedDb } from "./storage/indexeddb.ts";

export * from "./api.ts";

const browser: Platform = {
  ciphers: wasmCiphers,
  socket(url, subprotocol) {
    const socket = new WebSocket(url, subprotocol);
    socket.binaryType = "arraybuffer";
    return socket;
  },
  storage: openIndexedDb,
  fallsBackToMemory: true,
  onWake(listener) {
    const listening = new AbortController();
    // Capturing sees the document's events too, and a worker has no document.
    for (const event of ["online", "pageshow", "pagehide", "visibilitychange", "resume"]) {
      addEventListener(event, listener, { capture: true, signal: listening.signal });
    }
    return () => listening.abort();
  },
};

export const connect: Connect = (access, options) => connectOn(browser, access, options);
