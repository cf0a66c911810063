/** Windows tools begin text with a byte-order mark, and PowerShell writes UTF-16. */
async function* asUtf8(input: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let decoder: TextDecoder | undefined;
  let isFirst = true;
  for await (let chunk of input) {
    if (isFirst) {
      const mark = chunk.toString("hex", 0, 3);
      if (/^(fffe|feff)/.test(mark))
        decoder = new TextDecoder(mark.startsWith("ff") ? "utf-16le" : "utf-16be");
      if (mark === "efbbbf") chunk = chunk.subarray(3);
      isFirst = false;
    }
    yield decoder ? Buffer.from(decoder.decode(chunk, { stream: true })) : chunk;
  }
}

/** Each line's bytes, without its LF or CRLF. A line over `limitBytes` is not held, and gives undefined. */
export async function* readLines(
  input: AsyncIterable<Buffer>,
  limitBytes: number,
): AsyncGenerator<Buffer | undefined> {
  let [pieces, size]: [Buffer[], number] = [[], 0];
  const add = (piece: Buffer): void => {
    size += piece.length;
    if (size <= limitBytes) pieces.push(piece);
  };
  const take = (): Buffer | undefined => {
    const line = size <= limitBytes ? Buffer.concat(pieces) : undefined;
    [pieces, size] = [[], 0];
    return line?.at(-1) === 0x0d ? line.subarray(0, -1) : line;
  };
  for await (let chunk of asUtf8(input)) {
    for (let end = chunk.indexOf(0x0a); end >= 0; end = chunk.indexOf(0x0a)) {
      add(chunk.subarray(0, end));
      yield take();
      chunk = chunk.subarray(end + 1);
    }
    add(chunk);
  }
  if (size > 0) yield take();
}
