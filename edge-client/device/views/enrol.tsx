import { TriangleAlert } from "lucide-preact";
import type { Device } from "../device.ts";
import type { Invite } from "../invite.ts";

const formerGatewayOf = ({ name, elsewhere }: Invite) => elsewhere.get(name.trim());

function PasteInvite({ device }: { device: Device }) {
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    device.open(String(new FormData(event.target as HTMLFormElement).get("invite")).trim());
  };
  return (
    <form class="stack" onSubmit={submit}>
      <h2>{device.running ? "Enrol it again" : "Enrol this device"}</h2>
      <p class="muted">
        Scan an invite's or a group's QR code with the camera, or paste its link. Invites come from the
        dashboard, or from <code>edgeseal client add NAME</code>.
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

function NameField({ device, invite }: { device: Device; invite: Invite }) {
  return (
    <label class="field">
      Name for this device
      <input
        id="device-name"
        value={invite.name}
        placeholder="Leave empty to get one"
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        disabled={device.busy}
        onInput={(event) => device.setName(event.currentTarget.value)}
      />
    </label>
  );
}

function Invitation({ device, invite }: { device: Device; invite: Invite }) {
  const { group, name, gateway } = invite;
  const formerGateway = formerGatewayOf(invite);
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    device.enrol();
  };
  return (
    <form class="stack" onSubmit={submit}>
      <p class="muted">{group ? "This link enrols devices in" : "This is an invite for"}</p>
      <h1>{group ?? name}</h1>
      <p class="muted">
        Enrolling gives this browser a secret of its own{group ? "" : ", and uses the invite up"}. Its
        readings will go to <code>{gateway}</code>
      </p>
      {group && <NameField device={device} invite={invite} />}
      {formerGateway && (
        <p id="moving" class="notice warning" role="alert">
          <TriangleAlert aria-hidden />
          <span>
            This browser is already {name} at {formerGateway}. What it has not yet sent there will go to the
            new address, so enrol only if your operator sent this {group ? "link" : "invite"}.
          </span>
        </p>
      )}
      <button id="enrol" type="submit" class="primary" disabled={device.busy}>
        {device.busy ? "Enrolling…" : "Enrol this device"}
      </button>
    </form>
  );
}

export function Enrol({ device }: { device: Device }) {
  const { invite, problem } = device;
  return (
    <section class="card stack">
      {invite ? <Invitation device={device} invite={invite} /> : <PasteInvite device={device} />}
      {problem && (
        <p id="problem" class="notice warning" role="alert">
          <TriangleAlert aria-hidden />
          <span>{problem}</span>
        </p>
      )}
      {(problem || (invite && formerGatewayOf(invite))) && (
        <a href="./">Go on without this {invite?.group ? "link" : "invite"}</a>
      )}
    </section>
  );
}
