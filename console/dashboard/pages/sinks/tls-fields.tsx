import { useState } from "preact/hooks";
import type { Sink, SinkSettings } from "../../../api/index.ts";
import { Field, type Options, type Values } from "../../ui/form.tsx";

const EDITS: Options = [
  ["keep", "Keep"],
  ["replace", "Replace"],
  ["remove", "Remove"],
];
const CERTIFICATE = "-----BEGIN CERTIFICATE-----";

/** The API keeps what is left out, and removes what is empty. */
export function tlsOf({ word }: Values): SinkSettings["tls"] {
  const given = (name: string, edit: string) => (word(edit) === "remove" ? "" : word(name) || undefined);
  return { ca: given("ca", "caEdit"), cert: given("cert", "certEdit"), key: given("key", "certEdit") };
}

export function storedTls({ ca, clientCertificate }: Sink["tls"]): string[] {
  return [...(ca ? ["private CA"] : []), ...(clientCertificate ? ["client certificate"] : [])];
}

export function TlsFields({ stored }: { stored?: Sink["tls"] }) {
  const [caEdit, setCaEdit] = useState("keep");
  const [certEdit, setCertEdit] = useState("keep");
  const [replacesCa, replacesCert] = [caEdit === "replace", certEdit === "replace"];
  return (
    <details open={stored?.ca || stored?.clientCertificate}>
      <summary>Certificates for TLS</summary>
      <div class="stack">
        {stored?.ca && <Field label="The stored CA" name="caEdit" options={EDITS} onChange={setCaEdit} />}
        {(!stored?.ca || replacesCa) && (
          <Field
            label="Private CA"
            name="ca"
            rows={3}
            placeholder={CERTIFICATE}
            hint="In PEM. It is trusted in place of the system's authorities."
            required={replacesCa}
            mono
          />
        )}
        {stored?.clientCertificate && (
          <Field
            label="The stored client certificate and key"
            name="certEdit"
            options={EDITS}
            onChange={setCertEdit}
          />
        )}
        {(!stored?.clientCertificate || replacesCert) && (
          <>
            <Field
              label="Client certificate"
              name="cert"
              rows={3}
              placeholder={CERTIFICATE}
              hint="In PEM, for a destination that asks for one."
              required={replacesCert}
              mono
            />
            <Field
              label="Its private key"
              name="key"
              rows={3}
              placeholder="-----BEGIN PRIVATE KEY-----"
              hint="In PEM, without a passphrase. It is stored sealed, and never shown again."
              required={replacesCert}
              mono
            />
          </>
        )}
      </div>
    </details>
  );
}
