import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import pg from "pg";
import type { Message } from "../../../console/api/index.ts";
import { CREATE, INSERT } from "../../../console/src/sinks/postgres/table.ts";
import { postgres } from "../../../console/src/sinks/postgres.ts";
import { findProgram, startPostgres } from "../../../console/test/destinations.ts";
import { Running, type System, until } from "../../support/system.ts";
import { addSink, inBatches, type Prepared, report } from "./bench.ts";

function rowOf({ id, from, topic, time, receivedAt, contentType, text = "" }: Message) {
  return [id, from, topic, time, receivedAt, contentType, "{}", Buffer.from(text), text, undefined];
}

function copyLine(message: Message): string {
  const fields = rowOf(message).map((field) =>
    Buffer.isBuffer(field) ? `\\\\x${field.toString("hex")}` : (field ?? "\\N"),
  );
  return `${fields.join("\t")}\n`;
}

/** Every payload of `withNuls` has a \u0000. */
export async function benchPostgres(system: System, log: Prepared, withNuls: Prepared): Promise<void> {
  const server = await startPostgres();
  const client = new pg.Client(server.url);
  const measure = async (
    subject: string,
    from: Prepared,
    run: () => Promise<(() => unknown) | undefined>,
  ) => {
    await client.query(`DROP TABLE IF EXISTS edgeseal_messages; ${CREATE}`);
    await client.query("CHECKPOINT");
    const name = from === log ? "postgres" : "postgres-nul";
    await report({ case: name, subject }, from.messages.length, run, async (finish) => {
      await finish?.();
      const { rows } = await client.query(
        "SELECT id, payload, value IS NULL AS blank FROM edgeseal_messages",
      );
      const stored = new Map(rows.map((row) => [row.id, row]));
      assert.equal(stored.size, from.messages.length);
      for (const { id, text = "" } of from.messages)
        assert.deepEqual(stored.get(id), { id, payload: Buffer.from(text), blank: from === withNuls });
    });
  };
  try {
    await client.connect();
    for (const from of [log, withNuls]) {
      const lastIds = from.lasts.map(({ id }) => id);
      const hasAll = async () =>
        (await client.query("SELECT FROM edgeseal_messages WHERE id = ANY($1)", [lastIds])).rowCount ===
        lastIds.length;
      await measure("edgeseal", from, async () => {
        const remove = await addSink(system, { type: "postgres", url: server.url, filter: from.filter });
        await until(hasAll, "the rows");
        return remove;
      });
    }

    const batches = inBatches(log.messages.map(rowOf), postgres.batchMessages).map((rows) =>
      rows[0]?.map((_, column) => rows.map((row) => row[column])),
    );
    await measure("peer:pg", log, async () => {
      for (const values of batches) await client.query({ name: "insert", text: INSERT, values });
    });

    const lines = log.messages.map(copyLine).join("");
    await measure("peer:psql-copy", log, async () => {
      const psql = new Running(
        spawn(findProgram("psql"), ["-X", "-c", "COPY edgeseal_messages FROM STDIN", server.url]),
      );
      psql.child.stdin?.end(lines);
      assert.equal((await psql.exited).status, 0, psql.stderr);
    });
  } finally {
    await client.end();
    await server.close();
  }
}
