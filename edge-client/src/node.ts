// The SDK in Node.
import type { Connect } from "./api.ts";
import { connectOn } from "./connect.ts";
import { nodePlatform } from "./node-platform.ts";

export * from "./api.ts";

export const connect: Connect = (access, options) => connectOn(nodePlatform, access, options);
