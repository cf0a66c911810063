// An alert's settings, between the REST API's form and the stored one.
import type { pb } from "../../../proto/ts/server.ts";
import type { AlertSettings } from "../../api/index.ts";
import { checkFilter, invalid } from "../problem.ts";
import { versionOf } from "../versions.ts";

export function storedSettings(settings: AlertSettings): pb.Alert.$Properties {
  const { filter, field, above, below, forMs, silentMs } = settings;
  checkFilter(filter);
  if (filter.startsWith("$")) throw invalid("an alert watches what clients send, and not the topics under $");
  if (silentMs !== undefined) {
    if ([field, above, below, forMs].every((given) => given === undefined)) return { filter, silentMs };
    throw invalid("an alert is about silence or about a threshold; make one alert for each");
  }
  if (above !== undefined && below !== undefined)
    throw invalid('give "above" or "below"; for a range, make one alert for each end');
  const threshold = above ?? below;
  if (threshold === undefined) throw invalid('give "field" with "above" or "below", or else "silentMs"');
  if (field === undefined) throw invalid('give the "field" to compare; a bare number is the field "value"');
  return { filter, field, threshold, below: below !== undefined, forMs };
}

export function shownSettings({ filter, silentMs, field, threshold, below, forMs }: pb.Alert): AlertSettings {
  if (silentMs > 0) return { filter, silentMs };
  return { filter, field, ...(below ? { below: threshold } : { above: threshold }), forMs };
}

export function alertVersion(alert: pb.Alert): string {
  return versionOf([alert.changedAtMs, shownSettings(alert)]);
}
