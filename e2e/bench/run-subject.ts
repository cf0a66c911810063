// One subject in a process of its own, which trusts the run's certificate and starts with an empty heap.
import { type CaseName, DEVICES, runCases } from "./cases.ts";
import type { Report, Setting, Subject, Tls } from "./subject.ts";

export const SUBJECTS = {
  edgeseal: async (setting: Setting) => (await import("./edgeseal.ts")).startEdgeseal(setting),
  "peer:mosquitto": async (setting: Setting) => (await import("./mosquitto.ts")).startMosquitto(setting),
  "peer:jetstream": async (setting: Setting) =>
    (await import("./jetstream.ts")).startJetStream(setting, false),
  "peer:jetstream-fsync": async (setting: Setting) =>
    (await import("./jetstream.ts")).startJetStream(setting, true),
} satisfies Record<string, (setting: Setting) => Promise<Subject>>;

export interface Order {
  subject: keyof typeof SUBJECTS;
  cases: readonly CaseName[];
  seconds: number;
  dir: string;
  tls: Tls;
}

process.once("message", async ({ subject: name, cases, seconds, dir, tls }: Order) => {
  const report: Report = (row, value, unit) => process.send?.({ case: row, subject: name, value, unit });
  let subject: Subject | undefined;
  try {
    subject = await SUBJECTS[name]({ dir, tls, devices: DEVICES });
    await runCases(subject, cases, seconds, report);
  } catch (error) {
    console.error(`edgeseal bench pipeline: ${name}: ${error instanceof Error ? error.message : error}`);
    process.exitCode = 1;
  }
  await subject?.close();
  process.exit();
});
