import { ApiError, get } from '../client/api.js';
import { setSession } from '../client/session.js';
import { useAction } from '../client/use-action.js';
import { Failure } from '../parts/feedback.js';
import { Form, Input, Submit } from '../parts/form.js';

async function signIn(key: string): Promise<void> {
  await get('v1/messages?limit=1', { key }).catch((error) => {
    // The key is checked first, so one that lacks a scope, or finds the database away, is still a known key.
    if (!(error instanceof ApiError && [403, 503].includes(error.status))) throw error;
  });
  setSession({ key });
}

export function SignIn({ revoked }: { revoked?: boolean }) {
  const action = useAction();
  const error = action.error ?? (revoked && new Error('The service no longer accepts your key. Sign in again.'));
  return (
    <main class="sign-in">
      <Form class="card" onSubmit={({ key = '' }) => action.run(() => signIn(key.trim()))}>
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
        {error && <Failure error={error} />}
        <Submit busy={action.busy}>Sign in</Submit>
      </Form>
    </main>
  );
}
