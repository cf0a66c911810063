import Type, { type Static } from "typebox";
import { Choice, Count, Exact, Limit, NamedList, Text, Time } from "./common.ts";
import { LIMITS } from "./limits.ts";

const Length = (minimum: number, description: string) =>
  Type.Optional(Type.Integer({ minimum, maximum: LIMITS.alertWaitMs, description }));

const settings = {
  filter: Type.String({ maxLength: 1024, description: "The topics to watch" }),
  field: Type.Optional(
    Type.String({
      minLength: 1,
      maxLength: 256,
      description: "The number to compare, such as `air.celsius`. A bare number is the field `value`",
    }),
  ),
  above: Type.Optional(Count("Raise it when the field is more than this")),
  below: Type.Optional(Count("Raise it when the field is less than this")),
  forMs: Length(0, "How long the threshold must stay crossed before the alert is raised: 0 unless set"),
  silentMs: Length(1000, "In place of a threshold: raise it when a sender has sent nothing for this long"),
};

export const AlertSettings = Exact(settings);
export type AlertSettings = Static<typeof AlertSettings>;

export const Alert = Type.Object({
  name: Type.String(),
  ...settings,
  open: Count("How many are raised and not yet cleared"),
  state: Choice(["starting", "running", "paused", "retrying"], "While it is `retrying`, `error` says why"),
  error: Type.Optional(Type.String()),
  pauseReason: Type.Optional(Text("Why no time is being counted towards `forMs` or `silentMs`")),
  createdAt: Time("When it was added"),
  version: Text("Changes with every edit. Send it as If-Match, so as not to undo someone else's edit"),
});
export type Alert = Static<typeof Alert>;

export const OpenAlert = Type.Object({
  alert: Text("The alert's name"),
  from: Text("The sender"),
  topic: Text("The topic that crossed the threshold, or on which the sender was last heard"),
  value: Type.Optional(Count("The reading that raised it. Absent for silence")),
  since: Time("When the threshold was crossed, or the sender was last heard"),
  raisedAt: Time("When it was raised"),
});
export type OpenAlert = Static<typeof OpenAlert>;

export const OpenAlertQuery = Exact({
  alert: Type.Optional(Type.String({ maxLength: 64, description: "List only what this alert has raised" })),
  limit: Limit(1000, LIMITS.alertWatches),
});
export type OpenAlertQuery = Static<typeof OpenAlertQuery>;

export const OpenAlerts = Type.Object({
  items: Type.Array(OpenAlert, { description: "The latest to be raised comes first" }),
  total: Count("How many are open, including those beyond `limit`"),
});
export type OpenAlerts = Static<typeof OpenAlerts>;

export const alertRoutes = {
  "GET /alerts": {
    summary: "List alerts, those with any open first",
    scope: "admin",
    response: NamedList(Alert),
  },
  "GET /alerts/open": {
    summary: "List what is raised and not yet cleared, as far as the token may read `$alerts/NAME/SENDER`",
    scope: "read",
    confines: true,
    query: OpenAlertQuery,
    response: OpenAlerts,
  },
  "PUT /alerts/:name": {
    summary: "Add an alert, or replace its settings",
    scope: "admin",
    body: AlertSettings,
    response: Alert,
    versioned: true,
  },
  "DELETE /alerts/:name": {
    summary: "Remove an alert, and clear what it has open",
    scope: "admin",
    versioned: true,
  },
} as const;
