// Measures a JSON body before it is parsed, and finds its `json` payloads. It only follows strings and
// brackets: the syntax is judged afterwards. JSON.parse can neither pause nor tell where a value was written.
import { nextTurn } from "../../../lib/service/turns.ts";
import { LIMITS } from "../../api/limits.ts";
import { invalid, pastLimit, payloadTooLarge } from "../problem.ts";

const STEP_CHARACTERS = 64 * 1024;
const [QUOTE, BACKSLASH, COMMA, COLON] = [0x22, 0x5c, 0x2c, 0x3a];
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];
/** Of the names that matter here, the longest is "__proto__", in quotes and with every letter escaped. */
const LONGEST_NAME_CHARACTERS = 2 + 9 * 6;

/** A value's place in the body, with the white space around it. */
export interface Span {
  start: number;
  end: number;
}

/** An array or object that is open. */
interface Level {
  isArray: boolean;
  fields: number;
  /** In an object, the field whose value is being read, if its name is short. */
  field?: string;
}

function shortName(literal: string): string | undefined {
  if (literal.length > LONGEST_NAME_CHARACTERS) return undefined;
  if (!literal.includes("\\")) return literal.slice(1, -1);
  try {
    return JSON.parse(literal);
  } catch {
    throw invalid("the body is not valid JSON: a field's name has a faulty escape");
  }
}

/** Whether these levels lead to `json` or to `messages[N].json`. */
function isPayload(levels: Level[]): boolean {
  if (levels.at(-1)?.field !== "json") return false;
  return (
    levels.length === 1 || (levels.length === 3 && levels[0]?.field === "messages" && !!levels[1]?.isArray)
  );
}

class Outline {
  readonly payloads: Span[] = [];
  at = 0;
  /** Outside payloads only. */
  readonly #levels: Level[] = [];
  #values = 0;
  #inString = false;
  #stringStart = 0;
  #stringEnd = 0;
  /** The payload that is being passed over. */
  #payload: { start: number; depth: number } | undefined;

  constructor(private readonly text: string) {}

  step(): void {
    const { text } = this;
    const end = Math.min(this.at + STEP_CHARACTERS, text.length);
    let { at } = this;
    for (; at < end; at++) {
      const code = text.charCodeAt(at);
      if (this.#inString) {
        if (code === BACKSLASH) at++;
        else if (code === QUOTE) this.#endString(at);
      } else if (code === QUOTE) {
        this.#inString = true;
        this.#stringStart = at;
      } else if (code >= COMMA && !this.#passOverPayload(code, at)) this.#follow(code, at);
    }
    this.at = at;
  }

  #endString(quoteAt: number): void {
    this.#inString = false;
    this.#stringEnd = quoteAt + 1;
    if (quoteAt - this.#stringStart - 1 <= LIMITS.stringCharacters) return;
    const field = this.#levels.at(-1)?.field;
    if (!this.#payload && field !== "text" && field !== "base64")
      throw pastLimit("a string in the body", LIMITS.stringCharacters, "characters");
  }

  /** Gives false unless this character is part of a payload. */
  #passOverPayload(code: number, at: number): boolean {
    const payload = this.#payload;
    if (!payload) return false;
    const closes = code === CLOSE_ARRAY || code === CLOSE_OBJECT;
    if (payload.depth === 0 && (closes || code === COMMA)) {
      this.payloads.push({ start: payload.start, end: at });
      this.#payload = undefined;
      return false;
    }
    if (closes) payload.depth--;
    else if (code === OPEN_ARRAY || code === OPEN_OBJECT) checkDepth(++payload.depth);
    if (at - payload.start > LIMITS.payloadBytes) throw payloadTooLarge();
    return true;
  }

  #follow(code: number, at: number): void {
    if (code === OPEN_ARRAY || code === OPEN_OBJECT) {
      checkDepth(this.#levels.push({ isArray: code === OPEN_ARRAY, fields: 0 }));
      this.#countValue();
    } else if (code === CLOSE_ARRAY || code === CLOSE_OBJECT) this.#levels.pop();
    else if (code === COMMA) this.#countValue();
    else if (code === COLON) this.#beginField(at);
  }

  #countValue(): void {
    if (++this.#values > LIMITS.jsonValues) throw pastLimit("the body", LIMITS.jsonValues, "values");
  }

  #beginField(colonAt: number): void {
    const level = this.#levels.at(-1);
    if (!level) return;
    if (++level.fields > LIMITS.objectFields)
      throw pastLimit("an object in the body", LIMITS.objectFields, "fields");
    if (this.#stringEnd - this.#stringStart - 2 > LIMITS.fieldNameCharacters)
      throw pastLimit("a field's name", LIMITS.fieldNameCharacters, "characters");
    level.field = shortName(this.text.slice(this.#stringStart, this.#stringEnd));
    // Copying such a field would replace the copy's prototype. Within a payload it is only text.
    if (level.field === "__proto__")
      throw invalid('no field may be called "__proto__", except within "json"');
    if (isPayload(this.#levels)) this.#payload = { start: colonAt + 1, depth: 0 };
  }
}

function checkDepth(depth: number): void {
  if (depth > LIMITS.jsonDepth) throw pastLimit("the JSON", LIMITS.jsonDepth, "levels of nesting");
}

/** Refuses a body that is past a limit. Gives its payloads, in order. */
export async function outlineJson(text: string): Promise<Span[]> {
  const outline = new Outline(text);
  while (outline.at < text.length) {
    outline.step();
    await nextTurn();
  }
  return outline.payloads;
}
