import type { Lab } from "../lab.ts";
import { Comparisons } from "./comparisons.tsx";
import { PictureCard } from "./picture.tsx";
import { Suites } from "./suites.tsx";

function summary({ stage, suites, variants, problem }: Lab): string {
  if (stage === "checking") return "Checking known answers…";
  if (stage === "timing") return "Timing…";
  const failed = [...suites, ...variants].filter((result) => result.problem).length;
  if (failed > 0) return `Done, but ${failed} of the checks failed.`;
  return (
    problem ?? `Done. All ${suites.length} suites and ${variants.length} variants gave their known answers.`
  );
}

export function App({ lab }: { lab: Lab }) {
  return (
    <main>
      <header>
        <img src="../icon.svg" alt="" width="28" height="28" />
        <strong>edgeseal</strong>
        <span class="muted">cipher lab</span>
      </header>
      <section class="card">
        <h1>Which cipher suits this device?</h1>
        <p class="muted">
          This page checks and times every suite in your browser. It sends nothing anywhere.
        </p>
        <progress value={lab.progress} aria-label="Timing" />
        <div class="spread">
          <span id="summary" role="status">
            {summary(lab)}
          </span>
          <button id="again" type="button" disabled={lab.stage !== "done"} onClick={() => lab.time()}>
            Time again
          </button>
        </div>
      </section>
      <Suites lab={lab} />
      <Comparisons lab={lab} />
      <PictureCard lab={lab} />
      <footer>
        <a href="../">The device page</a>
      </footer>
    </main>
  );
}
