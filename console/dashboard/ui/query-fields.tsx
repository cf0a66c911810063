// Filters that live in the page's address, so that a view can be reloaded or sent to a colleague.
import { setQuery } from "../router.ts";
import { Field } from "./form.tsx";

/** The props that tie a `Field` to one parameter. */
export function boundTo(query: URLSearchParams, name: string) {
  return {
    name,
    initial: query.get(name) ?? "",
    onChange: (value: string) => setQuery({ [name]: value.trim() }),
  };
}

/** The fields give the browser's local time, and the API takes ISO 8601. */
export function periodOf(query: URLSearchParams): { since?: string; until?: string } {
  const time = (name: string) => new Date(query.get(name) ?? "").toJSON() ?? undefined;
  return { since: time("since"), until: time("until") };
}

export function PeriodFields({ query }: { query: URLSearchParams }) {
  return (
    <>
      <Field label="Since" {...boundTo(query, "since")} type="datetime-local" />
      <Field label="Until" {...boundTo(query, "until")} type="datetime-local" />
    </>
  );
}
