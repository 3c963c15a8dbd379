import { QueryClientProvider, useQuery } from '@tanstack/react-query';
import { type ReactNode, useCallback, useEffect, useState } from 'react';
import { createClient } from '../../../src/client/index.ts';
import { type Credentials, saveCredentials, savedCredentials, signInWithCode, takeCode } from '../api/credentials.ts';
import { createQueryClient } from '../api/queries.ts';
import { SessionContext } from '../api/session.ts';
import { Loaded, Loading } from '../ui/states.tsx';
import { Toasts } from '../ui/toast.tsx';
import { Layout } from './layout.tsx';
import { Routes } from './routes.tsx';
import { SignIn } from './sign-in.tsx';

/** How soon a change of role shows. */
const RIGHTS_MS = 15_000;

function SignedIn({ credentials, onEnd }: { credentials: Credentials; onEnd(cause?: Error): void }): ReactNode {
  const [client] = useState(() =>
    createClient({ url: location.origin, token: credentials.token, automaticKeys: true }),
  );
  const [queries] = useState(() =>
    createQueryClient(() => onEnd(new Error('Your token has expired or was revoked. Sign in again.'))),
  );
  const whoAmI = useQuery(
    { queryKey: ['me'], queryFn: () => client.call('users.me', {}), refetchInterval: RIGHTS_MS },
    queries,
  );

  async function signOut(): Promise<void> {
    const { id } = credentials;
    sessionStorage.clear();
    onEnd();
    if (!id) return;
    await client
      .call('tokens.delete', { id })
      .catch(() => onEnd(new Error(`This browser is signed out, but its token ${id} could not be revoked.`)));
  }

  return (
    <QueryClientProvider client={queries}>
      <Loaded query={whoAmI}>
        {(me) => (
          <SessionContext value={{ client, me, signOut }}>
            <Toasts>
              <Layout>
                <Routes />
              </Layout>
            </Toasts>
          </SessionContext>
        )}
      </Loaded>
    </QueryClientProvider>
  );
}

export function App(): ReactNode {
  const [credentials, setCredentials] = useState(savedCredentials);
  const [cause, setCause] = useState<Error>();
  const [isRedeeming, setRedeeming] = useState(/^#code=./.test(location.hash));

  const change = useCallback((to: Credentials | null, why?: Error) => {
    saveCredentials(to);
    setCredentials(to);
    setCause(why);
  }, []);

  useEffect(() => {
    function redeem(): void {
      const code = takeCode();
      if (code === undefined) return;
      setRedeeming(true);
      void signInWithCode(code)
        .then(change, setCause)
        .finally(() => setRedeeming(false));
    }
    const followOtherTabs = (): void => setCredentials(savedCredentials());
    const stop = new AbortController();
    addEventListener('hashchange', redeem, { signal: stop.signal });
    addEventListener('storage', followOtherTabs, { signal: stop.signal });
    redeem();
    return () => stop.abort();
  }, [change]);

  if (isRedeeming) return <Loading />;
  if (!credentials) return <SignIn cause={cause} onSignedIn={change} />;
  return <SignedIn key={credentials.token} credentials={credentials} onEnd={(why) => change(null, why)} />;
}
