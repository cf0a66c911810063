// The one CSV reader: from bytes, as people and spreadsheets save them, to rows. It runs in browsers too.
export { CsvError } from "./error.ts";
export { type Reading, type ReadingOptions, readReadings } from "./readings.ts";
export { type Row, readListWithPauses, readTable, type Table, type TableOptions } from "./table.ts";
