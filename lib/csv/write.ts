// Writing CSV that a spreadsheet opens as it was meant.

/** Without this at the start of a file, Excel reads it in the machine's legacy encoding. */
export const BYTE_ORDER_MARK = "\ufeff";

/** A spreadsheet would run a cell that begins like a formula, so such a one gets an apostrophe. Numbers do not. */
export function csvCell(text: string): string {
  const risky = /^\s*[=+\-@＝＋－＠]|^[\t\r\n']/.test(text) && !/^-\d+(\.\d+)?(e[+-]?\d+)?$/i.test(text);
  return `"${risky ? "'" : ""}${text.replaceAll('"', '""')}"`;
}
