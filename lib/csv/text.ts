// Work on a file's text. It is held in pieces, so that no step is long.
import { findIndex, type Steps } from "./steps.ts";

const LINES_AT_ONCE = 16 * 1024;

export type Pieces = string[];

export function* withPlainLineEnds(pieces: Pieces): Steps<Pieces> {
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
export function* lineOf(pattern: RegExp, pieces: Pieces): Steps<number | undefined> {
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
      if (++line % LINES_AT_ONCE === 0) yield;
    }
  }
  return line;
}
