import { useState } from "preact/hooks";
import type { BulkChange, BulkResult, ClientMatch } from "../../../api/index.ts";
import { api, useRights } from "../../api.ts";
import { count, plural } from "../../format.ts";
import { useLoad } from "../../hooks.ts";
import { Dialog } from "../../ui/dialog.tsx";
import { Field, Form, type Options, type Values } from "../../ui/form.tsx";
import { Chips, Notice } from "../../ui/parts.tsx";
import { InviteLifeField, RoleField } from "./fields.tsx";

const NAMES_SHOWN = 5;

interface BulkAction {
  label: string;
  verb: string;
  /** What cannot be taken back. */
  warning?: string;
  change(values: Values): Omit<BulkChange, "match" | "expected">;
}

const ACTIONS = {
  role: {
    label: "Set their role",
    verb: "Change",
    change: ({ word }) => ({ action: "change", role: word("role") }),
  },
  set: {
    label: "Set an attribute",
    verb: "Change",
    change: ({ word }) => ({ action: "change", attributes: { [word("attribute")]: word("value") } }),
  },
  unset: {
    label: "Remove an attribute",
    verb: "Change",
    change: ({ word }) => ({ action: "change", attributes: { [word("attribute")]: null } }),
  },
  invite: {
    label: "Invite them again",
    verb: "Invite",
    warning:
      "Their present secrets, invites and credential files stop working at once. Each gets a new QR code, on a sheet to print or download.",
    change: ({ number }) => ({ action: "invite", inviteTtlMs: number("inviteTtlMs") }),
  },
  approve: {
    label: "Approve them",
    verb: "Approve",
    change: () => ({ action: "approve" }),
  },
  revoke: {
    label: "Revoke them",
    verb: "Revoke",
    warning: "They are disconnected, and what waits for them is discarded. Their stored messages stay.",
    change: () => ({ action: "revoke" }),
  },
} satisfies Record<string, BulkAction>;
export type BulkChoice = keyof typeof ACTIONS;
const CHOICES: Options = Object.entries(ACTIONS).map(([choice, { label }]) => [choice, label]);

interface BulkProps {
  match: ClientMatch;
  initial: BulkChoice;
  onDone(result: BulkResult): void;
  onClose(): void;
}

export function BulkDialog({ match, initial, onDone, onClose }: BulkProps) {
  const rights = useRights();
  const [choice, setChoice] = useState(initial);
  // Not polled: the number that is sent must be the one that the person has read.
  const { data, error, reload } = useLoad(
    (signal) => api.call("GET /clients", { query: { ...match, limit: NAMES_SHOWN }, signal }),
    [],
  );
  const { verb, warning, change }: BulkAction = ACTIONS[choice];
  const total = data?.total ?? 0;
  const others = total - (data?.items.length ?? 0);
  const submit = async (values: Values) => {
    const attribute = values.word("attribute");
    if (rights.where.some(([name]) => name === attribute))
      throw new Error(`your token fixes ${attribute}, so only an admin can change it`);
    try {
      onDone(await api.call("POST /clients/bulk", { body: { match, expected: total, ...change(values) } }));
    } catch (error) {
      // The console refuses if the number has changed. The next attempt is then for the new one, once it is shown.
      reload();
      throw error;
    }
  };
  return (
    <Dialog title="Act on all that match" onClose={onClose}>
      <Notice text={error} />
      {data && (
        <div class="stack tight" role="status">
          <b>
            {plural(total, "client matches", "clients match")}
            {Object.values(match).every((value) => value === undefined) && ", since no search is set"}.
          </b>
          <p>
            <Chips items={data.items.map(({ name }) => name)} none="" />{" "}
            {others > 0 && <span class="muted">and {count(others)} more</span>}
          </p>
        </div>
      )}
      {total > 0 && (
        <Form
          submit={`${verb} ${plural(total, "client")}`}
          danger={Boolean(warning)}
          onSubmit={submit}
          onCancel={onClose}
        >
          <Field
            label="Action"
            name="action"
            options={CHOICES.filter(([each]) => each !== "approve" || match.state === "pending")}
            initial={initial}
            onChange={(value) => setChoice(value as BulkChoice)}
          />
          {choice === "role" && <RoleField />}
          {(choice === "set" || choice === "unset") && (
            <Field label="Attribute" name="attribute" placeholder="floor" required />
          )}
          {choice === "set" && (
            <Field label="Value" name="value" hint="Any text. Their other attributes stay." required />
          )}
          {choice === "invite" && <InviteLifeField />}
          {warning && (
            <p>
              {warning}{" "}
              {choice === "invite" && !match.state && "Revoked clients are passed over, as are pending ones."}
            </p>
          )}
        </Form>
      )}
    </Dialog>
  );
}
