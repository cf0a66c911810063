// A page of the fleet's latest values, with each sender's site.
import type { ClientPage, LatestMessage, LatestPage } from "../../../api/index.ts";

export const PAGE_TOPICS = 500;
export const CLIENTS_PAGE = 1000;
/** A search for one site or for stale topics reads this many pages at most before it shows what it has. */
const SEARCHED_PAGES = 20;

export interface Row extends LatestMessage {
  site?: string;
  stale: boolean;
}

/** Learns clients' sites from their list, and reads only as far into it as the senders in view need. */
export class Sites {
  readonly #known = new Map<string, string | undefined>();
  #cursor: string | undefined;
  #ended = false;

  constructor(private readonly list: (cursor?: string) => Promise<ClientPage>) {}

  async of(senders: string[]): Promise<ReadonlyMap<string, string | undefined>> {
    // The system's own senders are in no list.
    const isMissing = (name: string) => !name.startsWith("$") && !this.#known.has(name);
    // A short list is cheap to read again, which finds a client that has just been added.
    if (this.#ended && this.#known.size < CLIENTS_PAGE) this.#ended = false;
    while (!this.#ended && senders.some(isMissing)) {
      const { items, cursor } = await this.list(this.#cursor);
      for (const { name, attributes } of items) this.#known.set(name, attributes.site);
      [this.#cursor, this.#ended] = [cursor, !cursor];
    }
    return this.#known;
  }
}

export interface Search {
  cursor?: string;
  staleAfterMs: number;
  onlyStale?: boolean;
  site?: string;
}

export interface Found extends Omit<LatestPage, "items"> {
  rows: Row[];
  /** How many topics were looked at. */
  searched: number;
}

export async function findRows(
  readPage: (cursor?: string) => Promise<LatestPage>,
  sites: Sites | undefined,
  { cursor, staleAfterMs, onlyStale, site }: Search,
): Promise<Found> {
  const found: Found = { rows: [], searched: 0, cursor };
  const wantedSite = site?.normalize("NFC").toLowerCase();
  for (let pages = 0; pages < SEARCHED_PAGES; pages++) {
    const page = await readPage(found.cursor);
    const known = await sites?.of(page.items.map(({ from }) => from));
    for (const item of page.items) {
      const row = { ...item, site: known?.get(item.from), stale: item.ageMs > staleAfterMs };
      if ((row.stale || !onlyStale) && (!wantedSite || row.site?.toLowerCase().includes(wantedSite)))
        found.rows.push(row);
    }
    found.searched += page.items.length;
    found.cursor = page.cursor;
    found.completeUntil ??= page.completeUntil;
    if (!page.cursor || found.rows.length >= PAGE_TOPICS / 2) break;
  }
  return found;
}

const naturally = new Intl.Collator("en", { numeric: true }).compare;

/** In order of site, with the rows that have none at the end. */
export function bySite(rows: Row[]): [site: string | undefined, rows: Row[]][] {
  const groups = new Map<string | undefined, Row[]>();
  for (const row of [...rows].sort((a, b) => naturally(a.topic, b.topic))) {
    if (!groups.has(row.site)) groups.set(row.site, []);
    groups.get(row.site)?.push(row);
  }
  return [...groups].sort(([a], [b]) => (a === undefined ? 1 : b === undefined ? -1 : naturally(a, b)));
}
