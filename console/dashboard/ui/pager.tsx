import { ChevronLeft, ChevronRight } from "lucide-preact";
import type { ComponentChildren } from "preact";

/** A card's footer. A button without its action is disabled. */
export function Pager(props: { children: ComponentChildren; onPrevious?(): void; onNext?(): void }) {
  return (
    <footer>
      <span class="muted" role="status">
        {props.children}
      </span>
      <button type="button" disabled={!props.onPrevious} onClick={props.onPrevious}>
        <ChevronLeft /> Previous
      </button>
      <button type="button" disabled={!props.onNext} onClick={props.onNext}>
        Next <ChevronRight />
      </button>
    </footer>
  );
}
