// The relay against one real system. The tests of each file here run side by side, each with clients of its own.
import { afterAll, beforeAll, describe, vi } from "vitest";
import { clientTests } from "./clients.ts";
import { firmwareTests } from "./firmwares.ts";
import { loginTests } from "./logins.ts";
import { messageTests } from "./messages.ts";
import { outageTests } from "./outages.ts";
import { rotationTests } from "./rotations.ts";
import { sessionTests } from "./sessions.ts";
import { Site } from "./site.ts";

vi.setConfig({ maxConcurrency: 6 });
const site = new Site();
beforeAll(() => site.start());
afterAll(() => site.close());

describe.concurrent("logins", () => loginTests(site));
describe.concurrent("messages", () => messageTests(site));
describe.concurrent("sessions", () => sessionTests(site));
describe.concurrent("outages", () => outageTests(site));
describe.concurrent("rotations", () => rotationTests(site));
describe.concurrent("firmwares", () => firmwareTests(site));
describe.concurrent("real clients", () => clientTests(site));
