import { get } from '../client/api.js';
import { setSession } from '../client/session.js';
import { forgetVisits } from '../client/visits.js';
import { Input, Submit } from '../parts/fields.js';
import { Form, type Values } from '../parts/form.js';

const REVOKED = new Error('The service no longer accepts your key. Sign in again.');

/** Only the service's own word lets a key in. An error may come from a proxy, which has not checked it. */
async function signIn(values: Values): Promise<void> {
  const key = values.key?.trim() ?? '';
  await get('v1/me', { key });
  forgetVisits();
  setSession({ key });
}

export const SignIn = ({ revoked }: { revoked?: boolean }) => (
  <main class="sign-in">
    <Form class="card" onSubmit={signIn} refusal={revoked ? REVOKED : undefined}>
      <h1 class="brand">ERP Outbox</h1>
      <Input
        name="key"
        type="password"
        label="API key"
        hint="Kept in this tab until you close it or sign out."
        pattern="[ -~]+"
        title="A key has only ASCII characters."
        required
        autofocus
      />
      <Submit>Sign in</Submit>
    </Form>
  </main>
);
