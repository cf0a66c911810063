import { ApiError, type Problem, type Series, type SeriesQuery } from "../../../api/index.ts";
import { api } from "../../api.ts";
import { useLoad } from "../../hooks.ts";
import { askSeries } from "./ask.ts";
import { boundsOf, type Period, refreshMsOf, timesQuery } from "./period.ts";

export interface Question extends Pick<SeriesQuery, "from" | "field" | "every"> {
  filters: string[];
  period: Period;
}

export interface Answer {
  series?: Series;
  refusal?: Problem;
  error?: string;
  /** Until the answer comes, `series` is that of the question before. */
  loading: boolean;
}

/** Keeps the answer up to date, for a period that has not ended. With no question, it asks nothing. */
export function useSeries(question: Question | undefined): Answer {
  const key = JSON.stringify(question);
  const load = async (signal: AbortSignal): Promise<{ key: string } & Partial<Answer>> => {
    if (!question) return { key };
    const { filters, period, ...rest } = question;
    const call = (query: SeriesQuery) => api.call("GET /series", { query, signal });
    try {
      const times = timesQuery(boundsOf(period, Date.now()));
      return { key, series: await askSeries(call, filters, { ...rest, ...times }) };
    } catch (error) {
      const isRefused =
        error instanceof ApiError && error.problem.status < 500 && error.problem.status !== 401;
      if (!isRefused) throw error;
      return { key, refusal: error.problem };
    }
  };
  const { data, error } = useLoad(load, [key], question && refreshMsOf(question.period, Date.now()));
  if (data?.key === key) return { series: data?.series, refusal: data?.refusal, error, loading: false };
  return error || !question ? { error, loading: false } : { series: data?.series, loading: true };
}
