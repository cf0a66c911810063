import type { Message } from "../../src/api.ts";
import { contentOf } from "../../src/message.ts";
import type { Device } from "../device.ts";
import { count, hex, preview } from "./format.ts";

function Command({ command: { topic, from, receivedAtMs, headers, payload } }: { command: Message }) {
  const time = new Date(receivedAtMs);
  const today = time.toDateString() === new Date().toDateString();
  return (
    <li>
      <div class="spread small">
        <code>{topic}</code>
        <span class="muted">
          {from}, {today ? time.toLocaleTimeString() : time.toLocaleString()}
        </span>
      </div>
      <p class="payload">{preview(payload)}</p>
      {Object.entries(headers).map(([name, value]) => (
        <p key={name} class="muted small">
          {name}: {value}
        </p>
      ))}
    </li>
  );
}

export function Commands({ device }: { device: Device }) {
  const { commands, commandCount, displaced, running } = device;
  return (
    <section id="commands" class="card">
      <h2>Commands</h2>
      {displaced.size > 0 && (
        <p class="muted">
          Commands go to another tab for now.{" "}
          <button type="button" class="bare" onClick={() => device.onVisible()}>
            Show them here
          </button>
        </p>
      )}
      {commands.length === 0 && displaced.size === 0 && (
        <p class="muted">
          None yet. Send one from the dashboard, to <code>commands/{running?.client.name}/…</code> or{" "}
          <code>commands/all/…</code>
        </p>
      )}
      <ol class="commands" aria-live="polite">
        {commands.map((command, index) => (
          <Command key={commandCount - index} command={command} />
        ))}
      </ol>
    </section>
  );
}

export function LastMessage({ last }: { last: Device["lastSealed"] }) {
  const content = last && contentOf(last.plaintext);
  return (
    <section class="card">
      <h2>Last message</h2>
      {last && content ? (
        <div class="pair">
          <figure>
            <figcaption>On this device</figcaption>
            <pre id="plaintext">{`${content.topic}\n${preview(content.payload)}`}</pre>
          </figure>
          <figure>
            <figcaption>On the wire, {count(last.sealed.length)} bytes</figcaption>
            <pre id="ciphertext" class="sealed">
              {hex(last.sealed)}
            </pre>
          </figure>
        </div>
      ) : (
        <p class="muted">Switch a sensor on to see a message beside what the gateway sees of it.</p>
      )}
    </section>
  );
}
