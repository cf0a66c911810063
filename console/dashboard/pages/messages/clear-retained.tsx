import { useEffect, useMemo, useState } from "preact/hooks";
import { api } from "../../api.ts";
import { plural } from "../../format.ts";
import { Dialog } from "../../ui/dialog.tsx";
import { Check, Field, Form, type Values } from "../../ui/form.tsx";
import { Notice } from "../../ui/parts.tsx";

export function ClearRetainedDialog({ filter, onClose }: { filter: string; onClose(): void }) {
  const [progress, setProgress] = useState<{ cleared: number; done: boolean }>();
  // Closing the dialog stops the clearing.
  const closed = useMemo(() => new AbortController(), []);
  useEffect(() => () => closed.abort(), []);
  const clear = async ({ word }: Values) => {
    let cleared = 0;
    setProgress(undefined);
    for await (cleared of api.clearRetained(word("filter"), closed.signal))
      setProgress({ cleared, done: false });
    setProgress({ cleared, done: true });
  };
  const tally = progress && `Cleared ${plural(progress.cleared, "retained message")}`;
  return (
    <Dialog title="Clear retained messages" onClose={onClose}>
      {progress?.done ? (
        <Notice tone="info" text={`${tally}.`} />
      ) : (
        <Form submit="Clear" danger onSubmit={clear} onCancel={onClose}>
          <p>
            Later subscribers get nothing on these topics until a message is retained there again. Present
            subscribers get an empty message on each. The history stays.
          </p>
          <Field
            label="Topic filter"
            name="filter"
            initial={filter}
            placeholder="sensors/old-meter/#"
            required
            mono
          />
          <Check
            label="Clear every topic that matches"
            name="confirmed"
            hint="This cannot be undone."
            required
          />
          <Notice tone="info" text={tally && `${tally} so far.`} />
        </Form>
      )}
    </Dialog>
  );
}
