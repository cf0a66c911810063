import { CsvError } from "./error.ts";
import { findIndex, map, type Steps } from "./steps.ts";

const PIECE_BYTES = 16 * 1024;
const SAVE_AS = 'save it as "CSV UTF-8"';
// Bytes 0x80 to 0x9f. Some versions of Node take Windows-1252 for Latin-1, which lacks these.
const WINDOWS_1252 = "€\0‚ƒ„…†‡ˆ‰Š‹Œ\0Ž\0\0‘’“”•–—˜™š›œ\0žŸ";

/** Text is handled in pieces, so that no step is long. */
type Pieces = string[];

function* withPlainLineEnds(pieces: Pieces): Steps<Pieces> {
  const plain: Pieces = [];
  // Any number of CRs and then an LF end one line, so the CRs at a piece's end wait for what follows.
  let waiting = 0;
  for (const piece of pieces) {
    const next = piece.search(/[^\r]/);
    if (next < 0) waiting += piece.length;
    else {
      if (piece[next] !== "\n") plain.push("\n".repeat(waiting + next));
      let end = piece.length;
      while (piece[end - 1] === "\r") end--;
      waiting = piece.length - end;
      const oneEach = (run: string): string => "\n".repeat(run.endsWith("\n") ? 1 : run.length);
      plain.push(piece.slice(next, end).replace(/\r+\n?/g, oneEach));
    }
    yield;
  }
  return [...plain, "\n".repeat(waiting)];
}

/** The line of the first match, if any. A match has up to three characters, and no line end. */
function* lineOf(pattern: RegExp, pieces: Pieces): Steps<number | undefined> {
  const offsetIn = (index: number): number =>
    `${pieces[index]}${pieces[index + 1]?.slice(0, 2) ?? ""}`.search(pattern);
  const found = yield* findIndex(pieces, (_, index) => offsetIn(index) >= 0);
  if (found < 0) return undefined;
  const before = [
    ...pieces.slice(0, found),
    `${pieces[found]}${pieces[found + 1] ?? ""}`.slice(0, offsetIn(found)),
  ];
  let line = 1;
  for (const piece of yield* withPlainLineEnds(before)) {
    for (let at = piece.indexOf("\n"); at >= 0; at = piece.indexOf("\n", at + 1)) {
      if (++line % PIECE_BYTES === 0) yield;
    }
  }
  return line;
}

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

function* strictly(encoding: string, bytes: Uint8Array): Steps<Pieces | undefined> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  const pieces: Pieces = [];
  for (let end = PIECE_BYTES; end < bytes.length + PIECE_BYTES; end += PIECE_BYTES) {
    try {
      pieces.push(decoder.decode(bytes.subarray(end - PIECE_BYTES, end), { stream: end < bytes.length }));
    } catch {
      return undefined;
    }
    yield;
  }
  return pieces;
}

/** What Excel saves in the West. In other scripts' encodings, the bytes beyond ASCII come in runs. */
function* windows1252(bytes: Uint8Array, notes: string[]): Steps<Pieces> {
  const decoder = new TextDecoder("windows-1252");
  const mend = (character: string): string => WINDOWS_1252.charAt(character.charCodeAt(0) - 0x80);
  const pieces: Pieces = [];
  for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
    pieces.push(decoder.decode(bytes.subarray(start, start + PIECE_BYTES)).replace(/[\x80-\x9f]/g, mend));
    yield;
  }
  const foreign = yield* lineOf(/\P{ASCII}{3}|[ÂÃ]\P{ASCII}|\0/u, pieces);
  if (foreign)
    throw new CsvError(`the text is not UTF-8, and its encoding cannot be told; ${SAVE_AS}`, foreign);
  notes.push(
    `line ${yield* lineOf(/\P{ASCII}/u, pieces)} is not UTF-8, so the file was read as Windows-1252`,
  );
  return pieces;
}

/** The file's text, with `\n` for every line end. */
export function* decode(bytes: Uint8Array, notes: string[]): Steps<string> {
  const magic = String.fromCharCode(...bytes.subarray(0, 4));
  if (magic === "PK\x03\x04" || magic === "\xd0\xcf\x11\xe0")
    throw new CsvError(`this is a workbook or an archive, not CSV; ${SAVE_AS}`);
  if (magic.startsWith("\x1f\x8b"))
    throw new CsvError("this file is compressed; unpack it with gunzip first");
  const order = utf16Order(bytes);
  const decoded = order
    ? yield* strictly(order, bytes)
    : ((yield* strictly("utf-8", bytes)) ?? (yield* windows1252(bytes, notes)));
  if (decoded === undefined)
    throw new CsvError(`the file looks like UTF-16, but is cut short or damaged; ${SAVE_AS}`);
  const damaged = yield* lineOf(/\0/, decoded);
  if (damaged) throw new CsvError(`this is not text, or the file is damaged; ${SAVE_AS}`, damaged);
  // Joined files have byte-order marks within, and DOS ends a file with Ctrl-Z.
  const clean = (piece: string): string => piece.replaceAll("\ufeff", "").replaceAll("\x1a", "");
  return (yield* map(yield* withPlainLineEnds(decoded), clean)).join("");
}
