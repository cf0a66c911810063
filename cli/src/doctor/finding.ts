/** A `warn` limits what the system can do. With a `FAIL` it cannot run, or cannot keep its promises. */
export interface Finding {
  level: "ok" | "warn" | "FAIL";
  text: string;
  remedy?: string;
}

export const ok = (text: string): Finding => ({ level: "ok", text });
export const warn = (text: string, remedy: string): Finding => ({ level: "warn", text, remedy });
export const fail = (text: string, remedy?: string): Finding => ({ level: "FAIL", text, remedy });
