import { CsvError } from "./error.ts";

const SAVE_AS = 'save it as "CSV UTF-8"';
// Bytes 0x80 to 0x9f. Some versions of Node take Windows-1252 for Latin-1, which lacks these.
const WINDOWS_1252 = "€\0‚ƒ„…†‡ˆ‰Š‹Œ\0Ž\0\0‘’“”•–—˜™š›œ\0žŸ";

const lineAt = (text: string, offset: number): number => text.slice(0, offset).split(/\r\n?|\n/).length;

function utf16Order(bytes: Uint8Array): string | undefined {
  const [first, second] = bytes;
  if (first === 0xff && second === 0xfe) return "utf-16le";
  if (first === 0xfe && second === 0xff) return "utf-16be";
  // With no byte-order mark, the zero halves of digits and separators give it away.
  const start = bytes.subarray(0, 1024);
  const zeros = (parity: number): number =>
    start.filter((byte, index) => byte === 0 && index % 2 === parity).length;
  if (zeros(1) > 4 * zeros(0) + start.length / 8) return "utf-16le";
  return zeros(0) > 4 * zeros(1) + start.length / 8 ? "utf-16be" : undefined;
}

function strictly(encoding: string, bytes: Uint8Array): string | undefined {
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** What Excel saves in the West. In other scripts' encodings, the bytes beyond ASCII come in runs. */
function windows1252(bytes: Uint8Array, notes: string[]): string {
  const text = new TextDecoder("windows-1252")
    .decode(bytes)
    .replace(/[\x80-\x9f]/g, (character) => WINDOWS_1252.charAt(character.charCodeAt(0) - 0x80));
  const foreign = text.search(/\P{ASCII}{3}|[ÂÃ]\P{ASCII}|\0/u);
  if (foreign >= 0)
    throw new CsvError(
      `the text is not UTF-8, and its encoding cannot be told; ${SAVE_AS}`,
      lineAt(text, foreign),
    );
  notes.push(
    `line ${lineAt(text, text.search(/\P{ASCII}/u))} is not UTF-8, so the file was read as Windows-1252`,
  );
  return text;
}

/** The file's text, with `\n` for every line end. */
export function decode(bytes: Uint8Array, notes: string[]): string {
  const magic = String.fromCharCode(...bytes.subarray(0, 4));
  if (magic === "PK\x03\x04" || magic === "\xd0\xcf\x11\xe0")
    throw new CsvError(`this is a workbook or an archive, not CSV; ${SAVE_AS}`);
  if (magic.startsWith("\x1f\x8b"))
    throw new CsvError("this file is compressed; unpack it with gunzip first");
  const order = utf16Order(bytes);
  const decoded = order ? strictly(order, bytes) : (strictly("utf-8", bytes) ?? windows1252(bytes, notes));
  if (decoded === undefined)
    throw new CsvError(`the file looks like UTF-16, but is cut short or damaged; ${SAVE_AS}`);
  // Joined files have byte-order marks within, and DOS ends a file with Ctrl-Z.
  const text = decoded
    .replace(/\r*\n|\r/g, "\n")
    .replaceAll("\ufeff", "")
    .replaceAll("\x1a", "");
  if (text.includes("\0"))
    throw new CsvError(
      `this is not text, or the file is damaged; ${SAVE_AS}`,
      lineAt(text, text.indexOf("\0")),
    );
  return text;
}
