// A gateway that has been taken over. It has the real one's Redis user, and none of its checks.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { Redis } from "ioredis";
import { type WebSocket, WebSocketServer } from "ws";
import {
  FRAME_HEADER_BYTES,
  helloName,
  helloSession,
  readU32,
  SEALED_HEADER_BYTES,
  SIZE_BYTES,
  splitFrames,
} from "../../proto/ts/frames.ts";
import { keyOf, keys, partitionOf } from "../../proto/ts/redis.ts";
import { pb } from "../../proto/ts/server.ts";
import { wire } from "../../proto/ts/wire.ts";
import type { System } from "./system.ts";

export const {
  FRAME_KIND_HELLO: HELLO,
  FRAME_KIND_WELCOME: WELCOME,
  FRAME_KIND_CONTROL: CONTROL,
  FRAME_KIND_DATA: DATA,
  FRAME_KIND_NOTICE: NOTICE,
} = wire.FrameKind;

export type End = "worker" | "client";

export interface Passage {
  to: End;
  frame: Buffer;
  leg: Leg;
}

export function gatewayRedis(system: System): Redis {
  const password = readFileSync(system.folder.gatewayPassword, "utf8").trim();
  const url = Object.assign(new URL(system.addresses.redis), { username: "gateway", password });
  return new Redis(url.href).on("error", () => {});
}

export function sealedMessages(frame: Buffer): Buffer[] {
  const messages: Buffer[] = [];
  for (let at = SEALED_HEADER_BYTES; at < frame.length; at += SIZE_BYTES + readU32(frame, at)) {
    messages.push(frame.subarray(at + SIZE_BYTES, at + SIZE_BYTES + readU32(frame, at)));
  }
  return messages;
}

/** A well-formed frame with the kind, session and counter of `model`, around other messages. */
export function refilled(model: Buffer, messages: Uint8Array[]): Buffer {
  const sized = messages.flatMap((message) => [Buffer.from(Uint32Array.of(message.length).buffer), message]);
  const frame = Buffer.concat([model.subarray(0, SEALED_HEADER_BYTES), ...sized]);
  frame.writeUIntLE(frame.length - FRAME_HEADER_BYTES, 1, 3);
  return frame;
}

/** One connection, as the worker knows it. */
export class Leg {
  partition = 0;
  session = 0;
  admitted = false;

  constructor(
    readonly id: number,
    readonly socket: WebSocket | undefined,
    private readonly append: (partition: number, relayed: pb.Relayed.$Properties) => void,
  ) {}

  pass(to: End, frame: Uint8Array): void {
    if (to === "client") this.socket?.send(frame);
    else this.append(this.partition, { connection: this.id, frame });
  }

  /** A copy of a sealed frame, addressed to this leg's session and to this lane. */
  relabel(frame: Buffer, kind = frame[0]): Buffer {
    const copy = Buffer.from(frame);
    copy[0] = kind;
    copy.writeUInt32LE(this.session, FRAME_HEADER_BYTES);
    return copy;
  }
}

export class FalseGateway {
  /** Decides what becomes of each frame. */
  intercept: (passage: Passage) => void = FalseGateway.honest;
  readonly seen: Passage[] = [];
  readonly legs: Leg[] = [];
  readonly #id = randomBytes(8).toString("hex");
  readonly #server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  readonly #commands: Redis;
  readonly #replies: Redis;
  #partitions = 0;

  static honest({ to, frame, leg }: Passage): void {
    leg.pass(to, frame);
  }

  private constructor(system: System) {
    this.#commands = gatewayRedis(system);
    this.#replies = gatewayRedis(system).on("smessageBuffer", (_, batch) => this.#takeReplies(batch));
    this.#server.on("connection", (socket) => this.#accept(socket));
  }

  static async start(system: System): Promise<FalseGateway> {
    const gateway = new FalseGateway(system);
    await once(gateway.#server, "listening");
    gateway.#partitions = Number(await gateway.#commands.hget(keys.format, "partitions"));
    await gateway.#replies.ssubscribe(keyOf(keys.replies, gateway.#id));
    return gateway;
  }

  get url(): string {
    return `ws://127.0.0.1:${(this.#server.address() as AddressInfo).port}/`;
  }

  frames(to: End, kind: number, leg?: Leg): Buffer[] {
    return this.seen
      .filter((seen) => seen.to === to && seen.frame[0] === kind && (!leg || seen.leg === leg))
      .map(({ frame }) => frame);
  }

  /** Without a socket, it is a connection that the gateway has made up. */
  addLeg(partition: number, socket?: WebSocket): Leg {
    const leg = new Leg(this.legs.length, socket, (...what) => this.#append(...what));
    leg.partition = partition;
    this.legs.push(leg);
    return leg;
  }

  cut(): void {
    for (const { socket } of this.legs) socket?.terminate();
  }

  close(): void {
    this.cut();
    this.#server.close();
    for (const redis of [this.#commands, this.#replies]) redis.disconnect();
  }

  #accept(socket: WebSocket): void {
    const leg = this.addLeg(0, socket);
    const closed = { connection: leg.id, event: pb.ConnectionEvent.CONNECTION_EVENT_CLOSED };
    socket.on("error", () => {}).on("close", () => this.#append(leg.partition, closed));
    socket.on("message", (message: Buffer) => this.#take("worker", message, leg));
  }

  #takeReplies(batch: Buffer): void {
    for (const { connection, frames, admission } of pb.ReplyBatch.decode(batch).replies) {
      const leg = this.legs[connection];
      if (admission) leg.admitted = admission === pb.Admission.ADMISSION_ADMITTED;
      this.#take("client", Buffer.from(frames), leg);
    }
  }

  #take(to: End, message: Buffer, leg: Leg): void {
    for (const frame of splitFrames(message) as Buffer[]) {
      if (frame[0] === HELLO) {
        const body = frame.subarray(FRAME_HEADER_BYTES);
        leg.partition = partitionOf(helloName(body), this.#partitions);
        leg.session = helloSession(body);
      }
      this.seen.push({ to, frame, leg });
      this.intercept({ to, frame, leg });
    }
  }

  #append(partition: number, relayed: pb.Relayed.$Properties): void {
    const key = keyOf(relayed.frame?.[0] === DATA ? keys.ingressData : keys.ingressControl, partition);
    const entry = pb.IngressEntry.encode({ gateway: this.#id, relayed: [relayed] }).finish();
    this.#commands.xadd(key, "*", keys.entryField, Buffer.from(entry)).catch(() => {});
  }
}
