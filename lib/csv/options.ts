// What a user can say about a file that does not show it.

export const DECIMAL_MARKS = ["point", "comma"] as const;
export const DATE_ORDERS = ["dmy", "mdy", "ymd"] as const;

export type DecimalMark = (typeof DECIMAL_MARKS)[number];
export type DateOrder = (typeof DATE_ORDERS)[number];

export interface LayoutOptions {
  /** A label of the Encoding Standard, such as `shift_jis`. A byte-order mark overrules it. */
  encoding?: string;
  /** Counts from 1. What stands above it is passed over. */
  headerLine?: number;
  /** Names for a file with no header, or with `headerLine`, in place of the header's. */
  columns?: string[];
}

export interface TimeOptions {
  /** The column with each row's time, or several with commas between them, such as `Date,Time`. */
  timeColumn?: string;
  dateOrder?: DateOrder;
  /** For times that name none: `Europe/Berlin`, or a fixed offset such as `UTC+1`. By default this machine's. */
  timeZone?: string;
}

export interface ReadingOptions extends LayoutOptions, TimeOptions {
  decimal?: DecimalMark;
}

export type OptionName = keyof ReadingOptions;

/** What was assumed or left out, to be shown to the user. */
export interface Note {
  text: string;
  /** The option that changes it. The text then ends so that "with --flag" can follow. */
  option?: OptionName;
}
