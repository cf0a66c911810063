// Some JSON is not jsonb. One such value would fail a whole batch's INSERT, so it is found here first.

/** PostgreSQL's parser recurses, and its default stack of 2 MB runs out at a few times this depth. */
const MOST_DEPTH = 5000;
/** The limits of PostgreSQL's `numeric`. */
const MOST_DIGITS = { beforePoint: 131_072, afterPoint: 16_383 };
const MOST_EXPONENT = 2 ** 30 - 2;

const JSON_START = /^\s*[[{"\dtfn-]/;
const NUMBER = /(\d+)(?:\.(\d+))?(?:[eE]([+-]?\d+))?/y;
const SURROGATE_PAIR = /\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}/iy;
const NUL_OR_SURROGATE = /\\u(?:0000|d[89a-f])/iy;

function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

function fitsNumeric([, whole = "", fraction = "", exponentText = "0"]: string[]): boolean {
  const exponent = Number(exponentText);
  if (exponent > MOST_EXPONENT || fraction.length - exponent > MOST_DIGITS.afterPoint) return false;
  const leadingZeros = (whole + fraction).search(/[1-9]/);
  return leadingZeros < 0 || whole.length - leadingZeros + exponent <= MOST_DIGITS.beforePoint;
}

/** One pass over the text. Its answer means nothing unless the text is JSON. */
function isWithinLimits(text: string): boolean {
  let [depth, inString] = [0, false];
  for (let index = 0; index < text.length; index++) {
    const char = text.charAt(index);
    if (char === '"') {
      inString = !inString;
    } else if (inString) {
      if (char !== "\\") continue;
      const pair = matchAt(SURROGATE_PAIR, text, index);
      if (!pair && matchAt(NUL_OR_SURROGATE, text, index)) return false;
      index += pair ? pair[0].length - 1 : 1;
    } else if (char === "[" || char === "{") {
      if (++depth > MOST_DEPTH) return false;
    } else if (char === "]" || char === "}") {
      depth--;
    } else if (char >= "0" && char <= "9") {
      const number = matchAt(NUMBER, text, index);
      if (!number || !fitsNumeric(number)) return false;
      index += number[0].length - 1;
    }
  }
  return true;
}

/** Whether `text` is JSON that PostgreSQL can hold. The time is linear in its length. */
export function fitsJsonb(text: string): boolean {
  if (!JSON_START.test(text) || !isWithinLimits(text)) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
