import { Download, Eraser, Megaphone, MessagesSquare, Pause, Play, SearchX, Send } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import type { MessagePage } from "../../../api/index.ts";
import { api, useReadFilter, useScope } from "../../api.ts";
import { count, moment } from "../../format.ts";
import { useAction, useLoad } from "../../hooks.ts";
import { type Route, setQuery } from "../../router.ts";
import { Dialog, useDialogs } from "../../ui/dialog.tsx";
import { Field } from "../../ui/form.tsx";
import { Badge, Card, Empty, Notice, PageHead, Tabs } from "../../ui/parts.tsx";
import { ClearRetainedDialog } from "./clear-retained.tsx";
import { DeliveryCounts, PublishForm } from "./publish.tsx";
import { MessageTable } from "./table.tsx";
import { useTail } from "./tail.ts";

const VIEWS = { live: "Live", history: "History", sent: "Sent from here" };
const PAGE = 100;
const SENT_SHOWN = 10;

interface Wanted {
  filter: string;
  from?: string;
  since?: string;
  until?: string;
}

function Exports({ wanted }: { wanted: Wanted }) {
  return (
    <>
      {(["csv", "jsonl"] as const).map((format) => (
        <a
          key={format}
          class="button"
          download
          href={api.url("GET /messages/export", { query: { ...wanted, format } })}
        >
          <Download /> {format === "csv" ? "CSV" : "JSON Lines"}
        </a>
      ))}
    </>
  );
}

function Live({ wanted: { filter, from } }: { wanted: Wanted }) {
  const [paused, setPaused] = useState(false);
  const { messages, sampling, error } = useTail({ filter, from }, PAGE, paused);
  const controls = (
    <>
      {paused ? (
        <Badge>Paused</Badge>
      ) : sampling ? (
        <Badge tone="warning">Too fast to show all</Badge>
      ) : (
        !error && <Badge tone="good">Live</Badge>
      )}
      <button type="button" onClick={() => setPaused(!paused)}>
        {paused ? <Play /> : <Pause />} {paused ? "Resume" : "Pause"}
      </button>
    </>
  );
  return (
    <Card title="Newest first" aside={controls}>
      <Notice text={error} />
      {messages?.length === 0 && (
        <Empty Icon={MessagesSquare} title="Waiting for messages">
          They appear here as they are stored. In a filter, <code>+</code> is one level and <code>#</code> is
          the rest.
        </Empty>
      )}
      {messages && messages.length > 0 && <MessageTable messages={messages} />}
    </Card>
  );
}

function History({ wanted }: { wanted: Wanted }) {
  const [found, setFound] = useState<MessagePage>();
  const { busy, error, run } = useAction();
  const loadMore = () =>
    run(async () => {
      const page = await api.call("GET /messages", {
        query: { ...wanted, order: "newest", limit: PAGE, cursor: found?.cursor },
      });
      setFound({ ...page, items: [...(found?.items ?? []), ...page.items] });
    });
  // A rare topic may lie several pages back.
  useEffect(() => {
    if (!found || (found.more && found.items.length < PAGE)) loadMore();
  }, [found]);
  return (
    <Card
      title={found ? `${count(found.items.length)} shown, newest first` : "Searching…"}
      aside={!error && <Exports wanted={wanted} />}
    >
      <Notice text={error} />
      {found?.items.length === 0 && !found.more && (
        <Empty Icon={SearchX} title="No stored message matches">
          Try a wider filter or a longer time.
        </Empty>
      )}
      {found && found.items.length > 0 && <MessageTable messages={found.items} />}
      {found?.more && (
        <footer>
          <button type="button" aria-busy={busy} onClick={() => busy || loadMore()}>
            Show older
          </button>
        </footer>
      )}
    </Card>
  );
}

function Sent({ wanted: { filter } }: { wanted: Wanted }) {
  const query = { filter, from: "$console", order: "newest", limit: SENT_SHOWN } as const;
  const { data, error } = useLoad((signal) => api.call("GET /messages", { query, signal }), [], 2000);
  return (
    <Card title="The latest, and what became of them">
      <Notice text={error} />
      {data?.items.length === 0 && (
        <Empty Icon={Send} title="Nothing has been sent from here">
          What you publish in the dashboard or through the REST API is listed here, with its deliveries.
        </Empty>
      )}
      <ul class="sent">
        {data?.items.map(({ id, topic, text, receivedAt, token }) => (
          <li key={id}>
            <div>
              <p class="topic">{topic}</p>
              <p class="payload">{text?.slice(0, 240)}</p>
              <p class="muted note">
                {moment(receivedAt)}, by {token}
              </p>
            </div>
            <DeliveryCounts id={id} />
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Reader({ query }: { query: URLSearchParams }) {
  const views = useScope("publish") ? VIEWS : ({ live: VIEWS.live, history: VIEWS.history } as typeof VIEWS);
  const view =
    (Object.keys(views) as (keyof typeof VIEWS)[]).find((view) => view === query.get("view")) ?? "live";
  const widest = useReadFilter();
  const given = (name: string) => query.get(name) || undefined;
  const time = (name: string) => new Date(given(name) ?? "").toJSON() ?? undefined;
  const wanted = {
    filter: given("filter") ?? widest,
    from: given("from"),
    since: time("since"),
    until: time("until"),
  };
  const bound = (name: string) => ({
    name,
    initial: given(name),
    onChange: (value: string) => setQuery({ [name]: value.trim() }),
  });
  const View = { live: Live, history: History, sent: Sent }[view];
  return (
    <>
      <div class="toolbar">
        <Tabs label="View" options={views} value={view} onChange={(view) => setQuery({ view })} />
        <Field label="Topic filter" {...bound("filter")} placeholder={widest} mono />
        {view !== "sent" && <Field label="Sender" {...bound("from")} placeholder="any client" />}
        {view === "history" && <Field label="Since" {...bound("since")} type="datetime-local" />}
        {view === "history" && <Field label="Until" {...bound("until")} type="datetime-local" />}
      </div>
      <View key={JSON.stringify(wanted)} wanted={wanted} />
    </>
  );
}

export function MessagesPage({ query }: Route) {
  const { shown, show, close } = useDialogs();
  const [mayRead, mayPublish, isAdmin] = [useScope("read"), useScope("publish"), useScope("admin")];
  const compose = (title: string, topic: string, hint: string) => () =>
    show(
      <Dialog title={title} onClose={close}>
        <PublishForm topic={topic} hint={hint} submit="Send" />
      </Dialog>,
    );
  return (
    <>
      <PageHead title="Messages" about="Everything that clients publish, as the log holds it.">
        {isAdmin && (
          <button
            type="button"
            onClick={() => show(<ClearRetainedDialog filter={query.get("filter") ?? ""} onClose={close} />)}
          >
            <Eraser /> Clear retained
          </button>
        )}
        {mayPublish && (
          <>
            <button
              type="button"
              onClick={compose(
                "Broadcast",
                "commands/all/notice",
                "Every device may subscribe to commands/all/#.",
              )}
            >
              <Megaphone /> Broadcast
            </button>
            <button
              type="button"
              class="primary"
              onClick={compose("Publish", "", "A device may subscribe to commands/ITS-NAME/#.")}
            >
              <Send /> Publish
            </button>
          </>
        )}
      </PageHead>
      {mayRead ? (
        <Reader query={query} />
      ) : (
        <Notice tone="info" text="This token may publish, but not read." />
      )}
      {shown}
    </>
  );
}
