import type { Token } from "../../api/index.ts";
import { api } from "../api.ts";
import { Field, Form } from "../ui/form.tsx";
import { Card, Notice } from "../ui/parts.tsx";

export function Login({ error, onLogin }: { error?: string; onLogin(token: Token): void }) {
  return (
    <main class="login">
      <h1 class="brand">
        <img src="icon.svg" alt="" />
        edgeseal
      </h1>
      <Notice text={error} />
      <Card>
        <Form
          submit="Log in"
          onSubmit={async ({ word }) =>
            onLogin(await api.call("POST /session", { body: { token: word("token") } }))
          }
        >
          <Field
            label="Token"
            name="token"
            type="password"
            required
            hint={
              <>
                Paste the admin token or an API token, or open the link that <code>edgeseal up</code> printed.
              </>
            }
          />
        </Form>
      </Card>
    </main>
  );
}
