import { TriangleAlert } from "lucide-preact";
import type { Replay } from "../replay.ts";
import { count } from "./format.ts";
import { ReplayOptions, withField } from "./replay-options.tsx";

const PAUSES_MS = { "At full speed": 0, "10 a second": 100, "1 a second": 1000 };

function Choices({ replay }: { replay: Replay }) {
  const { rows, queued, stored, running } = replay;
  const draining = queued === rows.length && stored < queued && !replay.problem;
  return (
    <>
      <div class="pair">
        <select
          id="csv-format"
          aria-label="How to send each row"
          disabled={Boolean(running)}
          value={replay.format}
          onChange={({ currentTarget }) => {
            replay.format = currentTarget.value as Replay["format"];
          }}
        >
          <option value="text">As written</option>
          <option value="json">As JSON</option>
        </select>
        <select
          aria-label="How fast to send"
          value={replay.pauseMs}
          onChange={({ currentTarget }) => {
            replay.pauseMs = Number(currentTarget.value);
          }}
        >
          {Object.entries(PAUSES_MS).map(([label, ms]) => (
            <option key={ms} value={ms}>
              {label}
            </option>
          ))}
        </select>
      </div>
      <progress max={rows.length} value={stored} aria-label="Rows stored" />
      <div class="spread">
        <span id="csv-progress" class="muted">
          {count(stored)} of {count(rows.length)} rows stored
        </span>
        <button
          id="csv-start"
          type="button"
          class="primary"
          disabled={draining}
          onClick={() => (running ? replay.stop() : replay.start())}
        >
          {running ? "Pause" : queued > 0 && queued < rows.length ? "Go on" : "Replay"}
        </button>
      </div>
    </>
  );
}

export function ReplayCard({ replay }: { replay: Replay }) {
  return (
    <section class="card">
      <h2>Replay a CSV file</h2>
      <input
        id="csv-file"
        type="file"
        aria-label="CSV file"
        disabled={Boolean(replay.running)}
        onChange={({ currentTarget }) => replay.choose(currentTarget.files?.[0])}
      />
      {replay.problem && (
        <p id="csv-problem" class="notice warning" role="alert">
          <TriangleAlert aria-hidden />
          <span>{withField(replay.problem, replay.asks)}</span>
        </p>
      )}
      {replay.hasFile && <ReplayOptions key={replay.filesChosen} replay={replay} />}
      {replay.notes.map(({ text, option }) => (
        <p key={text} class="muted small">
          Note: {withField(text, option)}
        </p>
      ))}
      {replay.rows.length > 0 && <Choices replay={replay} />}
    </section>
  );
}
