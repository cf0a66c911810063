// Checks that a payload is JSON (RFC 8259) without building its value. JSON.parse cannot pause, and takes over
// 100 ms for a megabyte of small arrays or objects.
import { nextTurn } from "../../../lib/service/turns.ts";

const STEP_TOKENS = 4096;
const SPACE = /[ \t\n\r]*/y;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a JSON string may not hold them
const STRING = /"[^"\\\u0000-\u001f]*(?:\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})[^"\\\u0000-\u001f]*)*"/y;
const NUMBER_OR_WORD = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;

type Expected = "value" | "name" | "colon" | "comma";

/** Gives the offset at which the text stops being JSON, or `undefined` if all of it is one JSON value. */
export async function findSyntaxFault(text: string): Promise<number | undefined> {
  /** The bracket that closes each open array or object. */
  const closers: string[] = [];
  let expected: Expected = "value";
  let mayClose = false;
  let at = 0;
  const skip = (pattern: RegExp): boolean => {
    pattern.lastIndex = at;
    const matches = pattern.test(text);
    if (matches) at = pattern.lastIndex;
    return matches;
  };

  /** Moves past one token, and gives what must follow it. Gives `undefined` if that token cannot stand here. */
  const takeToken = (): Expected | undefined => {
    const [next, closer] = [text.charAt(at), closers.at(-1)];
    const closes = next === closer && (mayClose || expected === "comma");
    mayClose = expected === "value" && (next === "[" || next === "{");
    if (closes) closers.pop();
    else if (mayClose) closers.push(next === "[" ? "]" : "}");
    else if (expected === "name") return skip(STRING) ? "colon" : undefined;
    else if (expected === "value") return skip(next === '"' ? STRING : NUMBER_OR_WORD) ? "comma" : undefined;
    else if (!closer || next !== (expected === "colon" ? ":" : ",")) return undefined;
    at++;
    if (closes) return "comma";
    return next !== ":" && closers.at(-1) === "}" ? "name" : "value";
  };

  for (let tokens = 1; ; tokens++) {
    skip(SPACE);
    if (at === text.length && expected === "comma" && closers.length === 0) return undefined;
    const following = takeToken();
    if (!following) return at;
    expected = following;
    if (tokens % STEP_TOKENS === 0) await nextTurn();
  }
}
