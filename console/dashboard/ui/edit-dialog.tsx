import { type ComponentChildren, Fragment } from "preact";
import { useState } from "preact/hooks";
import { isRefusal } from "../api.ts";
import { differencesBetween } from "../differences.ts";
import { FormDialog } from "./dialog.tsx";
import { Differences } from "./differences.tsx";
import type { Values } from "./form.tsx";
import { Notice } from "./parts.tsx";

interface EditDialogProps<Item> {
  title: string;
  /** As it was when the form opened. Later values are ignored, so that polling cannot refresh its version. */
  opened: Item;
  /** Reads it as it is now. `undefined` if it has been removed. */
  read(): Promise<Item | undefined>;
  /** The fields that are compared, to show what a colleague has changed. */
  compared: (keyof Item)[];
  /** Must send `base.version` as `ifMatch`. */
  save(values: Values, base: Item): Promise<unknown>;
  fields(base: Item): ComponentChildren;
  onClose(): void;
}

/** PUT would replace what has the name. Pass a list that was read just now, since a colleague may have taken it. */
export function requireFreeName(
  kind: string,
  name: string,
  { items, quarantined = [] }: { items: { name: string }[]; quarantined?: string[] },
): void {
  if (items.some((other) => other.name === name) || quarantined.includes(name))
    throw new Error(`${/^[aeiou]/.test(kind) ? "an" : "a"} ${kind} named "${name}" exists`);
}

function unlessRemoved(error: unknown): undefined {
  if (!isRefusal(error, "not_found")) throw error;
}

/** A form that cannot undo a change which was made while it was open. */
export function EditDialog<Item extends { version?: string }>(props: EditDialogProps<Item>) {
  const { title, opened, read, compared, save, fields, onClose } = props;
  const [base, setBase] = useState(opened);
  const [conflict, setConflict] = useState<{ theirs?: Item }>();
  const submit = async (values: Values) => {
    try {
      await save(values, base);
    } catch (error) {
      if (!isRefusal(error, "stale")) throw error;
      setConflict({ theirs: await read().catch(unlessRemoved) });
    }
  };
  const settings = (item: Item) => Object.fromEntries(compared.map((field) => [field, item[field]]));
  const theirs = conflict?.theirs;
  const load = () => {
    setBase(theirs ?? base);
    setConflict(undefined);
  };
  return (
    <FormDialog title={title} submit="Save" onSubmit={submit} onClose={onClose}>
      <Fragment key={base.version}>{fields(base)}</Fragment>
      {theirs && (
        <Notice tone="warning" text="Not saved: someone has changed this since you opened it.">
          What you typed is still above. Loading their version replaces it.
          <Differences differences={differencesBetween(settings(base), settings(theirs))} />
          <div class="row">
            <button type="button" onClick={load}>
              Load their version
            </button>
          </div>
        </Notice>
      )}
      {conflict && !theirs && (
        <Notice tone="warning" text="Not saved: someone has removed this since you opened it." />
      )}
    </FormDialog>
  );
}
