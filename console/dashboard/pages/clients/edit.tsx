import type { Client } from "../../../api/index.ts";
import { api } from "../../api.ts";
import { EditDialog } from "../../ui/edit-dialog.tsx";
import type { Values } from "../../ui/form.tsx";
import { AttributesField, attributesOf } from "./attributes.tsx";
import { RoleField } from "./fields.tsx";

export function EditClientDialog({ client, onClose }: { client: Client; onClose(): void }) {
  const { name } = client;
  const save = async (values: Values, { version }: Client) => {
    const body = { role: values.word("role"), attributes: attributesOf(values) };
    await api.call("PATCH /clients/:name", { name, body, ifMatch: version });
    onClose();
  };
  return (
    <EditDialog
      title={`Edit ${name}`}
      opened={client}
      read={() => api.call("GET /clients/:name", { name })}
      compared={["role", "attributes", "state", "access", "expiresAt"]}
      save={save}
      onClose={onClose}
      fields={({ role, attributes }) => (
        <>
          <RoleField initial={role} />
          <AttributesField initial={attributes} />
        </>
      )}
    />
  );
}
