import { SearchX } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import { parseDurationMs } from "../../../../lib/service/duration.ts";
import { api, isRefusal, useReadFilter, useRights } from "../../api.ts";
import { count, plural } from "../../format.ts";
import { useLoad } from "../../hooks.ts";
import { type Route, setQuery } from "../../router.ts";
import { Field } from "../../ui/form.tsx";
import { Pager } from "../../ui/pager.tsx";
import { Card, Empty, Notice, PageHead, Tabs } from "../../ui/parts.tsx";
import { boundTo } from "../../ui/query-fields.tsx";
import { Incomplete, NoArchive } from "../charts/notes.tsx";
import { CLIENTS_PAGE, type Found, findRows, PAGE_TOPICS, type Search, Sites } from "./fleet.ts";
import { LatestTable } from "./table.tsx";

const REFRESH_MS = 10_000;
/** Sites are read again this often, since clients are added and moved. */
const SITES_KEPT_MS = 300_000;
const STALE_AFTER = ["1m", "5m", "15m", "1h", "6h", "1d", "7d"];
const USUAL_STALE_AFTER = "15m";

function summary({ rows, searched }: Found): string {
  const stale = rows.filter(({ stale }) => stale).length;
  const wrong = rows.filter(({ wrongClock }) => wrongClock).length;
  return [
    rows.length === searched
      ? plural(searched, "topic")
      : `${count(rows.length)} of ${plural(searched, "topic")}`,
    stale > 0 && `${count(stale)} stale`,
    wrong > 0 && `${count(wrong)} with a wrong clock`,
  ]
    .filter(Boolean)
    .join(", ");
}

/** Give it a `key` that changes with its props, to go back to the first page. */
function Pages({ filter, from, search }: { filter: string; from?: string; search: Search }) {
  const mayList = useRights().has("clients:read");
  const [cursors, setCursors] = useState<string[]>([]);
  const cursor = cursors.at(-1);
  const sites = useMemo(
    () =>
      mayList
        ? new Sites((cursor) => api.call("GET /clients", { query: { cursor, limit: CLIENTS_PAGE } }))
        : undefined,
    [Math.floor(Date.now() / SITES_KEPT_MS)],
  );
  // A load that repeats keeps its first closure, so `sites` is among its keys.
  const load = async (signal: AbortSignal) => {
    const readPage = (cursor?: string) =>
      api.call("GET /latest", { query: { filter, from, cursor, limit: PAGE_TOPICS }, signal });
    try {
      return { at: cursor, found: await findRows(readPage, sites, { ...search, cursor }) };
    } catch (error) {
      if (!isRefusal(error, "no_archive")) throw error;
      return {};
    }
  };
  const { data, error } = useLoad(load, [cursor, sites], REFRESH_MS);
  if (!data) return error ? <Notice text={error} /> : <p class="muted">Loading…</p>;
  const { found, at } = data;
  if (!found) return <NoArchive />;
  const next = at === cursor ? found.cursor : undefined;
  const isPaged = cursors.length > 0 || found.cursor;
  const turn = (cursors: string[]) => {
    setCursors(cursors);
    scrollTo(0, 0);
  };
  return (
    <>
      <Notice text={error} />
      <Incomplete until={found.completeUntil} />
      <Card
        title={summary(found)}
        aside={isPaged && `on page ${cursors.length + 1}, in order of topic`}
        id="fleet"
      >
        {found.rows.length > 0 ? (
          <LatestTable rows={found.rows} />
        ) : (
          <Empty
            Icon={SearchX}
            title={search.onlyStale && found.searched > 0 ? "Nothing here is stale" : "No topic matches"}
          >
            {found.cursor
              ? "Next searches the topics that follow."
              : "Each topic is listed here once it has had a message."}
          </Empty>
        )}
        {isPaged && (
          <Pager
            onPrevious={cursor ? () => turn(cursors.slice(0, -1)) : undefined}
            onNext={next ? () => turn([...cursors, next]) : undefined}
          >
            Page {cursors.length + 1}
          </Pager>
        )}
      </Card>
    </>
  );
}

export function LatestPage({ query }: Route) {
  const rights = useRights();
  const widest = useReadFilter();
  const hasSites = rights.has("clients:read");
  const asked = query.get("stale") ?? "";
  const staleAfter = parseDurationMs(asked) ? asked : USUAL_STALE_AFTER;
  const onlyStale = query.get("show") === "stale";
  const wanted = {
    filter: query.get("filter") || widest,
    from: query.get("from") || undefined,
    search: {
      staleAfterMs: parseDurationMs(staleAfter) ?? 0,
      onlyStale,
      site: (hasSites && query.get("site")) || undefined,
    },
  };
  const problem = rights.readProblem(wanted.filter);
  return (
    <>
      <PageHead title="Latest" about="What each topic reads now, and how old that is." />
      <div class="toolbar">
        <Tabs
          label="Show"
          options={{ all: "All", stale: "Only stale" }}
          value={onlyStale ? "stale" : "all"}
          onChange={(show) => setQuery({ show })}
        />
        <Field label="Topic filter" {...boundTo(query, "filter")} placeholder={widest} mono />
        <Field label="Sender" {...boundTo(query, "from")} placeholder="any client" />
        {hasSites && <Field label="Site" {...boundTo(query, "site")} placeholder="any site" />}
        <Field
          label="Stale after"
          {...boundTo(query, "stale")}
          initial={staleAfter}
          options={[...new Set([...STALE_AFTER, staleAfter])].map((each) => [each, each])}
        />
      </div>
      {problem ? <Notice text={problem} /> : <Pages key={JSON.stringify(wanted)} {...wanted} />}
    </>
  );
}
