import { ArrowLeftRight, ChevronRight, Database, Plus, Webhook } from "lucide-preact";
import type { Sink } from "../../api/index.ts";
import { api } from "../api.ts";
import { count, duration, lines, plural } from "../format.ts";
import { useLoad } from "../hooks.ts";
import { href, setQuery, useRoute } from "../router.ts";
import { type Dialogs, FormDialog, useDialogs } from "../ui/dialog.tsx";
import { Field, type Options, type Values } from "../ui/form.tsx";
import { Badge, Card, Chips, Notice, PageHead, Table } from "../ui/parts.tsx";
import { Quarantined } from "../ui/quarantined.tsx";
import { RowActions } from "../ui/row-actions.tsx";
import { SecretDialog } from "../ui/secret.tsx";
import { DeadLetters } from "./sinks/dead-letters.tsx";
import { storedTls, TlsFields, tlsOf } from "./sinks/tls-fields.tsx";

/** What an edit keeps is decided by `editedUrl`, in console/src/sinks/settings.ts. */
const KEPT_OF_A_URL =
  "The stored password is kept while the scheme, host, port and user stay the same. So is a hidden query, unless you change the path or give another.";
const KINDS = {
  postgres: {
    title: "PostgreSQL",
    Icon: Database,
    about: "One row for each message, never two, in the table edgeseal_messages.",
    example: "postgres://user:password@host/database",
    kept: "The stored password and hidden options are kept while the scheme, host, port and user stay the same and the query has only TLS options. TLS options are kept unless you replace them; sslmode=disable turns TLS off.",
  },
  webhook: {
    title: "Webhook",
    Icon: Webhook,
    about: "Signed batches of JSON, posted to your URL until it accepts them.",
    example: "https://example.com/edgeseal",
    kept: KEPT_OF_A_URL,
  },
  mqtt: {
    title: "MQTT bridge",
    Icon: ArrowLeftRight,
    about: "To and from a broker, for Node-RED, Telegraf or Home Assistant.",
    example: "mqtt://user:password@host:1883",
    kept: KEPT_OF_A_URL,
  },
};
const WHEN_BEHIND: Options = [
  ["skip", "Skip what was trimmed, and count the gap"],
  ["block", "Hold senders back, and lose nothing"],
];
const STARTS: Options = [
  ["oldest", "The oldest stored message"],
  ["now", "Now"],
];
const STATES = {
  starting: ["info", "Starting"],
  running: ["good", "Running"],
  retrying: ["error", "Retrying"],
} as const;

interface SinkDialogProps {
  type: Sink["type"];
  sink?: Sink;
  taken: string[];
  dialogs: Dialogs;
}

function SinkDialog({ type, sink, taken, dialogs: { show, close } }: SinkDialogProps) {
  const save = async (values: Values) => {
    const { word, text } = values;
    const name = word("name");
    if (!sink && taken.includes(name)) throw new Error(`a sink named "${name}" exists`);
    const body = {
      type,
      url: word("url"),
      filter: word("filter"),
      inbound: lines(text("inbound")),
      whenBehind: word("whenBehind") as Sink["whenBehind"],
      start: word("start") === "now" ? ("now" as const) : undefined,
      tls: tlsOf(values),
    };
    const { secret } = await api.call("PUT /sinks/:name", { name, body });
    if (!secret) return close();
    show(
      <SecretDialog title={`Signing secret of ${name}`} secret={secret} onClose={close}>
        <p class="muted">Any Standard Webhooks library checks the signatures with it.</p>
      </SecretDialog>,
    );
  };
  const urlHint = sink
    ? KINDS[type].kept
    : "Messages are opened on the way: use TLS unless the network is yours.";
  return (
    <FormDialog
      title={sink ? `Edit ${sink.name}` : `Add a ${KINDS[type].title}${type === "mqtt" ? "" : " sink"}`}
      submit="Save"
      onSubmit={save}
      onClose={close}
    >
      <Field label="Name" name="name" initial={sink?.name} readOnly={Boolean(sink)} required />
      <Field
        label="URL"
        name="url"
        initial={sink?.url}
        placeholder={KINDS[type].example}
        hint={urlHint}
        required
        mono
      />
      <Field label="Topics to send" name="filter" initial={sink?.filter ?? "sensors/#"} required mono />
      {type === "mqtt" && (
        <Field
          label="Topics to bring in"
          name="inbound"
          rows={2}
          initial={sink?.inbound.join("\n")}
          placeholder="commands/#"
          hint="Optional. Whoever can publish these on the broker can publish them here."
          mono
        />
      )}
      {!sink && <Field label="Begin at" name="start" options={STARTS} />}
      <Field
        label="If it falls a whole log behind"
        name="whenBehind"
        options={WHEN_BEHIND}
        initial={sink?.whenBehind}
      />
      <TlsFields stored={sink?.tls} />
    </FormDialog>
  );
}

