// Turns a file's bytes into text. The library is the platform's TextDecoder in browsers, and a faithful one in
// Node, whose own takes Windows-1252 for Latin-1.
import { getBOMEncoding, normalizeEncoding, TextDecoder } from "@exodus/bytes/encoding-browser.js";
import { CsvError, quoted } from "./error.ts";
import type { Note } from "./options.ts";
import { map, type Steps } from "./steps.ts";
import { lineOf, type Pieces, withPlainLineEnds } from "./text.ts";

const PIECE_BYTES = 16 * 1024;
const SAVE_AS = 'save it as "CSV UTF-8"';
const NAME_IT = `${SAVE_AS}, or name its encoding`;
/** A file with no byte-order mark and no named encoding is read in the first of these in which it is valid. */
const USUAL_ENCODINGS = ["utf-8", "utf-16le", "utf-16be", "windows-1252"];
/** Any bytes are valid Windows-1252. These are what another script, or damaged UTF-8, turns into. */
const GARBLED = /\P{ASCII}{3}|[ÂÃ]\P{ASCII}|[\x80-\x9f]/u;

/** Undefined if the bytes are not valid in this encoding. */
function* decodeAs(encoding: string, bytes: Uint8Array): Steps<Pieces | undefined> {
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

function* decodeUsual(bytes: Uint8Array, notes: Note[]): Steps<Pieces> {
  let damagedLine: number | undefined;
  for (const encoding of USUAL_ENCODINGS) {
    const pieces = yield* decodeAs(encoding, bytes);
    if (!pieces) continue;
    const nul = yield* lineOf(/\0/, pieces);
    if (encoding.startsWith("utf-16")) {
      // Most bytes are valid UTF-16, but only the right byte order gives lines.
      if (!nul && (yield* hasLines(pieces))) return pieces;
    } else if (nul) damagedLine = nul;
    else return encoding === "utf-8" ? pieces : yield* unlessGarbled(pieces, notes);
  }
  throw notText(damagedLine);
}

function* hasLines(pieces: Pieces): Steps<boolean> {
  const startsWithText = /[\t-~].*[\t-~]/s.test(pieces[0] ?? "");
  return startsWithText && (yield* map(pieces, (piece) => /[\r\n]/.test(piece))).includes(true);
}

function* unlessGarbled(pieces: Pieces, notes: Note[]): Steps<Pieces> {
  const garbled = yield* lineOf(GARBLED, pieces);
  if (garbled) throw new CsvError(`the text is not UTF-8; ${NAME_IT}`, garbled, "encoding");
  const line = yield* lineOf(/\P{ASCII}/u, pieces);
  notes.push({
    text: `line ${line} is not UTF-8, so the file was read as Windows-1252; if that is wrong, name its encoding`,
    option: "encoding",
  });
  return pieces;
}

const notText = (line?: number): CsvError =>
  new CsvError(`this is not text, or the file is damaged; ${SAVE_AS}`, line);

function* decodeNamed(encoding: string, bytes: Uint8Array): Steps<Pieces> {
  const pieces = yield* decodeAs(encoding, bytes);
  if (!pieces)
    throw new CsvError(`the file is damaged, or is not ${encoding}; ${NAME_IT}`, undefined, "encoding");
  const nul = yield* lineOf(/\0/, pieces);
  if (nul) throw notText(nul);
  return pieces;
}

function knownEncoding(label: string): string {
  const encoding = normalizeEncoding(label);
  // "replacement" is the standard's name for encodings that it will not decode.
  if (encoding && encoding !== "replacement") return encoding;
  throw new CsvError(
    `${quoted(label)} is not a known encoding; name one such as utf-8, windows-1250, shift_jis or gbk`,
    undefined,
    "encoding",
  );
}

/** The file's text, with `\n` for every line end. */
export function* decode(bytes: Uint8Array, label: string | undefined, notes: Note[]): Steps<string> {
  const magic = String.fromCharCode(...bytes.subarray(0, 4));
  if (magic === "PK\x03\x04" || magic === "\xd0\xcf\x11\xe0")
    throw new CsvError(`this is a workbook or an archive, not CSV; ${SAVE_AS}`);
  if (magic.startsWith("\x1f\x8b"))
    throw new CsvError("this file is compressed; unpack it with gunzip first");
  const chosen = label === undefined ? undefined : knownEncoding(label);
  const named = getBOMEncoding(bytes) ?? chosen;
  const pieces = yield* named ? decodeNamed(named, bytes) : decodeUsual(bytes, notes);
  // Joined files have byte-order marks within, and DOS ends a file with Ctrl-Z.
  const clean = (piece: string): string => piece.replaceAll("\ufeff", "").replaceAll("\x1a", "");
  return (yield* map(yield* withPlainLineEnds(pieces), clean)).join("");
}
