import type { Message } from "../../../api/index.ts";
import { useRights, useScope } from "../../api.ts";
import { bytes, dateTime, moment } from "../../format.ts";
import { href } from "../../router.ts";
import { Dialog, useDialogs } from "../../ui/dialog.tsx";
import { Chips, type Column, Facts, Table } from "../../ui/parts.tsx";
import { Copyable } from "../../ui/secret.tsx";
import { DeliveryCounts } from "./publish.tsx";

const PREVIEW_CHARACTERS = 240;
/** Browsers show these as pictures and never run them, which is not so of SVG. */
const PICTURE = /^image\/(jpeg|png|webp|gif)$/;

export function preview({ text, base64 = "", contentType = "binary" }: Message): string {
  if (text === undefined) return `${contentType}, ${bytes((base64.replace(/=+$/, "").length * 3) >> 2)}`;
  return text === "" ? "empty" : text.slice(0, PREVIEW_CHARACTERS);
}

export function MessageDetails({ message, onClose }: { message: Message; onClose(): void }) {
  const { id, from, text, base64, contentType = "", headers, expiresAt } = message;
  const mayCount = useScope("publish");
  return (
    <Dialog title="Message" onClose={onClose}>
      <Facts
        facts={[
          ["Topic", <code key="topic">{message.topic}</code>],
          ["From", from],
          ["Token", message.token],
          ["Captured", dateTime(message.time)],
          ["Received", dateTime(message.receivedAt)],
          ["Expires", expiresAt && dateTime(expiresAt)],
          ["Retained", message.retain && "yes"],
          ["Content type", message.contentType],
          ["Headers", headers && <Chips items={Object.entries(headers).map((pair) => pair.join(": "))} />],
          ["Id", <code key="id">{id}</code>],
        ]}
      />
      {base64 && PICTURE.test(contentType) ? (
        <img class="picture" src={`data:${contentType};base64,${base64}`} alt="The payload" />
      ) : (
        <Copyable text={text ?? base64 ?? ""} label="payload" />
      )}
      {message.token && mayCount && <DeliveryCounts id={id} />}
    </Dialog>
  );
}

interface TableProps {
  messages: Message[];
  oneSender?: boolean;
  /** Adds a column with the capture time. */
  byCapture?: boolean;
}

const CAPTURED: Column<Message> = {
  title: "Captured",
  cell: ({ time }) => <time dateTime={time}>{moment(time)}</time>,
};

export function MessageTable({ messages, oneSender, byCapture }: TableProps) {
  const { shown, show, close } = useDialogs();
  const rights = useRights();
  // The list copes with a client that is not this token's, where the client's own page would be refused.
  const pageOf = (name: string) =>
    rights.seesEveryClient ? href(`clients/${name}`) : href("clients", { search: name });
  const sender: Column<Message> = {
    title: "From",
    kind: "extra",
    cell: ({ from }) =>
      rights.has("clients:read") && !from.startsWith("$") ? <a href={pageOf(from)}>{from}</a> : from,
  };
  return (
    <div class="messages">
      <Table
        rows={messages}
        keyOf={({ id }) => id}
        columns={[
          ...(byCapture ? [CAPTURED] : []),
          {
            title: "Received",
            kind: byCapture ? "extra" : undefined,
            cell: ({ receivedAt }) => <time dateTime={receivedAt}>{moment(receivedAt)}</time>,
          },
          ...(oneSender ? [] : [sender]),
          { title: "Topic", cell: ({ topic }) => <span class="topic">{topic}</span> },
          {
            title: "Payload",
            kind: "fill",
            cell: (message) => (
              <button
                type="button"
                class={message.text ? "payload" : "payload muted"}
                onClick={() => show(<MessageDetails message={message} onClose={close} />)}
              >
                {preview(message)}
              </button>
            ),
          },
        ]}
      />
      {shown}
    </div>
  );
}
