import { ChevronLeft, ChevronRight, FileUp, Plus, Printer, SearchX, TabletSmartphone } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Client, ClientQuery, Grant } from "../../../api/index.ts";
import { api } from "../../api.ts";
import { count, plural } from "../../format.ts";
import { useLoad, useSettled } from "../../hooks.ts";
import { href, setQuery } from "../../router.ts";
import { useDialogs } from "../../ui/dialog.tsx";
import { Field, type Options } from "../../ui/form.tsx";
import { Card, Chips, type Column, Empty, Notice, PageHead, Table, When } from "../../ui/parts.tsx";
import { Quarantined } from "../../ui/quarantined.tsx";
import { attributeTexts, StateBadge, useRoleOptions } from "./fields.tsx";
import { AddClientDialog } from "./grant.tsx";
import { Sheet } from "./sheet.tsx";

const PAGE = 50;
const STATES: Record<string, [label: string, query: ClientQuery]> = {
  "": ["Any", {}],
  online: ["Online", { online: true }],
  offline: ["Offline", { state: "active", online: false }],
  invited: ["Invited", { state: "invited" }],
  revoked: ["Revoked", { state: "revoked" }],
};
const STATE_OPTIONS: Options = Object.entries(STATES).map(([value, [label]]) => [value, label]);

const COLUMNS: Column<Client>[] = [
  {
    title: "Name",
    cell: ({ name }) => (
      <a class="name" href={href(`clients/${name}`)}>
        {name}
      </a>
    ),
  },
  { title: "State", cell: (client) => <StateBadge client={client} /> },
  { title: "Role", cell: ({ role }) => role },
  { title: "Attributes", kind: "extra", cell: (client) => <Chips items={attributeTexts(client)} /> },
  { title: "Last seen", cell: ({ online, lastSeenAt }) => (online ? "now" : <When time={lastSeenAt} />) },
];

async function inviteAgain(wanted: ClientQuery): Promise<Grant[]> {
  const grants: Grant[] = [];
  let cursor: string | undefined;
  do {
    const page = await api.call("GET /clients", { query: { ...wanted, cursor, limit: 20 } });
    grants.push(
      ...(await Promise.all(
        page.items.map(({ name }) => api.call("POST /clients/:name/invite", { name, body: {} })),
      )),
    );
    cursor = page.cursor;
  } while (cursor);
  return grants;
}

export function ClientsPage({ query }: { query: URLSearchParams }) {
  const [typed = "", role = "", state = ""] = ["search", "role", "state"].map(
    (name) => query.get(name) ?? "",
  );
  const wanted = { search: useSettled(typed) || undefined, role: role || undefined, ...STATES[state]?.[1] };
  const identity = JSON.stringify(wanted);
  const [paging, setPaging] = useState({ identity, cursors: [] as string[] });
  const cursors = paging.identity === identity ? paging.cursors : [];
  const cursor = cursors.at(-1);
  const load = (signal: AbortSignal) =>
    api.call("GET /clients", { query: { ...wanted, cursor, limit: PAGE }, signal });
  const { data, error, reload } = useLoad(load, [identity, cursor], 3000);
  const dialogs = useDialogs(reload);
  const roles = useRoleOptions() ?? [];
  const [sheet, setSheet] = useState<Grant[]>();
  if (sheet) return <Sheet grants={sheet} onDone={() => setSheet(undefined)} />;

  const reprint = () =>
    dialogs.confirm(
      `Invite ${plural(data?.total ?? 0, "client")} again?`,
      "Each gets a new QR code, on a sheet to print. Their earlier invites stop working.",
      "Invite again",
      async () => setSheet(await inviteAgain(wanted)),
    );
  const actions = (
    <>
      <a class="button" href={href("clients", { import: "1" })}>
        <FileUp /> Import CSV
      </a>
      <button
        type="button"
        class="primary"
        onClick={() => dialogs.show(<AddClientDialog dialogs={dialogs} />)}
      >
        <Plus /> Add client
      </button>
    </>
  );
  const first = cursors.length * PAGE;
  const turn = (cursors: string[]) => setPaging({ identity, cursors });
  return (
    <>
      <PageHead
        title="Clients"
        about="Devices, browsers and back ends. Each has a name, a role and a secret of its own."
      >
        {actions}
      </PageHead>
      <div class="toolbar">
        <div class="field wide">
          <label for="search">Search</label>
          <input
            id="search"
            type="search"
            placeholder="Name, role or attribute"
            value={typed}
            onInput={(event) => setQuery({ search: event.currentTarget.value })}
          />
        </div>
        <Field
          label="State"
          name="state"
          options={STATE_OPTIONS}
          initial={state}
          onChange={(state) => setQuery({ state })}
        />
        <Field
          label="Role"
          name="withRole"
          options={[["", "Any"], ...roles]}
          initial={role}
          onChange={(role) => setQuery({ role })}
        />
        {state === "invited" && Boolean(data?.total) && (
          <button type="button" onClick={reprint}>
            <Printer /> New QR sheet
          </button>
        )}
      </div>
      <Notice text={error} />
      <Quarantined
        kind="client"
        names={data?.quarantined}
        consequence="Its secret, its subscriptions and what waits for it are discarded. Its stored messages stay."
        confirm={dialogs.confirm}
        remove={(name) => api.call("DELETE /clients/:name", { name })}
      />
      {data && (
        <Card id="clients">
          {data.total > 0 ? (
            <>
              <Table rows={data.items} columns={COLUMNS} keyOf={({ name }) => name} />
              <footer>
                <span class="muted" role="status">
                  {count(first + 1)}–{count(first + data.items.length)} of {count(data.total)}
                </span>
                <button type="button" disabled={!cursor} onClick={() => turn(cursors.slice(0, -1))}>
                  <ChevronLeft /> Previous
                </button>
                <button
                  type="button"
                  disabled={!data.cursor}
                  onClick={() => data.cursor === cursor || turn([...cursors, data.cursor ?? ""])}
                >
                  Next <ChevronRight />
                </button>
              </footer>
            </>
          ) : identity === "{}" && !data.quarantined ? (
            <Empty Icon={TabletSmartphone} title="No clients yet" action={actions}>
              Add one and scan its QR code with a phone, or import a whole fleet from a spreadsheet.
            </Empty>
          ) : (
            <Empty Icon={SearchX} title="No client matches">
              The search looks in names, roles and the values of attributes.
            </Empty>
          )}
        </Card>
      )}
      {dialogs.shown}
    </>
  );
}
