import type { Ciphers } from "../../native/ts/ciphers.ts";
import type { ConnectOptions } from "./api.ts";
import type { Storage } from "./storage/store.ts";

/** What the browser's WebSocket and that of `ws` have in common. */
export type Socket = Pick<
  WebSocket,
  | "binaryType"
  | "bufferedAmount"
  | "readyState"
  | "send"
  | "close"
  | "onopen"
  | "onmessage"
  | "onerror"
  | "onclose"
> & { terminate?(): void };

/** All that differs between a browser and Node. */
export interface Platform {
  /** Ciphers that have the suite of this name. Every client shares them. */
  ciphers(suite: string): Promise<Ciphers>;
  socket(url: string, subprotocol: string): Socket;
  storage(namespace: string, options: ConnectOptions): Promise<Storage>;
  /** Whether to carry on in memory when storage cannot be opened, since the user may have no way to mend it. */
  fallsBackToMemory: boolean;
  /** Calls `listener` when the page or the network comes or goes, until the returned function is called. */
  onWake?(listener: () => void): () => void;
}
