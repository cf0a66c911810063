const NAME_CHARACTERS = 64;
const NAME = /^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$/;
/** Colons too, since a MAC address is what many devices are known by. */
const CLIENT_NAME = /^[A-Za-z0-9][A-Za-z0-9._:-]{0,63}$/;
/** Latin letters that are not a plain letter with an accent. */
const SPELLINGS: Record<string, string> = {
  ß: "ss",
  æ: "ae",
  œ: "oe",
  ø: "o",
  đ: "d",
  ð: "d",
  þ: "th",
  ł: "l",
  ı: "i",
};

/** Says what is wrong with the name of a role, token, sink or consumer, or nothing if it is fine. */
export function nameProblem(name: string): string | undefined {
  if (name === "all") return '"all" is reserved for broadcasts';
  if (NAME.test(name)) return undefined;
  return "use 1 to 64 letters, digits, dots, hyphens and underscores, beginning with a letter or digit";
}

/** Says what is wrong with a client's name, or nothing if it is fine. */
export function clientNameProblem(name: string): string | undefined {
  if (CLIENT_NAME.test(name)) return name === "all" ? nameProblem(name) : undefined;
  return "use 1 to 64 letters (A to Z), digits, dots, colons, hyphens and underscores, beginning with a letter or digit";
}

function inPlainLetters(letter: string): string {
  const spelling = SPELLINGS[letter.toLowerCase()] ?? letter;
  return letter === letter.toLowerCase() ? spelling : spelling.toUpperCase();
}

/** The nearest name that a client can have: `Zürich 1` gives `Zurich-1`. Nothing, if no part of it can be kept. */
export function suggestClientName(text: string): string | undefined {
  if (!clientNameProblem(text)) return text;
  const name = text
    .slice(0, 4 * NAME_CHARACTERS)
    .normalize("NFKD")
    .replace(/[\p{M}'’]/gu, "")
    .replace(/\P{ASCII}/gu, inPlainLetters)
    .replace(/[^A-Za-z0-9._:]+/g, "-")
    .replace(/^[^A-Za-z0-9]+/, "")
    .slice(0, NAME_CHARACTERS)
    .replace(/-$/, "");
  return name === "all" ? "all-1" : name || undefined;
}

/** A message's id: unique for ever, and the same each time that message is sent, logged or delivered. */
export function messageId(sender: string, stream: Uint8Array, number: number): string {
  const streamHex = Array.from(stream, (byte) => byte.toString(16).padStart(2, "0")).join("");
  return `${sender}/${streamHex}/${number}`;
}
