import { useId, useRef, useState } from "preact/hooks";
import { clientNameProblem, suggestClientName } from "../../../../proto/ts/names.ts";
import { LITERAL_TEXT } from "../../ui/form.tsx";

/** Says as one types why a name cannot be used, and offers the nearest that can. */
export function ClientNameField() {
  const id = useId();
  const input = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState("");
  const name = typed.trim();
  const problem = name && clientNameProblem(name);
  const suggestion = problem && suggestClientName(name);
  const accept = (suggestion: string) => {
    setTyped(suggestion);
    input.current?.focus();
  };
  return (
    <div class="field">
      <label for={id}>Name</label>
      <input
        {...LITERAL_TEXT}
        ref={input}
        id={id}
        name="name"
        required
        placeholder="tablet-001"
        value={typed}
        aria-invalid={Boolean(problem)}
        aria-describedby={`${id}-hint`}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
      <small id={`${id}-hint`} aria-live="polite">
        {problem
          ? `This cannot be a name: ${problem}. An attribute can hold any text.`
          : "Letters, digits, dots, colons, hyphens and underscores. A MAC address will do."}
      </small>
      {suggestion && (
        <button type="button" class="small" onClick={() => accept(suggestion)}>
          Use {suggestion}
        </button>
      )}
    </div>
  );
}
