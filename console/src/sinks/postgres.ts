import type { SinkType } from "./destination.ts";

export const postgres: SinkType = {
  protocols: ["postgres:", "postgresql:"],
  batchMessages: 2000,
  probe: "repeat",
  // pg is slow to load, and most systems have no such sink.
  connect: async (context) => (await import("./postgres/table.ts")).connectTable(context),
};
