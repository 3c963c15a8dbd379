import { createClient } from '../../../src/client/index.ts';
import { Problem } from '../../../src/core/run/problem.ts';
import { CONSOLE_SESSION } from '../../../src/core/run/sign-in.ts';

const KEY = 'dogged.credentials';

export interface Credentials {
  token: string;
  /** Set where the token was made for this browser, so that signing out revokes it. */
  id?: string;
}

export function savedCredentials(): Credentials | null {
  return JSON.parse(localStorage.getItem(KEY) ?? 'null');
}

export function saveCredentials(credentials: Credentials | null): void {
  localStorage.setItem(KEY, JSON.stringify(credentials));
}

/** Takes a sign-in link's code out of the address, and so out of the browser's history. */
export function takeCode(): string | undefined {
  const code = new URLSearchParams(location.hash.slice(1)).get('code') ?? undefined;
  if (code) history.replaceState(null, '', location.pathname + location.search);
  return code;
}

export async function signInWithCode(code: string): Promise<Credentials> {
  const response = await fetch('/sign-in', { method: 'POST', body: JSON.stringify({ code }) });
  const { token, id, detail } = await response.json();
  if (!response.ok) throw new Problem('unauthorized', detail, { status: response.status });
  return { token, id };
}

/** The owner's own token cannot be revoked, so the browser keeps one that can in its place. */
export async function signInWithToken(pasted: string): Promise<Credentials> {
  if (!/^[\x21-\x7e]+$/.test(pasted)) throw new Problem('invalid_input', 'That is not a token. Paste it on its own.');
  const client = createClient({ url: location.origin, token: pasted });
  const { tokenId } = await client.call('users.me', {});
  if (tokenId) return { token: pasted };
  const { token, id } = await client.call('tokens.create', CONSOLE_SESSION);
  return { token, id };
}
