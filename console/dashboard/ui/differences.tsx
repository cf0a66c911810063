import { ArrowRight } from "lucide-preact";
import type { Difference } from "../differences.ts";

export function Differences({ differences }: { differences: Difference[] }) {
  return (
    <ul class="differences">
      {differences.map(({ field, from, to }) => (
        <li key={field}>
          <span class="muted">{field}</span> {from !== undefined && <del>{from}</del>}
          {from !== undefined && to !== undefined && <ArrowRight role="img" aria-label="to" />}
          {to !== undefined && <ins>{to}</ins>}
        </li>
      ))}
    </ul>
  );
}
