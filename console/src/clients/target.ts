import type { Token } from "../../api/index.ts";

/** Who asks about which client or role, and for a change, which version of it they have seen. */
export interface Target {
  token: Token;
  name: string;
  ifMatch?: string;
}
