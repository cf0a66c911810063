// Which of PostgreSQL's errors blame a row. Codes and routines are used because messages are translated.
import pg from "pg";
import type { Message } from "../../../api/index.ts";
import { Rejected } from "../destination.ts";
import { excerpt } from "../excerpt.ts";

/** Bad data, a constraint, a view's check option, a limit such as an index entry's size, or a trigger's exception. */
const ROW_CLASSES = /^(22|23|44|54|09|27|2F|38|39|P0)/;
/** The connection, a deadlock, resources, a lock, an operator or the system, even if a trigger raised the code. */
const PASSING_CLASSES = /^(08|40|53|55|57|58)/;
/** Row-level security shares its code with a missing grant, and a trigger's RAISE may give any code. */
const ROW_ROUTINES = ["ExecWithCheckOptions", "exec_stmt_raise"];

/** Text that this database's encoding lacks, or JSON too deep for a server whose stack was made smaller. */
export function isBeyondServer(error: unknown): boolean {
  if (!(error instanceof pg.DatabaseError)) return false;
  const isEscapeInSqlAscii = error.code === "0A000" && /unicode|json/.test(error.routine ?? "");
  return isEscapeInSqlAscii || error.code === "22P05" || error.code === "54001";
}

export function refusalOf(error: unknown, sent: Message[]): Rejected | undefined {
  if (!(error instanceof pg.DatabaseError)) return undefined;
  const { code = "", routine = "", message } = error;
  const blamesRow = ROW_CLASSES.test(code) || ROW_ROUTINES.includes(routine) || isBeyondServer(error);
  if (!blamesRow || PASSING_CLASSES.test(code)) return undefined;
  // The error's `detail` lists the row, so it is left out. A message of class 22 quotes the bad value.
  const words = code.startsWith("22") ? message.replace(/["«»„].*/s, "…") : message;
  return new Rejected(`PostgreSQL refused the row (${code}): ${excerpt(words, sent)}`);
}
