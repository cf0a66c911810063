import { useState } from "preact/hooks";
import { type Lab, type SuiteResult, WORKLOADS, type Workload } from "../lab.ts";
import { recommend, type Standing, type Timed } from "../recommend.ts";
import { Bar, figure } from "./bar.tsx";

const STANDINGS: Record<Standing, string> = {
  estate: "ESTATE: not a standard",
  standard: "A standard",
  research: "Research: for comparison",
};

const standingOf = ({ suite }: SuiteResult): Standing => suite.standing as Standing;

function Advice({ lab, workload }: { lab: Lab; workload: Workload }) {
  const [needsStandard, setNeedsStandard] = useState(false);
  const timed = lab.suites.flatMap((result): Timed[] => {
    const nsPerMessage = result.nsPerMessage.get(workload);
    return nsPerMessage ? [{ name: result.suite.name, standing: standingOf(result), nsPerMessage }] : [];
  });
  const advice = lab.stage === "done" ? recommend(timed, needsStandard) : undefined;
  return (
    <section id="advice" class="card" aria-live="polite">
      <h2>For this browser</h2>
      {advice ? (
        <>
          <p id="recommended" class="headline">
            {advice.suite}
          </p>
          <p class="muted">{advice.reason}</p>
          <code class="command">edgeseal client add NAME --suite {advice.suite}</code>
        </>
      ) : (
        <p class="muted">
          {lab.stage === "done" ? "No such suite works in this browser." : "The timing is still running."}
        </p>
      )}
      <label class="spread choice">
        I need a standard cipher
        <input
          id="standard"
          type="checkbox"
          checked={needsStandard}
          onChange={() => setNeedsStandard(!needsStandard)}
        />
      </label>
    </section>
  );
}

function SuiteRow({ result, workload, bestNs }: { result: SuiteResult; workload: Workload; bestNs: number }) {
  const { suite, ciphers, problem, answers, nsPerMessage } = result;
  const ns = nsPerMessage.get(workload);
  return (
    <tr data-suite={suite.name}>
      <th scope="row">
        {suite.name}
        <small class={`check ${problem ? "danger" : "muted"}`}>
          {problem ? `Failed: ${problem}` : ciphers ? `✓ ${answers.length} known answers` : "Checking…"}
        </small>
      </th>
      <td>
        {ns && (
          <Bar share={bestNs / ns} kind={standingOf(result)} label={figure((1000 * workload.bytes) / ns)} />
        )}
      </td>
    </tr>
  );
}

export function Suites({ lab }: { lab: Lab }) {
  const [chosen, choose] = useState(0);
  const workload = WORKLOADS[chosen] as Workload;
  const bestNs = Math.min(...lab.suites.flatMap(({ nsPerMessage }) => nsPerMessage.get(workload) ?? []));
  return (
    <div class="columns">
      <Advice lab={lab} workload={workload} />
      <section id="suites" class="card">
        <div class="spread">
          <h2>Sealing speed, in MB/s</h2>
          <select
            id="workload"
            aria-label="What is sealed"
            value={chosen}
            onChange={({ currentTarget }) => choose(Number(currentTarget.value))}
          >
            {WORKLOADS.map(({ label }, index) => (
              <option key={label} value={index}>
                {label}
              </option>
            ))}
          </select>
        </div>
        <table>
          <tbody>
            {lab.suites.map((result) => (
              <SuiteRow key={result.suite.name} result={result} workload={workload} bestNs={bestNs} />
            ))}
          </tbody>
        </table>
        <p class="legend small muted">
          {Object.entries(STANDINGS).map(([standing, label]) => (
            <span key={standing}>
              <span class={`fill ${standing}`} /> {label}
            </span>
          ))}
        </p>
      </section>
    </div>
  );
}
