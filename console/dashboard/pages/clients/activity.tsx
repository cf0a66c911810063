// A client's charts and latest messages. The live charts come from its messages, and any other time from the archive.
import { ChartLine } from "lucide-preact";
import { useMemo } from "preact/hooks";
import type { Message, Series } from "../../../api/index.ts";
import { useReadFilter } from "../../api.ts";
import { dateTime, plural } from "../../format.ts";
import { href } from "../../router.ts";
import { Card, Empty, Notice } from "../../ui/parts.tsx";
import { Incomplete, RangeLine, Refused, WrongClocks } from "../charts/notes.tsx";
import { isFixed, type Period, periodFrom, timesQuery } from "../charts/period.ts";
import { Presets, TypedTimes } from "../charts/period-picker.tsx";
import { PlotCard } from "../charts/plot-card.tsx";
import { byTopicAndField, type Plot, plotsOf } from "../charts/plots.ts";
import { useSeries } from "../charts/use-series.ts";
import { MessageTable } from "../messages/table.tsx";
import { useTail } from "../messages/tail.ts";
import { hasWrongClock, readingsOf } from "./readings.ts";

const MESSAGES = { plotted: 1000, listed: 10 };
const PRESETS = { live: "Live", "1h": "1 hour", "24h": "24 hours", "7d": "7 days", all: "All" };

function Plots({ plots }: { plots: Plot[] }) {
  if (plots.length === 0) return null;
  return (
    <div class="grid" id="readings">
      {plots.map((plot) => (
        <PlotCard key={plot.key} plot={plot} />
      ))}
    </div>
  );
}

function Live({ messages }: { messages: Message[] }) {
  const plots = useMemo(() => readingsOf(messages), [messages]);
  const misdated = messages.find(hasWrongClock);
  return (
    <>
      {misdated && (
        <Notice
          tone="warning"
          text={`Its clock said ${dateTime(misdated.time)} on ${dateTime(misdated.receivedAt)}.`}
        >
          The live charts draw such readings where they arrived.
        </Notice>
      )}
      <Plots plots={plots} />
    </>
  );
}

function Archived({ series, period }: { series: Series; period: Period }) {
  const { plots, undrawn } = useMemo(() => plotsOf(series, { titleOf: byTopicAndField }), [series]);
  return (
    <>
      <Incomplete until={series.completeUntil} />
      <WrongClocks clocks={series.wrongClocks} />
      <RangeLine series={series} period={period} presets={PRESETS} />
      {plots.length === 0 && <Notice tone="info" text="It has no readings in this time." />}
      <Plots plots={plots} />
      {undrawn > 0 && <p class="muted note">Charts has {plural(undrawn, "more field")}.</p>}
    </>
  );
}

export function Activity({ name, query }: { name: string; query: URLSearchParams }) {
  const filter = useReadFilter();
  const period = periodFrom(query, "live");
  const isLive = period.preset === "live" && !isFixed(period);
  const tail = useTail({ filter, from: name }, MESSAGES.plotted);
  const { series, refusal, error, loading } = useSeries(
    isLive || period.problem ? undefined : { filters: [filter], from: name, period },
  );
  const { messages } = tail;
  const hasNoArchive = refusal?.code === "no_archive";
  const history = <a href={href("messages", { view: "history", from: name })}>History and export</a>;
  const range = period.preset === "live" ? undefined : period.preset;
  return (
    <>
      <div class="toolbar period">
        <Presets period={period} presets={PRESETS} />
        <a class="button" href={href("charts", { from: name, range, ...timesQuery(period) })}>
          <ChartLine /> Open in Charts
        </a>
        {!isLive && !hasNoArchive && <TypedTimes period={period} />}
      </div>
      <Notice text={period.problem ?? error ?? tail.error} />
      {hasNoArchive && (
        <Notice tone="info" text="This system has no archive, so the charts show only the latest messages." />
      )}
      {refusal && !hasNoArchive && <Refused problem={refusal} />}
      {(isLive || hasNoArchive) && messages && <Live messages={messages} />}
      {series && (
        <div class="stack" aria-busy={loading}>
          <Archived series={series} period={period} />
        </div>
      )}
      {messages?.length === 0 && (
        <Card>
          <Empty Icon={ChartLine} title="No recent messages" action={history}>
            Numbers in its messages, alone or inside JSON, are plotted here as they arrive.
          </Empty>
        </Card>
      )}
      {messages && messages.length > 0 && (
        <Card title="Latest messages" aside={history}>
          <MessageTable messages={messages.slice(0, MESSAGES.listed)} oneSender />
        </Card>
      )}
    </>
  );
}
