// `edgeseal bench microcontroller`: the C client's sizes on a Cortex-M4, beside those published for coreMQTT.
import { join } from "node:path";
import { parseArgs } from "node:util";
import {
  buildFirmware,
  clientBuffers,
  powerOn,
  SUITE,
  sizeOf,
} from "../../../edge-client/c/cortex-m4/firmware.ts";
import { startSystem } from "../../support/system.ts";

const CORE_MQTT = {
  // "6.9K" with -Os.
  flash: 6900,
  source: "https://docs.aws.amazon.com/freertos/latest/userguide/coremqtt.html",
};

/** The stack and the heap are measured on a device that enrols, publishes, is refused and answers a request. */
async function measureRun() {
  const system = await startSystem();
  const device = powerOn(join(system.dir, "flash"));
  try {
    await device.start(await system.addInvite("meter", { suite: SUITE }), true);
    await device.subscribe("commands/meter/#");
    await device.publish("forbidden", "x".repeat(600));
    await device.next("refused");
    await system.api.call("POST /requests", {
      body: { topic: "commands/meter/echo", text: "x".repeat(600) },
    });
    return await device.memory();
  } finally {
    await device.cutPower();
    await system.close();
  }
}

const { values: flags } = parseArgs({ options: { quick: { type: "boolean" }, json: { type: "boolean" } } });
await buildFirmware();
const [client, primitives, run] = [await sizeOf("client"), await sizeOf("primitives"), await measureRun()];
const buffers = await clientBuffers();

const rows: {
  part: string;
  flash: number;
  static?: number;
  stack?: number;
  heap?: number;
  source?: string;
}[] = [
  {
    part: `edgeseal, with ${SUITE}`,
    flash: client.flash,
    static: client.variables + buffers,
    stack: run.stack,
    heap: 0,
  },
  ...(flags.quick
    ? []
    : [{ part: "edgeseal, with estate-tweaes", flash: (await sizeOf("client", "estate-tweaes")).flash }]),
  {
    part: "Mbed TLS: the handshake's primitives",
    flash: primitives.flash,
    static: primitives.variables,
    stack: run.primitivesStack,
    heap: run.primitivesHeap,
  },
  ...(flags.quick
    ? []
    : [{ part: "Mbed TLS: a TLS 1.2 client, with those", flash: (await sizeOf("tls")).flash }]),
  { part: "coreMQTT, as published", ...CORE_MQTT },
];

if (flags.json) console.log(JSON.stringify(rows));
else {
  console.log("| bytes on a Cortex-M4 | flash | static RAM | stack | heap |\n|---|---:|---:|---:|---:|");
  for (const row of rows) {
    const sizes = [row.flash, row.static, row.stack, row.heap].map(
      (size) => size?.toLocaleString("en") ?? "",
    );
    console.log(`| ${[row.part, ...sizes].join(" | ")} |`);
  }
  console.log(
    `\ncoreMQTT has no cipher, enrolment or stored outbox, and relies on TLS. Source: ${CORE_MQTT.source}`,
  );
}
