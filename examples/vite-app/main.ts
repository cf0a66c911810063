// Counts stock with or without a network: each scan is saved at once, and sent when it can be.
import { connect, EdgesealError } from "@edgeseal/client";

const input = document.querySelector("input") as HTMLInputElement;
const state = document.querySelector("#state") as HTMLElement;

function log(textContent: string): void {
  document.querySelector("#log")?.prepend(Object.assign(document.createElement("li"), { textContent }));
}

async function main(): Promise<void> {
  // An app with its own login would fetch the invite from its back end here.
  const client = await connect(location.hash);
  const showState = (): void => {
    state.textContent = `${client.status.state}, ${client.pending} waiting`;
  };
  client.on("status", showState);
  client.on("pending", showState);
  client.on("refused", ({ error }) => log(error.message));
  await client.subscribe(`commands/${client.name}/#`, (message) => log(message.text()), { durable: true });

  input.form?.addEventListener("submit", async (event) => {
    event.preventDefault();
    const code = input.value;
    input.value = "";
    const { saved } = await client.enqueue(`sensors/${client.name}/scan`, { code });
    log(saved ? `saved ${code}` : `${code} is not saved: keep this page open`);
  });
  input.disabled = false;
  showState();
}

main().catch((error) => {
  const needsInvite = error instanceof EdgesealError && error.code === "not_enrolled";
  state.textContent = needsInvite
    ? "Add an invite's # part to this page's address, and reload."
    : String(error);
});
