import { useEffect, useState } from "preact/hooks";
import type { Message } from "../../../api/index.ts";
import { api, explain } from "../../api.ts";
import { sleep } from "../../hooks.ts";

const PAINT_MS = 300;
/** Above this many messages a second, the page takes samples rather than fall behind. */
const FLOOD = 1000;
/** How many pages are searched for earlier messages. */
const LOOK_BACK_PAGES = 6;
/** Of payloads held at once. A thousand of the largest would take most of a gigabyte. */
const KEPT_CHARACTERS = 32 * 1024 * 1024;

export interface Tail {
  /** Newest first. Absent until the first answer. */
  messages?: Message[];
  sampling?: boolean;
  error?: string;
}

interface Wanted {
  filter: string;
  from?: string;
}

async function newest(wanted: Wanted, keep: number, signal: AbortSignal): Promise<Message[]> {
  const found: Message[] = [];
  let cursor: string | undefined;
  for (let pages = 0, more = true; more && found.length < keep && pages < LOOK_BACK_PAGES; pages++) {
    const page = await api.call("GET /messages", {
      query: { ...wanted, order: "newest", limit: keep - found.length, cursor },
      signal,
    });
    found.push(...page.items);
    ({ cursor, more } = page);
  }
  return found;
}

function withinMemory(messages: Message[]): Message[] {
  let characters = 0;
  return messages.filter(({ text, base64 }) => {
    characters += (text ?? base64 ?? "").length;
    return characters <= KEPT_CHARACTERS;
  });
}

/** The newest `keep` messages, kept up to date. */
export function useTail(wanted: Wanted, keep: number, paused = false): Tail {
  const [tail, setTail] = useState<Tail>({});
  useEffect(() => {
    if (paused) return;
    const over = new AbortController();
    const { signal } = over;
    let [next, painted]: [Tail, Tail?] = [{}];
    const painter = setInterval(() => {
      if (next !== painted && (next.messages || next.error)) setTail(next);
      painted = next;
    }, PAINT_MS);

    async function follow(): Promise<void> {
      let earlier: Set<string> | undefined;
      let [second, arrived] = [0, 0];
      for await (const { items } of api.follow(wanted, signal)) {
        // The stream opens first, so that nothing falls between the two.
        if (!earlier) {
          next = { messages: await newest(wanted, keep, signal), sampling: next.sampling };
          earlier = new Set(next.messages?.map(({ id }) => id));
          if (!signal.aborted) setTail(next);
        }
        const fresh = items.filter(({ id }) => !earlier?.has(id)).reverse();
        const now = Math.floor(Date.now() / 1000);
        const calm = second !== 0 && now !== second;
        [second, arrived] = [now, (now === second ? arrived : 0) + items.length];
        const sampling = arrived > FLOOD || (next.sampling && !calm);
        if (fresh.length > 0 || sampling !== next.sampling)
          next = { messages: withinMemory([...fresh, ...(next.messages ?? [])].slice(0, keep)), sampling };
        if (arrived > FLOOD || document.hidden) return;
      }
    }

    (async () => {
      while (!signal.aborted) {
        // A browser allows few connections to one host, so a hidden tab gives its stream up.
        if (!document.hidden) {
          await follow().catch((error) => {
            if (!signal.aborted) next = { error: explain(error) };
          });
        }
        await sleep(1000);
      }
    })();
    return () => {
      over.abort();
      clearInterval(painter);
    };
  }, [wanted.filter, wanted.from, paused]);
  return tail;
}
