// Valid inputs for each target to start from. Each target's first lines give its format.
import constants from "../../../proto/constants.json" with { type: "json" };
import { helloPrefix, newFrame } from "../../../proto/ts/frames.ts";
import { keyOf, keys } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";

const hello = newFrame(pb.FrameKind.FRAME_KIND_HELLO, constants.helloBytes);
hello.set(helloPrefix({ suite: 1, session: 1, keyId: new Uint8Array(8), name: "door" }), 4);
const sealed = newFrame(pb.FrameKind.FRAME_KIND_DATA, 8 + 2 * 24);
sealed[12] = sealed[36] = 20;

const ACTIONS = ["entry", "frame", "connect", "control", "data", "event", "step", "wait", "change"] as const;
const [OFFICE, DOOR, INVITED] = [0, 1, 2];

function act(action: (typeof ACTIONS)[number], connection = 0, bytes = new Uint8Array()): Buffer {
  const head = Buffer.of(ACTIONS.indexOf(action), connection, bytes.length, bytes.length >> 8);
  return Buffer.concat([head, bytes]);
}

const actions = (...parts: Buffer[]) => Buffer.concat(parts);
const step = act("step");
const control = (connection: number, fields: pb.ClientControl.$Properties) =>
  actions(act("control", connection, pb.ClientControl.encode(fields).finish()), step);
const join = (connection: number, confirm = {}) =>
  actions(act("connect", connection), control(connection, { confirm }));
const subscribe = (connection: number, filter: string, durable = false) =>
  control(connection, { subscribes: [{ handle: filter.length, filter, durable, window: 2 }] });

function publish(connection: number, number: number, content: pb.Content.$Properties, fields = {}): Buffer {
  const encoded = pb.Content.encode({ payload: Buffer.from("21.5"), ...content }).finish();
  const message = { stream: Buffer.from("a stream"), number, content: encoded, ...fields };
  return actions(act("data", connection, pb.Publish.encode(message).finish()), step);
}

const both = actions(join(OFFICE), join(DOOR));
const command = (number: number, fields = {}) =>
  publish(OFFICE, number, { topic: "commands/door/a" }, fields);
const closed = act("event", DOOR, new Uint8Array(pb.ConnectionEvent.CONNECTION_EVENT_CLOSED));
const entry = pb.IngressEntry.encode({
  gateway: "0123456789abcdef",
  relayed: [
    { connection: DOOR, frame: sealed },
    { connection: 9, frame: hello },
  ],
  sentBytes: 9,
  echoes: [{ worker: "worker", sentBytes: 9 }],
}).finish();

const conversations = [
  actions(
    both,
    subscribe(OFFICE, "sensors/+/#"),
    publish(DOOR, 1, { topic: "sensors/door/a", headers: [{ name: "a", value: "b" }], contentType: "c" }),
    control(OFFICE, { acks: [{ handle: 11, position: 2 ** 52 }], heartbeat: { dataSent: 1 } }),
    control(OFFICE, { unsubscribes: [{ handle: 11 }], bye: true }),
  ),
  actions(
    both,
    subscribe(DOOR, "commands/door/#", true),
    closed,
    ...[1, 2, 3, 4, 5].map((number) => command(number, { ttlMs: number * 1000, heldBefore: number - 1 })),
    act("wait", 5),
    join(DOOR),
    subscribe(DOOR, "commands/door/#", true),
    control(DOOR, { acks: [{ handle: 15, loss: true }] }),
    join(DOOR + 3, { previousSession: 1 }),
    subscribe(DOOR + 3, "commands/door/#", true),
  ),
  actions(
    both,
    publish(OFFICE, 1, { topic: "commands/all/a", retain: true }),
    subscribe(DOOR, "commands/all/+"),
    subscribe(OFFICE, "$events/#"),
    publish(OFFICE, 2, { topic: "commands/all/a", expectsReply: true }),
    publish(DOOR, 7, { topic: "$replies/office/a/2" }, { replyPermit: new Uint8Array(24) }),
    act("change", 130, pb.Change.encode({ clients: ["door"], roles: true }).finish()),
    act("wait", 255),
  ),
  actions(
    join(INVITED, { rotate: true }),
    join(DOOR),
    act("entry", 0, entry),
    step,
    act("frame", DOOR, hello),
  ),
];

const clustered = ["|cluster_enabled:1|", "*1", "*3", ":0", ":16383", "*2", "a", ":1"];
const settings = "|redis_version:7.0|maxmemory_policy:noeviction|aof_enabled:1|";
const replies = [
  ["settings", settings, "*2", "appendfsync", "always"],
  ["layout", "|cluster_enabled:0|", "|master_host:a|master_port:1|"],
  ["layout", ...clustered],
  ["redirect", "-MOVED 1 b:2"],
  ["redirect", "-ASK 1 :3"],
  ["replicas", "|connected_slaves:1|slave0:state=online,lag=0|"],
  ["streams", "*1", "*2", keyOf(keys.log, 0), "*1", "*2", "5-1", "*2", "v", "value"],
  ...["acquire", "swap", "seat", "publish"].map((task) => [task, ":1"]),
  ["commit", "*1", ":1"],
  ["log", "*1", "*2", "5-1", "*2", "v", "sealed"],
  ["trim", "*2", ":9", ":0"],
  ["format", "*3", "1", "sealed", "_"],
  ["scan", "*2", "0", "*2", "door", "sealed"],
  ["survey", "*3", "_", "*6", "1", "9", "5-1", "head", "_", "_", "*2", "sink", "sealed"],
  ["measure", "|used_memory:9|maxmemory:10|"],
  ["ids", "*1", "5-1"],
  ["exists", "*1", ":1"],
  ["roll", "*2", "me", "4"],
];

export const seeds = {
  frames: [hello, sealed],
  topics: ["a/#\na/+/c\na/b/c", "+/+\n$a/b\n$a/b", "#\n+/#\n/"],
  vault: ["key\nfield\nvalue", "k\n\n\x19\x01\x30\x02"],
  replies: replies.map((lines) => lines.join("\n")),
  partition: conversations,
};
