// The one CSV reader: from bytes, as people and spreadsheets save them, to rows. It runs in browsers too.
export { CsvError } from "./error.ts";
export type { Note, OptionName, ReadingOptions } from "./options.ts";
export { type Reading, readReadings } from "./readings.ts";
export { type Row, readListWithPauses, readTable, type Table, type TableOptions } from "./table.ts";
