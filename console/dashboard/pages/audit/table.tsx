import type { Message } from "../../../api/index.ts";
import { dateTime } from "../../format.ts";
import { href } from "../../router.ts";
import { Differences } from "../../ui/differences.tsx";
import { type Column, Table } from "../../ui/parts.tsx";
import { type Entry, entryOf } from "./entries.ts";

const COLUMNS: Column<Entry>[] = [
  { title: "Time", cell: ({ time }) => <time dateTime={time}>{dateTime(time)}</time> },
  {
    title: "Actor",
    cell: ({ actor, isNamed, address }) => (
      <>
        {isNamed ? <span class="name">{actor}</span> : <i>{actor}</i>} {address && <small>{address}</small>}
      </>
    ),
  },
  { title: "Action", cell: ({ action, deed }) => <span title={action}>{deed}</span> },
  {
    title: "Target",
    // Not to the target's own page: it may be gone, and its entries are still here.
    cell: ({ kind, target }) => (
      <a class="name" href={href("audit", { kind, target })} title="Show only its entries">
        {target}
      </a>
    ),
  },
  {
    title: "What changed",
    kind: "fill",
    cell: ({ differences }) => differences.length > 0 && <Differences differences={differences} />,
  },
];

export function AuditTable({ messages, oneTarget }: { messages: Message[]; oneTarget?: boolean }) {
  // Each partition logs its entries a moment after they are made, so the log's order is not quite that of events.
  const entries = messages.map(entryOf).sort((one, other) => Date.parse(other.time) - Date.parse(one.time));
  const columns = COLUMNS.filter(({ title }) => !oneTarget || title !== "Target");
  return (
    <div class="audit">
      <Table rows={entries} columns={columns} keyOf={({ id }) => id} />
    </div>
  );
}
