import { type Logger, pino } from "pino";

export type { Logger };

/** JSON lines on standard error, with the same fields as the worker's: time, level, msg. */
export function createLogger(level: string): Logger {
  return pino(
    {
      level,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    pino.destination({ fd: 2, sync: true }),
  );
}
