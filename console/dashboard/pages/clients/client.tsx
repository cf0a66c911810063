import { Ban, ChartLine, Pencil, QrCode, RefreshCw, Trash2 } from "lucide-preact";
import { useMemo } from "preact/hooks";
import type { Client } from "../../../api/index.ts";
import { api, useReadFilter, useScope } from "../../api.ts";
import { pairs, reading } from "../../format.ts";
import { useLoad } from "../../hooks.ts";
import { href } from "../../router.ts";
import { Chart } from "../../ui/chart.tsx";
import { type Dialogs, FormDialog, useDialogs } from "../../ui/dialog.tsx";
import type { Values } from "../../ui/form.tsx";
import { Card, Chips, Empty, Facts, Notice, PageHead, When } from "../../ui/parts.tsx";
import { PublishForm } from "../messages/publish.tsx";
import { MessageTable } from "../messages/table.tsx";
import { useTail } from "../messages/tail.ts";
import { AttributesField, attributeTexts, RoleField, StateBadge } from "./fields.tsx";
import { GrantDialog } from "./grant.tsx";
import { readingsOf } from "./readings.ts";

const MESSAGES = { plotted: 1000, listed: 10 };

function Activity({ name }: { name: string }) {
  const { messages, error } = useTail({ filter: useReadFilter(), from: name }, MESSAGES.plotted);
  const readings = useMemo(() => readingsOf(messages ?? []), [messages]);
  if (!messages) return <Notice text={error} />;
  const history = <a href={href("messages", { view: "history", from: name })}>History and export</a>;
  if (messages.length === 0) {
    return (
      <Card>
        <Empty Icon={ChartLine} title="No recent messages" action={history}>
          Numbers in its messages, alone or inside JSON, are plotted here as they arrive.
        </Empty>
      </Card>
    );
  }
  return (
    <>
      {readings.length > 0 && (
        <div class="grid" id="readings">
          {readings.map(({ label, timesMs, values }) => (
            <Chart
              key={label}
              title={label}
              timesMs={timesMs}
              series={[{ label: "", values }]}
              format={reading}
            />
          ))}
        </div>
      )}
      <Card title="Latest messages" aside={history}>
        <MessageTable messages={messages.slice(0, MESSAGES.listed)} oneSender />
      </Card>
    </>
  );
}

function Actions({ client, dialogs: { confirm, close } }: { client: Client; dialogs: Dialogs }) {
  const { name, state, access } = client;
  const invite = () =>
    confirm(
      `Invite ${name} again?`,
      "Its present secret stops working at once. The device keeps its unsent messages, and sends them once it has the new invite.",
      "Invite again",
      async () => (
        <GrantDialog
          grant={await api.call("POST /clients/:name/invite", { name, body: {} })}
          onClose={close}
        />
      ),
    );
  const rotate = () =>
    confirm(
      `Rotate the secret of ${name}?`,
      access === "credential"
        ? "You get a new credential file, and the present one stops working at once."
        : "It takes a new secret by itself, now or when it next connects.",
      "Rotate",
      async () => {
        const grant = await api.call("POST /clients/:name/rotate", { name });
        return grant.credential && <GrantDialog grant={grant} onClose={close} />;
      },
    );
  const revoke = () =>
    confirm(
      `Revoke ${name}?`,
      "It is disconnected, and what waits for it is discarded. Its stored messages stay.",
      "Revoke",
      async () => {
        await api.call("POST /clients/:name/revoke", { name });
      },
    );
  const forget = () =>
    confirm(
      `Remove ${name}?`,
      "It leaves the list, and its device is no longer told that it was revoked.",
      "Remove",
      async () => {
        await api.call("DELETE /clients/:name", { name });
        location.assign(href("clients"));
      },
    );
  return (
    <>
      <button type="button" onClick={invite}>
        <QrCode /> Invite again
      </button>
      {state === "active" && (
        <button type="button" onClick={rotate}>
          <RefreshCw /> Rotate
        </button>
      )}
      <button type="button" class="risky" onClick={state === "revoked" ? forget : revoke}>
        {state === "revoked" ? <Trash2 /> : <Ban />} {state === "revoked" ? "Remove" : "Revoke"}
      </button>
    </>
  );
}

function Details({ client, dialogs: { show, close } }: { client: Client; dialogs: Dialogs }) {
  const { name, role, online, rotationPending, inviteExpiresAt } = client;
  const save = async ({ word, text }: Values) => {
    await api.call("PATCH /clients/:name", {
      name,
      body: { role: word("role"), attributes: pairs(text("attributes")) },
    });
    close();
  };
  const edit = () =>
    show(
      <FormDialog title={`Edit ${name}`} submit="Save" onSubmit={save} onClose={close}>
        <RoleField initial={role} />
        <AttributesField initial={attributeTexts(client).join("\n")} />
      </FormDialog>,
    );
  const button = (
    <button type="button" class="quiet" aria-label="Edit the role and attributes" title="Edit" onClick={edit}>
      <Pencil />
    </button>
  );
  return (
    <Card title="Details" aside={button} id="details">
      <Facts
        facts={[
          ["Role", role],
          ["Attributes", <Chips key="attributes" items={attributeTexts(client)} none="none" />],
          ["Last seen", online ? "now" : <When time={client.lastSeenAt} />],
          ["Cipher suite", client.suite],
          ["Secret from", client.access === "invite" ? "an invite" : "a credential file"],
          ["Invite expires", inviteExpiresAt && <When time={inviteExpiresAt} />],
          ["Rotated", rotationPending ? "at its next handshake" : <When time={client.rotatedAt} />],
          ["Added", <When key="added" time={client.createdAt} />],
        ]}
      />
    </Card>
  );
}

export function ClientPage({ name }: { name: string }) {
  const {
    data: client,
    error,
    reload,
  } = useLoad((signal) => api.call("GET /clients/:name", { name, signal }), [], 2000);
  const dialogs = useDialogs(reload);
  const [mayRead, mayPublish] = [useScope("read"), useScope("publish")];
  const title = (
    <>
      <a class="crumb" href={href("clients")}>
        Clients
      </a>
      {name} {client && <StateBadge client={client} />}
    </>
  );
  return (
    <>
      <PageHead title={title}>{client && <Actions client={client} dialogs={dialogs} />}</PageHead>
      <Notice text={error} />
      {client && (
        <div class="columns">
          <div class="stack">
            {mayRead ? (
              <Activity name={name} />
            ) : (
              <Notice tone="info" text="This token may not read messages." />
            )}
          </div>
          <div class="stack">
            <Details client={client} dialogs={dialogs} />
            {mayPublish && client.state !== "revoked" && (
              <Card title="Send a command" id="command">
                <PublishForm topic={`commands/${name}/notice`} submit="Send" />
              </Card>
            )}
          </div>
        </div>
      )}
      {dialogs.shown}
    </>
  );
}
