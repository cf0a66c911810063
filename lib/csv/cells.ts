// What a cell looks like, before its column is known.

const IN_DIGITS = /^\d{1,4}([-/.])\d\d?\1\d{1,4}(?![.\d])|^\d\d?:\d\d/;
const WITH_MONTH_NAME = /^(\d\d?\.?[ -]\p{L}{3,9}\.?[ -]|\p{L}{3,9}\.? \d\d?, )(19|20)\d\d\b/u;

export const looksLikeTime = (cell: string): boolean => IN_DIGITS.test(cell) || WITH_MONTH_NAME.test(cell);

export const looksLikeValue = (cell: string): boolean =>
  looksLikeTime(cell) || /^[-+−]?[.,]?\d[\d.,'’\s]*(e[-+]?\d+)?$/i.test(cell);

export const isMissing = (cell: string): boolean => /^(|-|–|—|#?n\/?a|nan|null)$/i.test(cell);

/** What a sensor reports in place of a number. */
export const isState = (cell: string): boolean =>
  /^(on|off|open|closed|true|false|err|error|fault|offline|unavailable|unknown)$/i.test(cell);
