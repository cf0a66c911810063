// The runtime that the generated code imports. Every 64-bit field of ours stays below 2^53, so it
// is set to decode them as plain numbers.
import protobuf from "protobufjs/minimal.js";

Object.assign(protobuf.util, { Long: null });
protobuf.configure();

export default protobuf;
