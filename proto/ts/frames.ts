// The fixed-width parts of the wire format, as docs/protocol.md lays them out.
import constants from "../constants.json" with { type: "json" };
import { wire } from "./wire.ts";

export const FRAME_HEADER_BYTES = constants.frameHeaderBytes;
/** The frame header, the session and the first counter. */
export const SEALED_HEADER_BYTES = constants.sealedHeaderBytes;
/** The size in front of each sealed message. */
export const SIZE_BYTES = constants.sizeBytes;

const HELLO_NAME_OFFSET = 14;
/** The part of a hello's body that comes before the Noise message. */
export const HELLO_PREFIX_BYTES = HELLO_NAME_OFFSET + constants.nameBytes;

export function readU32(bytes: Uint8Array, offset: number): number {
  const at = (index: number): number => bytes[offset + index] ?? 0;
  return (at(0) | (at(1) << 8) | (at(2) << 16) | (at(3) << 24)) >>> 0;
}

export function writeU32(bytes: Uint8Array, offset: number, value: number): void {
  for (let index = 0; index < 4; index++) bytes[offset + index] = value >>> (8 * index);
}

/** A frame with its header written and its body left to fill. */
export function newFrame(kind: wire.FrameKind, bodyBytes: number): Uint8Array<ArrayBuffer> {
  const frame = new Uint8Array(FRAME_HEADER_BYTES + bodyBytes);
  writeU32(frame, 0, kind + bodyBytes * 256);
  return frame;
}

/** Cuts a WebSocket message into whole frames, without copying. Gives `undefined` if one is cut short. */
export function splitFrames(message: Uint8Array): Uint8Array[] | undefined {
  const frames: Uint8Array[] = [];
  for (let offset = 0; offset < message.length; ) {
    const end = offset + FRAME_HEADER_BYTES + (readU32(message, offset) >>> 8);
    if (end > message.length) return undefined;
    frames.push(offset === 0 && end === message.length ? message : message.subarray(offset, end));
    offset = end;
  }
  return frames;
}

export function noticeFrame(notice: wire.Notice.$Properties): Uint8Array {
  const body = wire.Notice.encode(notice).finish();
  const frame = newFrame(wire.FrameKind.FRAME_KIND_NOTICE, body.length);
  frame.set(body, FRAME_HEADER_BYTES);
  return frame;
}

export interface Hello {
  suite: number;
  session: number;
  keyId: Uint8Array;
  name: string;
}

export function helloPrefix(hello: Hello): Uint8Array {
  const prefix = new Uint8Array(HELLO_PREFIX_BYTES);
  prefix.set([constants.protocolVersion, hello.suite]);
  writeU32(prefix, 2, hello.session);
  prefix.set(hello.keyId, 6);
  prefix.set(new TextEncoder().encode(hello.name), HELLO_NAME_OFFSET);
  return prefix;
}

export function helloSession(body: Uint8Array): number {
  return readU32(body, 2);
}

/** The name's bytes in a hello's body, without their padding. */
export function helloName(body: Uint8Array): Uint8Array {
  const padded = body.subarray(HELLO_NAME_OFFSET, HELLO_PREFIX_BYTES);
  const end = padded.indexOf(0);
  return end < 0 ? padded : padded.subarray(0, end);
}

export function associatedData(kind: wire.FrameKind, from: "client" | "worker", session: number): Uint8Array {
  const ad = new Uint8Array(8);
  ad.set([constants.protocolVersion, kind, from === "client" ? 0 : 1]);
  writeU32(ad, 4, session);
  return ad;
}
