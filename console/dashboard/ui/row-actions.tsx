import { Pencil, Trash2 } from "lucide-preact";

export function RowActions({ name, onEdit, onRemove }: { name: string; onEdit?(): void; onRemove(): void }) {
  return (
    <>
      {onEdit && (
        <button type="button" class="quiet" aria-label={`Edit ${name}`} title="Edit" onClick={onEdit}>
          <Pencil />
        </button>
      )}
      <button
        type="button"
        class="quiet risky"
        aria-label={`Remove ${name}`}
        title="Remove"
        onClick={onRemove}
      >
        <Trash2 />
      </button>
    </>
  );
}
