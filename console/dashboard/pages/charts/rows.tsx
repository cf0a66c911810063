import { Download } from "lucide-preact";
import { useState } from "preact/hooks";
import { seriesCsvLines } from "../../../api/history-text.ts";
import type { SeriesRow } from "../../../api/index.ts";
import { count, dateTime, plural, reading } from "../../format.ts";
import { Pager } from "../../ui/pager.tsx";
import { Card, type Column, Table } from "../../ui/parts.tsx";
import { download } from "../../ui/secret.tsx";

const PAGE = 25;

const COLUMNS: Column<SeriesRow>[] = [
  { title: "Topic", cell: ({ topic }) => <span class="topic">{topic}</span> },
  { title: "Field", cell: ({ field }) => <span class="topic">{field}</span> },
  { title: "Time", cell: ({ time }) => <time dateTime={time}>{dateTime(time)}</time> },
  ...(["Count", "Min", "Max", "Mean", "Last"] as const).map((title) => ({
    title,
    kind: "number" as const,
    cell: (row: SeriesRow) => reading(row[title.toLowerCase() as Lowercase<typeof title>]),
  })),
];

/** The files are made from the rows in hand, since a second request could give others. */
export function Rows({ rows }: { rows: SeriesRow[] }) {
  const [wanted, setWanted] = useState(0);
  const first = wanted < rows.length ? wanted : 0;
  const page = rows.slice(first, first + PAGE);
  const saveCsv = () => download("edgeseal-series.csv", `${seriesCsvLines(rows).join("\r\n")}\r\n`);
  const saveJson = () =>
    download("edgeseal-series.jsonl", rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
  const exports = (
    <>
      <button type="button" onClick={saveCsv}>
        <Download /> CSV
      </button>
      <button type="button" onClick={saveJson}>
        <Download /> JSON Lines
      </button>
    </>
  );
  return (
    <Card title={plural(rows.length, "row")} aside={exports} id="rows">
      <Table
        rows={page}
        columns={COLUMNS}
        keyOf={({ topic, field, time }) => JSON.stringify([topic, field, time])}
      />
      {rows.length > PAGE && (
        <Pager
          onPrevious={first > 0 ? () => setWanted(first - PAGE) : undefined}
          onNext={first + PAGE < rows.length ? () => setWanted(first + PAGE) : undefined}
        >
          {count(first + 1)}–{count(first + page.length)}
        </Pager>
      )}
    </Card>
  );
}
