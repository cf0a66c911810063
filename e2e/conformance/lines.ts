// The lines that pass between the suite and a driver.

export type Values = Record<string, string | number | boolean | Uint8Array | undefined>;

export interface Line {
  word: string;
  /** As UTF-8. */
  fields: Record<string, string>;
  bytes: Record<string, Buffer>;
}

function encode(value: NonNullable<Values[string]>): string {
  const bytes = Buffer.from(
    typeof value === "object" ? value : `${typeof value === "boolean" ? +value : value}`,
  );
  return bytes
    .toString("latin1")
    .replace(/[^!-$&-~]/g, (char) => `%${Buffer.from(char, "latin1").toString("hex")}`);
}

function decode(text: string): Buffer {
  return Buffer.from(
    text.replace(/%(..)/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16))),
    "latin1",
  );
}

export function formatLine(word: string, values: Values = {}): string {
  const fields = Object.entries(values).flatMap(([key, value]) =>
    value === undefined ? [] : `${key}=${encode(value)}`,
  );
  return [word, ...fields].join(" ");
}

export function parseLine(text: string): Line {
  const [word = "", ...fields] = text.split(" ");
  const line: Line = { word, fields: {}, bytes: {} };
  for (const field of fields) {
    const key = field.slice(0, field.indexOf("="));
    line.bytes[key] = decode(field.slice(key.length + 1));
    line.fields[key] = line.bytes[key].toString();
  }
  return line;
}
