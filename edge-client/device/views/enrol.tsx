import { TriangleAlert } from "lucide-preact";
import type { Device } from "../device.ts";

function PasteInvite({ device }: { device: Device }) {
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    device.open(String(new FormData(event.target as HTMLFormElement).get("invite")).trim());
  };
  return (
    <form class="stack" onSubmit={submit}>
      <h2>{device.running ? "Enrol it again" : "Enrol this device"}</h2>
      <p class="muted">
        Scan an invite's QR code with the camera, or paste its link. Invites come from the dashboard, or from{" "}
        <code>edgeseal client add NAME</code>.
      </p>
      <input
        name="invite"
        aria-label="Invite link"
        placeholder="https://…#v=1&…"
        autocomplete="off"
        required
      />
      <button type="submit" class="primary">
        Continue
      </button>
    </form>
  );
}

export function Enrol({ device }: { device: Device }) {
  const { invite, problem, busy } = device;
  return (
    <section class="card stack">
      {invite ? (
        <>
          <p class="muted">This is an invite for</p>
          <h1>{invite.name}</h1>
          <p class="muted">
            Enrolling gives this browser a secret of its own, and uses the invite up. Its readings will go to{" "}
            <code>{invite.gateway}</code>
          </p>
          {invite.formerGateway && (
            <p id="moving" class="notice warning" role="alert">
              <TriangleAlert aria-hidden />
              <span>
                This browser is already {invite.name} at {invite.formerGateway}. What it has not yet sent
                there will go to the new address, so enrol only if your operator sent this invite.
              </span>
            </p>
          )}
          <button id="enrol" type="button" class="primary" disabled={busy} onClick={() => device.enrol()}>
            {busy ? "Enrolling…" : "Enrol this device"}
          </button>
        </>
      ) : (
        <PasteInvite device={device} />
      )}
      {problem && (
        <p id="problem" class="notice warning" role="alert">
          <TriangleAlert aria-hidden />
          <span>{problem}</span>
        </p>
      )}
      {(problem || invite?.formerGateway) && <a href="./">Go on without this invite</a>}
    </section>
  );
}
