import { Plus, X } from "lucide-preact";
import { useState } from "preact/hooks";
import { useRights } from "../../api.ts";
import { LITERAL_TEXT, type Values } from "../../ui/form.tsx";
import { attributesFrom } from "./attribute-rows.ts";

interface AttributesProps {
  label?: string;
  hint?: string;
  initial?: Record<string, string>;
}

export function attributesOf({ all }: Values): Record<string, string> {
  return attributesFrom(all("attributeName"), all("attributeValue"));
}

/** A phone adds a space after a word. Only what was typed is trimmed, so a stored value stays as it is. */
function trim({ currentTarget }: { currentTarget: HTMLInputElement }): void {
  currentTarget.value = currentTarget.value.trim();
}

/** Two fields for each attribute, so that no character needs quoting. Those that confine the token are fixed. */
export function AttributesField({
  label = "Attributes",
  hint = "Optional, and any text, such as site and Leeds. A role can use them in its filters, as {site}.",
  initial = {},
}: AttributesProps) {
  const fixed = new Map(useRights().where);
  const [rows, setRows] = useState(() => {
    const given = [...new Map([...fixed, ...Object.entries(initial)])];
    if (given.length === 0) given.push(["", ""]);
    return given.map(([name, value], id) => ({ id, name, value }));
  });
  const add = () => setRows([...rows, { id: (rows.at(-1)?.id ?? 0) + 1, name: "", value: "" }]);
  return (
    <fieldset class="field attributes">
      <legend>{label}</legend>
      {rows.map((row, index) => {
        const common = { ...LITERAL_TEXT, readOnly: fixed.has(row.name), onChange: trim };
        return (
          <div key={row.id}>
            <input
              {...common}
              name="attributeName"
              aria-label={`Name of attribute ${index + 1}`}
              placeholder="name"
              defaultValue={row.name}
            />
            <input
              {...common}
              name="attributeValue"
              aria-label={`Value of attribute ${index + 1}`}
              placeholder="value"
              defaultValue={row.value}
            />
            {!common.readOnly && (
              <button
                type="button"
                class="quiet"
                aria-label={`Remove attribute ${index + 1}`}
                title="Remove"
                onClick={() => setRows(rows.filter((other) => other !== row))}
              >
                <X />
              </button>
            )}
          </div>
        );
      })}
      <small>
        {hint} {fixed.size > 0 && `Your token fixes ${[...fixed.keys()].join(" and ")}.`}
      </small>
      <button type="button" class="small" onClick={add}>
        <Plus /> Add attribute
      </button>
    </fieldset>
  );
}
