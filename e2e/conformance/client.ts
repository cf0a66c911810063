// What a file in clients/ says of its client. README.md has the driver's side.

/** What some rows need, and a client may lack. */
export const ABILITIES = {
  invite: "enrols from an invite, and stores and rotates its secret",
  group: "enrols from a group link",
  outbox: "`enqueue` stores a message while the link is down",
  ids: "tells a message's id",
  metadata: "carries the sender, content type, capture time and headers",
  ttl: "publishes with a time to live",
  codes: "tells the cause of each failure by the SDK's code",
  events: "reports `status`, `refused`, `ended` and `loss`, and answers `pending`",
  requests: "makes and answers requests",
};
export type Ability = keyof typeof ABILITIES;

export interface ClientUnderTest {
  /** Builds what it must, in an empty folder of its own, and gives the driver's command line. */
  prepare(folder: string): Promise<string[]>;
  /** For the driver. */
  env?: NodeJS.ProcessEnv;
  /** Why an ability or a row, by its id, cannot apply to this client. */
  lacks?: Record<string, string>;
}
