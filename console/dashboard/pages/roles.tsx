import { Plus } from "lucide-preact";
import type { Role } from "../../api/index.ts";
import { api } from "../api.ts";
import { count, lines } from "../format.ts";
import { useLoad } from "../hooks.ts";
import { href } from "../router.ts";
import { FormDialog, useDialogs } from "../ui/dialog.tsx";
import { Field, type Values } from "../ui/form.tsx";
import { Card, Chips, Notice, PageHead, Table } from "../ui/parts.tsx";
import { Quarantined } from "../ui/quarantined.tsx";
import { RowActions } from "../ui/row-actions.tsx";

export function RolesPage() {
  const { data, error, reload } = useLoad((signal) => api.call("GET /roles", { signal }), []);
  const { shown, show, close, confirm } = useDialogs(reload);
  const edit = (role?: Pick<Role, "name" | "publish" | "subscribe">) => {
    const save = async ({ word, text }: Values) => {
      const name = word("name");
      if (!role && (data?.items.some((other) => other.name === name) || data?.quarantined?.includes(name)))
        throw new Error(`a role named "${name}" exists`);
      await api.call("PUT /roles/:name", {
        name,
        body: { publish: lines(text("publish")), subscribe: lines(text("subscribe")) },
      });
      close();
    };
    show(
      <FormDialog
        title={role ? `Edit ${role.name}` : "Add a role"}
        submit="Save"
        onSubmit={save}
        onClose={close}
      >
        <Field
          label="Name"
          name="name"
          initial={role?.name}
          readOnly={Boolean(role)}
          required
          placeholder="picker"
        />
        <Field
          label="May publish to"
          name="publish"
          rows={3}
          initial={role?.publish.join("\n")}
          placeholder="sensors/{client}/#"
          mono
        />
        <Field
          label="May subscribe to"
          name="subscribe"
          rows={3}
          initial={role?.subscribe.join("\n")}
          placeholder={"commands/{client}/#\nsites/{site}/#"}
          hint="One filter on each line. {client} is the client's name, and {site} or the like is one of its attributes."
          mono
        />
      </FormDialog>,
    );
  };
  const remove = ({ name }: Role) =>
    confirm(`Remove the role ${name}?`, "This works only when no client has it.", "Remove", () =>
      api.call("DELETE /roles/:name", { name }),
    );
  return (
    <>
      <PageHead
        title="Roles"
        about="The topics that clients may use. A change applies at once, to those that are connected too."
      >
        <button type="button" class="primary" onClick={() => edit()}>
          <Plus /> Add role
        </button>
      </PageHead>
      <Notice text={error} />
      <Quarantined
        kind="role"
        names={data?.quarantined}
        consequence="This works only when no client has it."
        confirm={confirm}
        remove={(name) => api.call("DELETE /roles/:name", { name })}
        replace={(name) => edit({ name, publish: [], subscribe: [] })}
      />
      {data && (
        <Card id="roles">
          <Table
            rows={data.items}
            keyOf={({ name }) => name}
            columns={[
              { title: "Name", cell: ({ name }) => <b>{name}</b> },
              { title: "May publish to", cell: ({ publish }) => <Chips items={publish} none="nothing" /> },
              {
                title: "May subscribe to",
                cell: ({ subscribe }) => <Chips items={subscribe} none="nothing" />,
              },
              {
                title: "Clients",
                kind: "number",
                cell: ({ name, clients }) => <a href={href("clients", { role: name })}>{count(clients)}</a>,
              },
              {
                title: "Actions",
                kind: "actions",
                cell: (role) =>
                  role.builtIn ? (
                    <span class="muted">built in</span>
                  ) : (
                    <RowActions name={role.name} onEdit={() => edit(role)} onRemove={() => remove(role)} />
                  ),
              },
            ]}
          />
        </Card>
      )}
      {shown}
    </>
  );
}
