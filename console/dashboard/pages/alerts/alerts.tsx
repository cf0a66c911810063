import { BellRing, Plus } from "lucide-preact";
import constants from "../../../../proto/constants.json" with { type: "json" };
import { conditionOf } from "../../../api/alert-words.ts";
import type { Alert } from "../../../api/index.ts";
import { api, useRights } from "../../api.ts";
import { PIPELINE } from "../../doubt.ts";
import { count } from "../../format.ts";
import { useLoad } from "../../hooks.ts";
import { href } from "../../router.ts";
import { useDialogs } from "../../ui/dialog.tsx";
import { Badge, Card, Chips, Empty, Notice, PageHead, Table } from "../../ui/parts.tsx";
import { Quarantined } from "../../ui/quarantined.tsx";
import { RowActions } from "../../ui/row-actions.tsx";
import { AlertDialog } from "./alert-dialog.tsx";
import { OpenAlertsCard } from "./open-alerts.tsx";

const OPEN_SHOWN = 100;
const EVERY_ALERT = `${constants.alertsTopic}/#`;
const CONSEQUENCE = "What it has open is cleared, with a message for each.";

const STATES = {
  starting: ["info", "Starting"],
  running: ["good", "Watching"],
  paused: ["warning", "Paused"],
  retrying: ["warning", "Retrying"],
} as const;

/** One that has some open may be paused or failing too, and could then neither raise nor clear any. */
function State({ state, open }: Alert) {
  const [tone, words] = STATES[state];
  return (
    <>
      {open > 0 && <Badge tone="error">{count(open)} open</Badge>}{" "}
      {(open === 0 || state !== "running") && (
        <Badge tone={tone} needs={state === "running" ? ["follower", ...PIPELINE] : ["follower"]}>
          {words}
        </Badge>
      )}
    </>
  );
}

export function AlertsPage() {
  const rights = useRights();
  const isAdmin = rights.has("admin");
  const load = (signal: AbortSignal) =>
    Promise.all([
      api.call("GET /alerts/open", { query: { limit: OPEN_SHOWN }, signal }),
      isAdmin ? api.call("GET /alerts", { signal }) : undefined,
    ]);
  const { data: [open, alerts] = [], error, reload } = useLoad(load, [], 2000);
  const dialogs = useDialogs(reload);
  const edit = (alert?: Alert) => dialogs.show(<AlertDialog alert={alert} onClose={dialogs.close} />);
  const remove = ({ name, version }: Alert) =>
    dialogs.confirm(`Remove the alert ${name}?`, CONSEQUENCE, "Remove", (send) =>
      send("DELETE /alerts/:name", { name, ifMatch: version }),
    );
  const pauseReason = alerts?.items.find((alert) => alert.pauseReason)?.pauseReason;
  const hasNone = alerts?.items.length === 0;
  return (
    <>
      <PageHead
        title="Alerts"
        about="Each is raised once and cleared once, as a message that a sink or a subscription can pass on."
      >
        {rights.reads(EVERY_ALERT) && (
          <a class="button" href={href("messages", { filter: EVERY_ALERT })}>
            Their messages
          </a>
        )}
        {isAdmin && (
          <button type="button" class="primary" onClick={() => edit()}>
            <Plus /> Add alert
          </button>
        )}
      </PageHead>
      <Notice text={error} />
      <Quarantined
        kind="alert"
        names={alerts?.quarantined}
        consequence={CONSEQUENCE}
        confirm={dialogs.confirm}
        remove={(name, send) => send("DELETE /alerts/:name", { name })}
      />
      {alerts?.items.map(({ name, error }) => (
        <Notice key={name} tone="warning" text={error && `${name} is failing: ${error}.`} />
      ))}
      <Notice
        tone="warning"
        text={pauseReason && `Alerts that count time are paused, because ${pauseReason}.`}
      />
      {open && (!hasNone || open.total > 0) && <OpenAlertsCard {...open} />}
      {hasNone && (
        <Card>
          <Empty Icon={BellRing} title="No alerts yet">
            Add one to be told when a reading stays over a threshold, or when a device falls silent.
          </Empty>
        </Card>
      )}
      {alerts && !hasNone && (
        <Card id="alerts" title="All alerts">
          <Table
            rows={alerts.items}
            keyOf={({ name }) => name}
            columns={[
              { title: "Name", cell: ({ name }) => <b>{name}</b> },
              { title: "State", cell: (alert) => <State {...alert} /> },
              { title: "Topics", cell: ({ filter }) => <Chips items={[filter]} /> },
              { title: "When", cell: (alert) => conditionOf(alert) },
              {
                title: "Actions",
                kind: "actions",
                cell: (alert) => (
                  <RowActions name={alert.name} onEdit={() => edit(alert)} onRemove={() => remove(alert)} />
                ),
              },
            ]}
          />
        </Card>
      )}
      {dialogs.shown}
    </>
  );
}
