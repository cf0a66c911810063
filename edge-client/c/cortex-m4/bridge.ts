// The other end of the firmware's serial port. It holds the WebSocket, and speaks the packets of device.c.
import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { WebSocket } from "ws";
import constants from "../../../proto/constants.json" with { type: "json" };

/** A name such as "online" or "receipt", and its fields. An id is STREAM/NUMBER. */
export type Report = [name: string, ...fields: (string | number)[]];

// Less than most frames, so that the client meets them cut at odd places.
const CHUNK_BYTES = 61;
const REPORT_TIMEOUT_MS = 60_000;

export class Bridge {
  readonly #device: ChildProcessWithoutNullStreams;
  readonly #news = new EventEmitter();
  readonly #reports: Report[] = [];
  readonly #exited: Promise<unknown>;
  #unparsed = Buffer.alloc(0);
  readonly #fields: (string | number)[] = [];
  #socket: WebSocket | undefined;
  #socketCount = 0;
  #errors = "";
  /** While false, every socket fails to open. */
  reachable = true;

  /** `device` has the serial port as its standard input and output. */
  constructor(device: ChildProcessWithoutNullStreams) {
    this.#device = device;
    this.#exited = once(device, "close");
    device.stdin.on("error", () => {});
    device.stdout.on("data", (bytes: Buffer) => this.#parse(bytes));
    device.stderr.on("data", (text) => {
      this.#errors += text;
    });
  }

  /** Starts the client, with a link or the identity in flash. Gives the error's name, its name and its backlog. */
  async start(link = "", keepStream = false): Promise<Report> {
    await this.next("booted");
    this.#send("b", Buffer.concat([randomBytes(32), Buffer.of(Number(keepStream)), Buffer.from(link)]));
    return this.next("started");
  }

  /** Gives the message's id, once it is in flash. */
  async publish(topic: string, payload: string, { request = false } = {}): Promise<string> {
    this.#send(request ? "r" : "p", Buffer.from(`${topic}\0${payload}`));
    const [, error, id] = await this.next("saved");
    if (error !== "none") throw new Error(`the device could not publish: ${error}`);
    return String(id);
  }

  async subscribe(filter: string): Promise<void> {
    this.#send("s", Buffer.from(filter));
    await this.next("subscribed");
  }

  async memory(): Promise<{ stack: number; primitivesStack: number; primitivesHeap: number }> {
    this.#send("m");
    const [, stack = 0, primitivesStack = 0, primitivesHeap = 0] = (await this.next("memory")).map(Number);
    return { stack, primitivesStack, primitivesHeap };
  }

  /** Closes the client as before a deep sleep, and cuts the power. */
  async sleep(): Promise<void> {
    this.#send("x");
    await this.next("stopped");
    await this.memory();
    await this.cutPower();
  }

  async cutPower(): Promise<void> {
    this.#device.kill("SIGKILL");
    this.#device.stdout.removeAllListeners("data");
    this.#dropSocket();
    await this.#exited;
  }

  /** Takes the first report of this name that has not been taken. */
  async next(name: string): Promise<Report> {
    for (const signal = AbortSignal.timeout(REPORT_TIMEOUT_MS); ; ) {
      const index = this.#reports.findIndex((report) => report[0] === name);
      const [report] = index < 0 ? [] : this.#reports.splice(index, 1);
      if (report) return report;
      await once(this.#news, "report", { signal }).catch(() => {
        throw new Error(
          `the device reported no "${name}", but ${JSON.stringify(this.#reports)} ${this.#errors}`,
        );
      });
    }
  }

  #send(letter: string, body = Buffer.alloc(0)): void {
    this.#device.stdin.write(
      Buffer.concat([Buffer.of(letter.charCodeAt(0), body.length, body.length >> 8), body]),
    );
  }

  #parse(bytes: Buffer): void {
    let rest = Buffer.concat([this.#unparsed, bytes]);
    while (rest.length >= 3 && rest.length >= 3 + rest.readUInt16LE(1)) {
      const end = 3 + rest.readUInt16LE(1);
      this.#onPacket(rest.toString("latin1", 0, 1), rest.subarray(3, end));
      rest = rest.subarray(end);
    }
    this.#unparsed = rest;
  }

  #onPacket(letter: string, body: Buffer): void {
    if (letter === "O") this.#openSocket(body.toString());
    if (letter === "C") this.#dropSocket();
    if (letter === "D" && this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(body);
    if (letter === "T") this.#fields.push(body.toString());
    if (letter === "N") this.#fields.push(body.readUInt32LE());
    if (letter === "I") this.#fields.push(`${body.toString("hex", 0, 8)}/${body.readBigUInt64LE(8)}`);
    if (letter === "B" || letter === "E") {
      this.#reports.push(letter === "B" ? ["booted"] : (this.#fields.splice(0) as Report));
      this.#news.emit("report");
    }
  }

  #openSocket(url: string): void {
    const count = Buffer.of(++this.#socketCount);
    if (!this.reachable) {
      this.#send("c", count);
      return;
    }
    this.#socket = new WebSocket(url, constants.subprotocol)
      .on("open", () => this.#send("o", count))
      .on("close", () => this.#send("c", count))
      .on("error", () => {})
      .on("message", (bytes: Buffer) => {
        for (let at = 0; at < bytes.length; at += CHUNK_BYTES)
          this.#send("d", Buffer.concat([count, bytes.subarray(at, at + CHUNK_BYTES)]));
      });
  }

  #dropSocket(): void {
    this.#socket?.terminate();
    this.#socket = undefined;
  }
}