export function SinksPage() {
  const { data, error, reload } = useLoad((signal) => api.call("GET /sinks", { signal }), [], 2000);
  const dialogs = useDialogs(reload);
  const sinks = data?.items ?? [];
  const { query } = useRoute();
  const opened = sinks.find(({ name }) => name === query.get("letters"));
  const edit = (type: Sink["type"], sink?: Sink) =>
    dialogs.show(
      <SinkDialog type={type} sink={sink} taken={sinks.map(({ name }) => name)} dialogs={dialogs} />,
    );
  const remove = ({ name }: Sink) =>
    dialogs.confirm(
      `Remove the sink ${name}?`,
      "It stops, and its place in the log is forgotten.",
      "Remove",
      () => api.call("DELETE /sinks/:name", { name }),
    );
  return (
    <>
      <PageHead
        title="Sinks"
        about="Copy messages into your own systems. A sink keeps its place in the log, and resumes from there."
      />
      <Notice text={error} />
      <Quarantined
        kind="sink"
        names={data?.quarantined}
        consequence="Its settings and its place in the log are discarded."
        confirm={dialogs.confirm}
        remove={(name) => api.call("DELETE /sinks/:name", { name })}
      />
      {sinks.map(({ name, error }) => (
        <Notice key={name} tone="warning" text={error && `${name} is failing: ${error}.`}>
          It keeps its place and retries.
        </Notice>
      ))}
      {sinks.length > 0 && (
        <Card id="sinks">
          <Table
            rows={sinks}
            keyOf={({ name }) => name}
            columns={[
              { title: "Name", cell: ({ name }) => <b>{name}</b> },
              {
                title: "State",
                cell: ({ state }) => <Badge tone={STATES[state][0]}>{STATES[state][1]}</Badge>,
              },
              {
                title: "Destination",
                cell: ({ url, tls }) => (
                  <>
                    <span class="topic" title={url}>
                      {url}
                    </span>
                    {storedTls(tls).length > 0 && (
                      <small class="muted">With a {storedTls(tls).join(" and a ")}</small>
                    )}
                  </>
                ),
              },
              {
                title: "Topics",
                cell: ({ filter, inbound }) => (
                  <Chips
                    items={
                      inbound.length > 0
                        ? [`out ${filter}`, ...inbound.map((text) => `in ${text}`)]
                        : [filter]
                    }
                  />
                ),
              },
              {
                title: "If behind",
                cell: ({ whenBehind, gaps }) =>
                  gaps > 0 ? (
                    <Badge tone="warning">
                      {whenBehind}, {plural(gaps, "gap")}
                    </Badge>
                  ) : (
                    whenBehind
                  ),
              },
              { title: "Sent", kind: "number", cell: ({ sent }) => count(sent) },
              {
                title: "Dead letters",
                kind: "number",
                cell: ({ name, deadLetters }) => (
                  <a
                    href={href("sinks", { letters: name })}
                    aria-label={`${plural(deadLetters, "dead letter")} of ${name}`}
                  >
                    {deadLetters > 0 ? (
                      <Badge tone="warning">
                        {count(deadLetters)} <ChevronRight />
                      </Badge>
                    ) : (
                      0
                    )}
                  </a>
                ),
              },
              { title: "Lag", kind: "number", cell: ({ lagMs }) => duration(lagMs) },
              {
                title: "Actions",
                kind: "actions",
                cell: (sink) => (
                  <RowActions
                    name={sink.name}
                    onEdit={() => edit(sink.type, sink)}
                    onRemove={() => remove(sink)}
                  />
                ),
              },
            ]}
          />
        </Card>
      )}
      {opened && (
        <DeadLetters
          key={opened.name}
          name={opened.name}
          onChange={reload}
          onClose={() => setQuery({ letters: undefined })}
        />
      )}
      <div class="grid">
        {(Object.keys(KINDS) as Sink["type"][]).map((type) => {
          const { title, Icon, about } = KINDS[type];
          return (
            <div key={type} class="card kind">
              <span class="emblem">
                <Icon />
              </span>
              <h2>{title}</h2>
              <p class="muted">{about}</p>
              <button type="button" onClick={() => edit(type)}>
                <Plus /> Add {title}
              </button>
            </div>
          );
        })}
      </div>
      {dialogs.shown}
    </>
  );
}
