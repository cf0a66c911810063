import type { ClientMatch, Token } from "../../api/index.ts";
import { isAdmin, isConfined, isWithin, mayManage } from "../auth/rights.ts";
import { filterInTurns } from "../in-turns.ts";
import { attributeValue, parsePair } from "./attributes.ts";
import type { Directory, Entry } from "./directory.ts";
import { stateOf } from "./states.ts";

const MOST_WORDS = 8;

export type Matcher = (client: Entry) => boolean;

/** Tests a client against all of a search but `online`, and against what the token may see. */
export function matcherOf(
  token: Token,
  { search = "", role, state, group, where = [] }: ClientMatch,
): Matcher {
  const words = search.normalize("NFC").toLowerCase().split(/\s+/).filter(Boolean).slice(0, MOST_WORDS);
  const pairs = [where].flat().map(parsePair);
  const confined = isConfined(token);
  return (client) =>
    (!role || client.role === role) &&
    (!state || stateOf(client) === state) &&
    (group === undefined || client.group === group) &&
    words.every((word) => client.words.includes(word)) &&
    pairs.every(({ name, value }) => attributeValue(client.attributes, name) === value) &&
    mayManage(token, client.role) &&
    (!confined || isWithin(token, client.attributes));
}

/** The clients that match, of those that the token may see, in order of name. */
export async function findClients(
  directory: Directory,
  token: Token,
  match: ClientMatch,
): Promise<readonly Entry[]> {
  const { search, role, state, group, where, online } = match;
  const matches = matcherOf(token, match);
  const onlineNames = online === undefined ? undefined : await directory.online();
  const entries = await directory.entries();
  if (!search && !role && !state && group === undefined && !where && !onlineNames && isAdmin(token))
    return entries;
  const isOnline = (entry: Entry) => onlineNames?.has(entry.name) && stateOf(entry) === "active";
  return filterInTurns(entries, (entry) => matches(entry) && (!onlineNames || isOnline(entry) === online));
}
