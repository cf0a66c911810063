// Bytes as ASCII text that gzips a quarter smaller than base64, which hides the code's repeats by
// shifting them. A byte is one character for its low six bits, after one for its high two if any is set.
const LOW = "#".charCodeAt(0);
const HIGH = LOW + 64;

export function toText(bytes: Uint8Array): string {
  const spell = (byte: number) =>
    (byte < 64 ? "" : String.fromCharCode(HIGH + (byte >> 6))) + String.fromCharCode(LOW + (byte & 63));
  return Array.from(bytes, spell).join("");
}

export function fromText(text: string): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(text.length);
  let size = 0;
  for (let at = 0; at < text.length; at++) {
    const high = text.charCodeAt(at) > HIGH ? text.charCodeAt(at++) - HIGH : 0;
    bytes[size++] = (high << 6) | (text.charCodeAt(at) - LOW);
  }
  return bytes.subarray(0, size);
}
