import { useMemo } from "preact/hooks";
import type { HistoryRange, Point } from "../../../api/index.ts";
import { api } from "../../api.ts";
import { bytes, count, duration, rate } from "../../format.ts";
import { useLoad } from "../../hooks.ts";
import { Chart } from "../../ui/chart.tsx";

const SPANS_MS: Record<HistoryRange, number> = { "5m": 300_000, "1h": 3_600_000, "24h": 86_400_000 };
/** A pause of more than this share of the span means that the console was not running. */
const GAP_SHARE = 1 / 60;

interface Plot {
  title: string;
  format(value: number): string;
  atLeast: number;
  steps?: number[];
  series: Record<string, (point: Point) => number | undefined>;
}

const perLaunch = (ms: number, { launches }: Point) => (launches > 0 ? ms / launches : undefined);

const PLOTS: Plot[] = [
  {
    title: "Messages per second",
    format: rate,
    atLeast: 4,
    series: { in: (p) => p.messagesIn, out: (p) => p.messagesOut },
  },
  {
    title: "Bytes per second",
    format: bytes,
    atLeast: 128,
    steps: Array.from({ length: 40 }, (_, power) => 2 ** power),
    series: { in: (p) => p.bytesIn, out: (p) => p.bytesOut },
  },
  {
    title: "Receipt latency",
    format: duration,
    atLeast: 4,
    series: { p50: (p) => p.receiptP50Ms, p99: (p) => p.receiptP99Ms },
  },
  {
    title: "Connections",
    format: count,
    atLeast: 4,
    series: { sockets: (p) => p.connections, clients: (p) => p.clientsOnline },
  },
  {
    title: "Launch time",
    format: duration,
    atLeast: 0.004,
    series: { kernel: (p) => perLaunch(p.kernelMs, p), copy: (p) => perLaunch(p.copyMs, p) },
  },
];

function withGaps(points: Point[], spanMs: number): { timeMs: number; point?: Point }[] {
  return points.flatMap((point, index) => {
    const { timeMs } = point;
    const paused = timeMs - (points[index - 1]?.timeMs ?? timeMs) > spanMs * GAP_SHARE;
    return paused ? [{ timeMs: timeMs - 1 }, { timeMs, point }] : [{ timeMs, point }];
  });
}

export function Charts({ range }: { range: HistoryRange }) {
  const load = (signal: AbortSignal) => api.call("GET /stats/history", { query: { range }, signal });
  const { data } = useLoad(load, [range], range === "5m" ? 1000 : 10_000);
  const charts = useMemo(() => {
    const samples = withGaps(data?.items ?? [], SPANS_MS[range]);
    const timesMs = samples.map(({ timeMs }) => timeMs);
    return PLOTS.map(({ series, ...plot }) => ({
      ...plot,
      timesMs,
      series: Object.entries(series).map(([label, of]) => ({
        label,
        values: samples.map(({ point }) => (point && of(point)) ?? null),
      })),
    }));
  }, [data]);
  return (
    <>
      {charts.map((chart) => (
        <Chart key={chart.title} {...chart} />
      ))}
    </>
  );
}
