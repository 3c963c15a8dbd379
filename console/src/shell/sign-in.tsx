import { type ReactNode, useState } from 'react';
import { type Credentials, signInWithToken } from '../api/credentials.ts';
import { Button } from '../ui/button.tsx';
import { Form, Input } from '../ui/form.tsx';
import { useTitle } from '../ui/page.tsx';
import { Failure } from '../ui/states.tsx';
import { Brand } from './layout.tsx';

export function SignIn({ cause, onSignedIn }: { cause?: Error; onSignedIn(to: Credentials): void }): ReactNode {
  useTitle('Sign in');
  const [error, setError] = useState<Error>();
  return (
    <main className="sign-in">
      <Brand />
      <Form
        className="card stack"
        onFields={({ token = '' }) => signInWithToken(token.trim()).then(onSignedIn, setError)}
      >
        <h1>Sign in</h1>
        <p className="muted">
          Open the link that <code>dogged serve</code> prints when it starts, or paste a token.
        </p>
        <Input
          label="Token"
          hint="The owner’s is DOGGED_TOKEN, or else in ~/.dogged/token."
          name="token"
          type="password"
          autoComplete="current-password"
          required
          autoFocus
        />
        <Failure error={error ?? cause} />
        <Button type="submit" kind="primary">
          Sign in
        </Button>
      </Form>
    </main>
  );
}
